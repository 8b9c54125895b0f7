"""A note as HTML, with its links followed and its embeds filled in."""

import re
import secrets
from collections.abc import Callable, Sequence
from html import escape, unescape
from textwrap import dedent
from typing import Any, cast
from urllib.parse import unquote

from markdown_it.token import Token
from markdown_it.utils import OptionsDict, OptionsType
from markupsafe import Markup

from mdmem.api.vault import Vault
from mdmem.errors import MdmemError
from mdmem.notes.anchors import Anchors, anchor_key
from mdmem.notes.document import parse_note
from mdmem.notes.links import is_address, links_in_html
from mdmem.notes.names import is_document, is_note
from mdmem.results.links import LinkEnd, WrittenLink
from mdmem.web import typesetting
from mdmem.web.cleaning import cleaned, id_of, is_html, unclosed
from mdmem.web.markup import AUDIO, IMAGES, VIDEO, address
from mdmem.web.syntax import PARSER, PROPERTY_PARSER, prepared, walk

MOST_EMBEDS, DEEPEST_EMBED = 100, 4
_SIZE = re.compile(r"(?:(.*)\|)?\s*(\d{1,4})(?:x(\d{1,4}))?", re.S)
_HTML_TAG = re.compile(r"<!--.*?-->|</?[A-Za-z][^<>]*>", re.S)
_REMOTE = re.compile(
    r"""(?i)<(img|iframe|video|audio|embed)\s[^<>]*?\bsrc=["']?((?:https?:)?//[^\s"'<>]+)"""
)
_MARKABLE = ("paragraph_open", "heading_open", "list_item_open", "tr_open", "fence", "code_block")


class Reader:
    """It renders one page, and so counts that page's embeds."""

    def __init__(self, vault: Vault, *, keeps_breaks: bool = True) -> None:
        self.vault = vault
        self.options = OptionsDict(cast(OptionsType, {**PARSER.options, "breaks": keeps_breaks}))
        self.embeds = 0

    def body(self, path: str, text: str, *, title: str = "", line: int | None = None) -> Markup:
        """Render a note's body, less a heading that is `title`. `line`, from 0, is marked."""
        return Markup(_Note(self, path, ((path, ""),)).body(text, title, line))

    def properties(self, path: str, values: dict[str, Any]) -> dict[str, Markup]:
        """Render each value as text with working links."""
        note = _Note(self, path, ())
        parsed = {
            key: PROPERTY_PARSER.parseInline(_as_text(value)) for key, value in values.items()
        }
        note.follow([token for tokens in parsed.values() for token in tokens])
        return {key: Markup(note.html(tokens, {})) for key, tokens in parsed.items()}


def _as_text(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_as_text(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(map(_as_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)


def _by_path(destination: str) -> WrittenLink:
    target, _, anchor = destination.partition("#")
    return WrittenLink(unquote(target), unquote(anchor), is_path=True)


class _Note:
    """One note on a page. `inside` has the notes and anchors that embed it, and itself."""

    def __init__(self, reader: Reader, path: str, inside: tuple[tuple[str, str], ...]) -> None:
        self.reader, self.path, self.inside = reader, path, inside
        self.ends: dict[WrittenLink, LinkEnd] = {}
        self.embedded: list[str] = []
        self.unclosed: set[str] = set()
        self.is_in_link = False
        # It tells the addresses and slots that are made here from any that the note has.
        self.mark = secrets.token_hex(8)

    def body(self, text: str, title: str = "", line: int | None = None) -> str:
        env: dict[str, Any] = {"docId": self.mark[:4]} if self.inside[1:] else {}
        tokens = PARSER.parse(prepared(text), env)
        is_title = tokens[2:] and tokens[0].tag == "h1" and title
        if is_title and anchor_key(tokens[1].content) == anchor_key(title):
            del tokens[:3]
        self.follow(tokens)
        for at, token in enumerate(tokens):
            if token.type == "heading_open" and not self.inside[1:]:
                token.attrSet("id", id_of(tokens[at + 1].content.replace("#", " ")))
            if alignment := token.attrs.pop("style", None):
                token.attrSet("align", str(alignment).partition(":")[2])
        if line is not None:
            _mark(tokens, line)
        return self.html(tokens, env)

    def follow(self, tokens: list[Token]) -> None:
        """Find out, in one call, where all the links lead."""
        links = []
        for token in walk(tokens):
            destination = str(token.attrs.get("href", token.attrs.get("src", "")))
            if token.type in ("link_open", "image") and not is_address(unquote(destination)):
                token.meta["link"] = _by_path(destination)
            if token.type.startswith("html_"):
                in_tags = links_in_html(token.content, 0, len(token.content))
                links += [WrittenLink(each.target, each.anchor, True) for each in in_tags]
            links += [token.meta["link"]] if "link" in token.meta else []
        links = list(dict.fromkeys(links))
        asked = [each if each.target else self._to_itself(each) for each in links]
        ends = self.reader.vault.follow_links(self.path, asked) if links else []
        self.ends = dict(zip(links, ends, strict=True))

    def _to_itself(self, link: WrittenLink) -> WrittenLink:
        name = self.path.rpartition("/")[2].rpartition(":")[2]
        return link._replace(target=f"./{name}", is_path=True)

    def html(self, tokens: list[Token], env: dict[str, Any]) -> str:
        raw = (token.content for token in walk(tokens) if token.type.startswith("html_"))
        self.unclosed = unclosed("".join(raw))
        for token in walk(tokens):
            if render := _RULES.get(token.type):
                token.content = render(self, token)
                token.type, token.hidden = "html_inline", False
        html = cleaned(PARSER.renderer.render(tokens, self.reader.options, env), self._attribute)
        slot = rf'<slot name="{self.mark}(\d+)"></slot>'
        return re.sub(slot, lambda found: self.embedded[int(found[1])], html)

    def _attribute(self, name: str, value: str) -> str | None:
        if value.startswith(self.mark):
            return value.removeprefix(self.mark)
        if is_address(value):
            return value if name == "href" else None
        if value.startswith("#") and name == "href":
            return value if value.startswith("#fn") else f"#{id_of(value[1:])}"
        end = self.ends.get(_by_path(re.sub(r"\?[^#]*", "", value)))
        if name == "src":
            return address("file", end.path) if end and end.path else None
        return self._address(end) if end else None

    def _address(self, end: LinkEnd) -> str:
        if not end.path:
            return address("new", title=end.target)
        if not is_note(end.path) and not is_document(end.path):
            return address("file", end.path)
        anchor = f"#{id_of(end.anchor)}" if end.anchor else ""
        is_here = anchor and end.path == self.inside[0][0] if self.inside else False
        return anchor if is_here else address("note", end.path) + anchor

    def _opening(self, end: LinkEnd) -> str:
        why = "That note has no such heading or block" if end.path else "There is no such note"
        broken = f' class="broken" title="{why}"' if end.lacks_anchor or not end.path else ""
        return f'<a href="{self.mark}{escape(self._address(end))}"{broken}>'

    def link_open(self, token: Token) -> str:
        self.is_in_link = True
        if "link" in token.meta:
            return self._opening(self.ends[token.meta["link"]])
        return f"<a{PARSER.renderer.renderAttrs(token)}>"  # type: ignore[attr-defined]

    def link_close(self, token: Token) -> str:
        self.is_in_link = False
        return "</a>"

    def wikilink(self, token: Token) -> str:
        link: WrittenLink = token.meta["link"]
        end = self.ends[link]
        label = link.label
        if link.target and end.target != link.target:  # Dendron has the label first.
            label = link.target
        place = " › ".join(filter(None, (link.target, *link.anchor.replace("^", "").split("#"))))
        return f"{self._opening(end)}{escape(label or place)}</a>"

    def image(self, token: Token) -> str:
        if "link" in token.meta:
            return self._embed(self.ends[token.meta["link"]], token.content)
        source = str(token.attrs["src"])
        size = _SIZE.fullmatch(token.content)
        name = escape((size[1] if size else token.content) or source[:100])
        return name if self.is_in_link else f'<a href="{escape(source)}">{name}</a>'

    def embed(self, token: Token) -> str:
        link: WrittenLink = token.meta["link"]
        return self._embed(self.ends[link], link.label)

    def _embed(self, end: LinkEnd, label: str) -> str:
        path = end.path or ""
        size = _SIZE.fullmatch(label)
        label = size[1] or "" if size else label
        source = f'src="{self.mark}{escape(address("file", path))}"'
        if path.lower().endswith(IMAGES):
            sizes = zip(("width", "height"), size.groups()[1:] if size else (), strict=False)
            shape = "".join(f' {name}="{value}"' for name, value in sizes if value)
            return f'<img {source} alt="{escape(label)}"{shape}>'
        if path.lower().endswith((*AUDIO, *VIDEO)):
            tag = "audio" if path.lower().endswith(AUDIO) else "video"
            return f"<{tag} controls {source}></{tag}>"
        place = " › ".join(filter(None, (end.title or end.target, end.anchor.replace("^", ""))))
        link = f"{self._opening(end)}{escape(label or place)}</a>"
        if (html := self._embedded_note(end)) is None:
            return link
        heading = cleaned(link, self._attribute)
        self.embedded.append(f'<div class="embed"><p class="embed-title">{heading}</p>{html}</div>')
        return f'<slot name="{self.mark}{len(self.embedded) - 1}"></slot>'

    def _embedded_note(self, end: LinkEnd) -> str | None:
        reader, here = self.reader, (end.path or "", end.anchor)
        is_too_much = reader.embeds >= MOST_EMBEDS or len(self.inside) > DEEPEST_EMBED
        if (
            not end.title
            or end.lacks_anchor
            or here in self.inside
            or is_too_much
            or not self.inside
        ):
            return None
        reader.embeds += 1
        try:
            note = parse_note(here[0], reader.vault.text(f"./{end.path}").text.encode())
        except MdmemError:
            return None
        span = Anchors(note).part_named(end.anchor) if end.anchor else None
        text = dedent(note.body[slice(*span)]) if span else note.body
        return _Note(reader, here[0], (*self.inside, here)).body(text, "" if span else note.title)

    def text(self, token: Token) -> str:
        block = (
            f'<span id="{id_of("^" + token.meta["block"])}"></span>'
            if "block" in token.meta
            else ""
        )
        return escape(token.content) + block

    def tag(self, token: Token) -> str:
        target = escape(address("search", tags=token.content))
        return f'<a class="tag" href="{self.mark}{target}">#{escape(token.content)}</a>'


def _checkbox(note: _Note, token: Token) -> str:
    state = "false" if token.content == " " else "true"
    return f'<span class="box" role="checkbox" aria-checked="{state}"></span>'


def _code(note: _Note, token: Token) -> str:
    html = typesetting.code(token.content, unescape(token.info).strip().partition(" ")[0])
    return f"<pre{PARSER.renderer.renderAttrs(token)}><code>{html}</code></pre>"  # type: ignore[attr-defined]


def _math(note: _Note, token: Token) -> str:
    return typesetting.math(token.content, is_block=token.type != "math_inline")


def _raw_html(note: _Note, token: Token) -> str:
    """Show `List<String>` as it was typed, and what would load from elsewhere as a link."""

    def shown(tag: re.Match[str]) -> str:
        if remote := _REMOTE.match(tag[0]):
            return "" if note.is_in_link else f'<a href="{remote[2]}">{remote[2]}</a>'
        return tag[0] if is_html(tag[0], note.unclosed) else escape(tag[0])

    return _HTML_TAG.sub(shown, token.content)


_RULES: dict[str, Callable[[_Note, Token], str]] = {
    "link_open": _Note.link_open,
    "link_close": _Note.link_close,
    "wikilink": _Note.wikilink,
    "embed": _Note.embed,
    "image": _Note.image,
    "text": _Note.text,
    "tag": _Note.tag,
    "checkbox": _checkbox,
    **dict.fromkeys(("fence", "code_block"), _code),
    **dict.fromkeys(("math_inline", "math_inline_double", "math_block"), _math),
    **dict.fromkeys(("html_inline", "html_block"), _raw_html),
}


def _mark(tokens: Sequence[Token], line: int) -> None:
    """Mark the smallest block that has a line, or else the last one before it."""
    shown = (each for each in tokens if each.type in _MARKABLE and not each.hidden)
    before = [each for each in shown if each.map and each.map[0] <= line]
    if token := max(reversed(before), key=lambda each: (each.map or [0])[0], default=None):
        token.attrJoin("class", "hit")
        token.attrs.setdefault("id", "hit")
