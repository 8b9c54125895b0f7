"""The part of a note that a link's `#heading` or `#^block` names."""

import re
from urllib.parse import unquote

from mdmem.files.patterns import fold
from mdmem.notes.document import Document
from mdmem.notes.markdown import Span

_ITEM = re.compile(r"[ \t>]*(?:[-*+]|\d+[.)]) ")


def anchor_key(anchor: str) -> str:
    """Return what all the spellings of one anchor share: Obsidian's, GitHub's and Dendron's."""
    name = re.sub(r"(,\d+)?(:#.*)?$", "", unquote(anchor).strip()).rpartition("#")[2].strip()
    return fold(name) if name.startswith("^") else "".join(filter(str.isalnum, fold(name)))


class Anchors:
    def __init__(self, note: Document) -> None:
        self.note = note
        keys = (anchor_key(each.text.replace("#", " ")) for each in note.structure.headings)
        self._first = {key: at for at, key in reversed(list(enumerate(keys)))}

    def part_named(self, anchor: str) -> Span | None:
        """Return where in the body that section or block is."""
        key, body, headings = anchor_key(anchor), self.note.body, self.note.structure.headings
        if key.startswith("^"):
            return _block(body, key)
        # GitHub numbers a heading that comes again.
        at = self._first.get(key, self._first.get(anchor_key(re.sub(r"-\d+$", "", anchor))))
        if at is not None:
            later = (headings[number] for number in range(at + 1, len(headings)))
            ends = (each.start for each in later if each.level <= headings[at].level)
            return Span(body.rfind("\n", 0, headings[at].start) + 1, next(ends, len(body)))
        is_html_id = re.search(rf"""\b(id|name)=["']{re.escape(anchor)}["']""", body)
        is_whole = is_html_id or key in ("", "top", anchor_key(self.note.title))
        return Span(0, len(body)) if is_whole else None


def _block(body: str, key: str) -> Span | None:
    """Return the paragraph or list item that ends in the id, or stands above it."""
    found = re.search(rf"(?im)(?<![\w#\[]){re.escape(key)}[ \t]*\r?$", body)
    if not found:
        return None
    lines = body[: found.start()].rstrip().split("\n")
    count = 1
    is_own_line = not body[body.rfind("\n", 0, found.start()) + 1 : found.start()].strip()
    while count < len(lines) and lines[-count - 1].strip():
        if _ITEM.match(lines[-count]) and not is_own_line:
            break
        count += 1
    return Span(sum(len(line) + 1 for line in lines[:-count]), found.end())
