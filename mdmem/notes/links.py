"""Links as they are written, in the body and in frontmatter.

Every repetition in these patterns is bounded, since a note may be megabytes of anything.
"""

import re
from collections.abc import Iterator
from html import unescape
from typing import Literal, NamedTuple
from urllib.parse import unquote

from mdmem.config.sources import NAME
from mdmem.notes.header import Header
from mdmem.notes.names import is_attachment

WIKILINK, EMBED, MARKDOWN, HTML = "wikilink", "embed", "markdown", "html"
_WIKILINK = re.compile(
    r"(?<!\\)(!?)\[\[([^\[\]|#\n\0]{1,300}+)(?:#([^\[\]|\n]{0,300}+))?"
    r"(?:\|([^\[\]|#\n]{0,300}+)#?([^\[\]\n]{0,300}+))?\]\]"
)
_DOTTED_NAME = re.compile(r"[\w-]+(?:\.[\w-]+)+")
_DESTINATION = (
    r"(?:<([^<>\n#]{0,500}+)[^<>\n]{0,300}+>|((?>(?:[^\s()<>#\0]|\([^\s()]{0,100}+\)){1,500})))"
)
_INLINE = re.compile(rf"\]\([ \t]{{0,8}}{_DESTINATION}")
_DEFINITION = re.compile(
    rf"^[ >]{{0,8}}\[[^\]\n^][^\]\n]{{0,300}}+\]:[ \t]*+{_DESTINATION}"
    r"(?:#\S*+)?[ \t]*+(?:[\"'(]|\r?$)",
    re.M,
)
_TAG = re.compile(r"<(?:a|img|audio|video|source|embed|object|iframe)\s[^<>]{0,2000}+", re.I)
_ATTRIBUTE = re.compile(r"""(?<=\s)([\w:-]++)=(?:"([^"]*+)|'([^']*+)|([^\s"']++))""")
_WITH_A_PATH = ("href", "src", "data", "poster")
# An address ends at a space, and may hold commas. Its size runs to the next comma.
_IN_A_SRCSET = re.compile(r"([^\s,](?:\S*[^\s,])?)[^,]*+")
_PATH_IN_A_TAG = re.compile(r"([^#?\n]{1,500}+)")
_ANCHOR = re.compile(r"""#([^\s()<>"']{1,300}+)""")
# `acme:global/x.md` is a note of another source, and no address.
_ELSEWHERE = re.compile(rf"(?!{NAME}:[^/].*\.md$)[A-Za-z][A-Za-z0-9+.-]*:|//")
_NO_LINKS = ("title", "aliases", "merge_conflicts")
# These name files in a code repository or on a disk, so a path in them is not a note's.
_NO_PATHS = ("files", "source", "hashes")


class Link(NamedTuple):
    """A link in a note. `start` and `end` enclose its target as it is written.

    In a header, `kind` is the key that holds the link.
    """

    kind: str
    target: str
    start: int
    end: int
    is_path: bool = False
    """It is relative to the note, as in a markdown link, and not a name."""
    after_bar: "Link | None" = None
    """In `[[label|a.b]]`, the dotted name: the target in Dendron, but a label in Obsidian."""
    anchor: str = ""
    """The heading or `^block` after the `#`."""
    escaping: Literal["markdown", "html", "none"] = "markdown"
    """How a path's spaces and punctuation are written here."""

    def shifted(self, by: int) -> "Link":
        other = self.after_bar and self.after_bar.shifted(by)
        return self._replace(start=self.start + by, end=self.end + by, after_bar=other)


def is_address(destination: str) -> bool:
    """Say whether a link leads out of the notes, as a URL does."""
    return bool(_ELSEWHERE.match(destination))


def is_dotted_name(text: str) -> bool:
    return bool(_DOTTED_NAME.fullmatch(text))


def _wikilinks(text: str) -> Iterator[Link]:
    for match in _WIKILINK.finditer(text):
        kind = EMBED if match[1] else WIKILINK
        dotted = kind == WIKILINK and is_dotted_name(match[4] or "")
        other = Link(kind, match[4], *match.span(4), anchor=match[5] or "") if dotted else None
        written = match[2].removesuffix("\\")  # The bar is escaped in a table.
        if written.strip():
            start = match.start(2)
            anchor = (match[3] or "").removesuffix("\\")
            yield Link(kind, written.strip(), start, start + len(written), False, other, anchor)


def links_in(prose: str) -> list[Link]:
    """Return the links in `prose`, which is a body with its code blanked out."""
    links = list(_wikilinks(prose)) if "[[" in prose else []
    for pattern, mark in ((_INLINE, "]("), (_DEFINITION, "]:")):
        if mark not in prose:
            continue
        for match in pattern.finditer(prose):
            group = 1 if match[1] is not None else 2
            if match[group] and not _ELSEWHERE.match(match[group]) and match[group][:2] != "[[":
                label = prose.rfind("[", max(match.start() - 500, 0), match.start())
                kind = EMBED if mark == "](" and label > 0 and prose[label - 1] == "!" else MARKDOWN
                links.append(_by_path(kind, match, group))
    return sorted(links, key=lambda link: link.start)


def _by_path(kind: str, match: re.Match[str], group: int) -> Link:
    anchor = _ANCHOR.match(match.string, match.end(group))
    target = unquote(match[group])
    return Link(kind, target, *match.span(group), True, None, unquote(anchor[1]) if anchor else "")


def _addresses_in_html(text: str, start: int, end: int) -> Iterator[tuple[str, tuple[int, int]]]:
    """Yield where each address lies, with the name of its attribute."""
    for tag in _TAG.finditer(text, start, end):
        for attribute in _ATTRIBUTE.finditer(text, *tag.span()):
            name, value = attribute[1].lower(), attribute.span(attribute.lastindex or 0)
            if name == "srcset":
                yield from ((name, each.span(1)) for each in _IN_A_SRCSET.finditer(text, *value))
            elif name in _WITH_A_PATH:
                yield name, value


def links_in_html(text: str, start: int, end: int) -> Iterator[Link]:
    """Yield the links of the tags in a span of `text`."""
    for name, span in _addresses_in_html(text, start, end):
        match = _PATH_IN_A_TAG.match(text, *span)
        if match and not _ELSEWHERE.match(match[1]):
            link = _by_path(HTML if name == "href" else EMBED, match, 1)
            yield link._replace(target=unquote(unescape(match[1])), escaping="html")


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _whole_values(key: str, source: str, value: object) -> Iterator[Link]:
    """Yield a link for each of a key's values that could be a path."""
    at = len(key)
    for item in _texts(value):
        if (found := source.find(item, at)) >= 0:
            at = found + len(item)
            if not re.search(r"[\[\]:,\n]", item):
                yield Link(key, item, found, at, escaping="none")


def links_in_header(header: Header) -> Iterator[Link]:
    if "[[" not in header.text and ".md" not in header.text:
        return
    offset = len(header.opening)
    for key, source in header.entries():
        if key and key.lower() not in _NO_LINKS:
            found = [link._replace(kind=key) for link in links_in(source)]
            if key.lower() not in _NO_PATHS:
                values = _whole_values(key, source, header.values.get(key))
                found += [link for link in values if link.target.endswith(".md")]
            yield from (link.shifted(offset) for link in sorted(found, key=lambda link: link.start))
        offset += len(source)


def files_in_header(header: Header) -> Iterator[Link]:
    """Yield each value that is nothing but the path of an attachment, as in `cover: a.png`.

    A move keeps these true. They are no links, as they may mean a file outside the vault.
    """
    if not any(map(is_attachment, _texts(header.values))):
        return
    offset = len(header.opening)
    for key, source in header.entries():
        if key and key.lower() not in (*_NO_LINKS, *_NO_PATHS):
            for link in _whole_values(key, source, header.values.get(key)):
                if is_attachment(link.target):
                    yield link._replace(is_path=True).shifted(offset)
        offset += len(source)
