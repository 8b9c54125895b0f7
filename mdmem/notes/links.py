"""Links as they are written, in the body and in frontmatter."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from mdmem.notes.header import Header

WIKILINK, EMBED, MARKDOWN = "wikilink", "embed", "markdown"
_WIKILINK = re.compile(
    r"(!?)\[\[([^\[\]|#\n\0]+?)(?:#[^\[\]|\n]*?)?(?:\\?\|([^\[\]|#\n]*)[^\[\]\n]*)?\]\]"
)
_DESTINATION = r"(?:<([^<>\n#]*)[^<>\n]*>|((?:[^\s()<>#\0]|\([^\s()]*\))+))"
_INLINE = re.compile(rf"\]\([ \t]*{_DESTINATION}")
_DEFINITION = re.compile(
    rf"^ {{0,3}}\[[^\]\n^][^\]\n]*\]:[ \t]*{_DESTINATION}(?:#\S*)?[ \t]*(?:[\"'(].*)?\r?$", re.M
)
_NOTE_PATH = re.compile(
    r"""(?:: |- |\[|, )\s*["']?([^\s"'\[\],:#][^"'\[\],:#\n]*\.md)["']?[ \t]*(?=[,\]\r\n])"""
)
_ELSEWHERE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
# These keys name files in a code repository or on a disk, not notes.
_NOT_LINKS = ("files", "source", "title", "hashes", "aliases", "merge_conflicts")


class Link(NamedTuple):
    """`start` and `end` enclose the target as it is written. In a header, `kind` is the key."""

    kind: str
    target: str
    start: int
    end: int
    is_path: bool = False
    """It is relative to the note, as in a markdown link, and not a name."""
    after_bar: "Link | None" = None
    """In `[[a|b]]`, `b`: a label in Obsidian, but the target in Dendron."""

    def shifted(self, by: int) -> "Link":
        other = self.after_bar and self.after_bar.shifted(by)
        return self._replace(start=self.start + by, end=self.end + by, after_bar=other)


def _wikilinks(text: str, kind: str | None = None) -> Iterator[Link]:
    for match in _WIKILINK.finditer(text):
        name = kind or (EMBED if match[1] else WIKILINK)
        other = Link(name, match[3].strip(), *match.span(3)) if match[3] else None
        if target := match[2].strip():
            yield Link(name, target, *match.span(2), after_bar=other)


def links_in(prose: str) -> list[Link]:
    """`prose` is a body with its code blanked out."""
    links = list(_wikilinks(prose)) if "[[" in prose else []
    for pattern, mark in ((_INLINE, "]("), (_DEFINITION, "]:")):
        for match in pattern.finditer(prose) if mark in prose else ():
            group = 1 if match[1] is not None else 2
            if match[group] and not _ELSEWHERE.match(match[group]) and match[group][:2] != "[[":
                label = prose.rfind("[", max(match.start() - 500, 0), match.start())
                kind = EMBED if mark == "](" and label > 0 and prose[label - 1] == "!" else MARKDOWN
                links.append(Link(kind, unquote(match[group]), *match.span(group), is_path=True))
    return sorted(links, key=lambda link: link.start)


def links_in_header(header: Header) -> Iterator[Link]:
    if "[[" not in header.text and ".md" not in header.text:
        return
    offset = len(header.opening)
    for key, source in header.entries():
        if key and key.lower() not in _NOT_LINKS:
            found = list(_wikilinks(source, key))
            paths = () if found else _NOTE_PATH.finditer(source)
            found += [Link(key, match[1], *match.span(1)) for match in paths]
            yield from (link.shifted(offset) for link in found)
        offset += len(source)
