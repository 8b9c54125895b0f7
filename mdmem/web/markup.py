"""Notes as HTML. Whatever a note holds, the result runs no script and loads nothing remote."""

import difflib
import re
from collections.abc import Iterator
from html import unescape
from itertools import zip_longest
from typing import Any
from urllib.parse import quote, unquote, urlencode

import nh3
import pyromark
from markupsafe import Markup, escape

from mdmem.base.patterns import fold
from mdmem.notes.names import is_note, slug

IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".svg")
_ENABLED = "TABLES STRIKETHROUGH TASKLISTS WIKILINKS FOOTNOTES"
_OPTIONS = pyromark.Options(sum(pyromark.Options[f"ENABLE_{name}"] for name in _ENABLED.split()))
_ELSEWHERE = re.compile(r"(?i)https?://|mailto:")
_ATTRIBUTES = {"a": {"href", "title"}, "img": {"src", "alt", "title"}, "ol": {"start"}}
_LAYOUT_TAGS = {"nav", "header", "footer", "aside", "article", "area", "map"}
MOST_COMPARED_LINES = 5000


def address(page: str, path: str = "", **query: object) -> str:
    given = urlencode({key: value for key, value in query.items() if value})
    return f"/{page}{'/' + quote(path) if path else ''}{'?' + given if given else ''}"


def rendered(body: str, links: list[dict[str, Any]]) -> Markup:
    """`links` are the note's own, resolved."""
    paths = {fold(link["target"]): link["path"] for link in links if link["path"]}

    def destination(written: str) -> str:
        target, _, part = written.partition("#")
        anchor, name = f"#h-{slug(unquote(part))}" if part else "", unquote(target).strip()
        if _ELSEWHERE.match(written) or not name:
            return written if name else anchor
        if path := paths.get(fold(name)) or paths.get(fold(target)):
            return address("note", path) + anchor if is_note(path) else address("file", path)
        return address("search", q=name)

    def is_image(written: str) -> bool:
        where = destination(written)
        return where.startswith("/file/") and where.lower().endswith(IMAGES)

    def as_link(image: re.Match[str]) -> str:
        return (
            image[0]
            if is_image(unescape(image[1]))
            else f'<a href="{image[1]}">{image[2] or image[1]}</a>'
        )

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
    return f"<h{heading[1]} id=h-{slug(unescape(re.sub('<[^<>]*>', '', heading[2])))}>{heading[2]}"


def marked(text: str, query: str) -> Markup:
    """With the words that start like those of the query in `<mark>`."""
    words = re.findall(r"\w+", query)[:20]
    starts = {word[: max(len(word) - 2, 4)] for word in words if len(word) > 3 or len(words) < 3}
    pattern = "|".join(rf"\b{start}\w*" if start.isascii() else start for start in sorted(starts))
    parts = re.split(f"({pattern})", text, flags=re.I) if pattern else [text]
    return Markup("").join(
        Markup("<mark>%s</mark>") % p if at % 2 else escape(p) for at, p in enumerate(parts)
    )


def side_by_side(one: str, other: str) -> Iterator[tuple[bool, str | None, str | None]]:
    """Rows of whether the lines differ, and each. Far from any difference, they are left out."""
    left, right = (text.splitlines()[:MOST_COMPARED_LINES] for text in (one, other))
    for number, group in enumerate(
        difflib.SequenceMatcher(None, left, right).get_grouped_opcodes(4)
    ):
        yield from [(False, "⋯", "⋯")] * bool(number)
        for kind, a, b, c, d in group:
            yield from ((kind != "equal", *pair) for pair in zip_longest(left[a:b], right[c:d]))
