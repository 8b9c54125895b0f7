"""Notes as HTML. Whatever a note holds, the result runs no script and loads nothing remote."""

import re
from collections.abc import Iterable
from html import unescape
from urllib.parse import quote, unquote, urlencode

import nh3
import pyromark
from markupsafe import Markup, escape

from mdmem.files.patterns import fold
from mdmem.notes.names import is_note, slug
from mdmem.results.links import LinkEnd

IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".svg")
_ENABLED = "TABLES STRIKETHROUGH TASKLISTS WIKILINKS FOOTNOTES"
_OPTIONS = pyromark.Options(sum(pyromark.Options[f"ENABLE_{name}"] for name in _ENABLED.split()))
_ELSEWHERE = re.compile(r"(?i)https?://|mailto:")
_ATTRIBUTES = {"a": {"href", "title"}, "img": {"src", "alt", "title"}, "ol": {"start"}}
_LAYOUT_TAGS = {"nav", "header", "footer", "aside", "article", "area", "map"}


def address(page: str, path: str = "", **query: object) -> str:
    url = f"/{page}"
    if path:
        url += f"/{quote(path)}"
    given = urlencode({key: value for key, value in query.items() if value})
    if given:
        url += f"?{given}"
    return url


def rendered(body: str, links: Iterable[LinkEnd]) -> Markup:
    """Render a note's body. `links` are the note's own, resolved."""
    paths = {fold(link.target): link.path for link in links if link.path}

    def destination(written: str) -> str:
        target, _, heading = written.partition("#")
        anchor = f"#h-{slug(unquote(heading))}" if heading else ""
        name = unquote(target).strip()
        if not name:
            return anchor
        if _ELSEWHERE.match(written):
            return written
        path = paths.get(fold(name)) or paths.get(fold(target))
        if not path:
            return address("search", q=name)
        if is_note(path):
            return address("note", path) + anchor
        return address("file", path)

    def is_image(written: str) -> bool:
        where = destination(written)
        return where.startswith("/file/") and where.lower().endswith(IMAGES)

    def as_link(image: re.Match[str]) -> str:
        tag, source, alt = image.group(0, 1, 2)
        if is_image(unescape(source)):
            return tag
        return f'<a href="{source}">{alt or source}</a>'

    def attribute(tag: str, name: str, value: str) -> str | None:
        if name == "src":
            return destination(value) if is_image(value) else None
        return destination(value) if name == "href" else value

    html = pyromark.html(body, options=_OPTIONS)
    html = re.sub(r'<img src="([^"]*)" alt="([^"]*)"[^<>]*/>', as_link, html)
    html = re.sub(
        r'<input disabled="" type="checkbox"( checked="")?/>', lambda m: "☑" if m[1] else "☐", html
    )
    html = nh3.clean(
        html, nh3.ALLOWED_TAGS - _LAYOUT_TAGS, attributes=_ATTRIBUTES, attribute_filter=attribute
    )
    # This may match inside an attribute, so what it adds has no quote.
    return Markup(re.sub(r"(?m)^<h([1-6])>(.{0,1000}?)(?=</h)", _with_anchor, html))


def _with_anchor(heading: re.Match[str]) -> str:
    level, content = heading.groups()
    text = unescape(re.sub("<[^<>]*>", "", content))
    return f"<h{level} id=h-{slug(text)}>{content}"


def marked(text: str, query: str) -> Markup:
    """Put the words that start like those of the query in `<mark>`."""
    words = re.findall(r"\w+", query)[:20]
    starts = {word[: max(len(word) - 2, 4)] for word in words if len(word) > 3 or len(words) < 3}
    if not starts:
        return escape(text)
    pattern = "|".join(rf"\b{start}\w*" if start.isascii() else start for start in sorted(starts))
    html = Markup()
    # The split puts the matches at the odd positions.
    for position, part in enumerate(re.split(f"({pattern})", text, flags=re.I)):
        html += Markup("<mark>%s</mark>") % part if position % 2 else escape(part)
    return html
