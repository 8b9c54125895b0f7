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


def part_named(note: Document, anchor: str) -> Span | None:
    """Return where in the body that section or block is."""
    key, body = anchor_key(anchor), note.body
    if key.startswith("^"):
        return _block(body, key)
    headings = note.structure.headings
    # GitHub numbers a heading that comes again.
    keys = (key, anchor_key(re.sub(r"-\d+$", "", anchor)))
    for at, heading in enumerate(headings):
        if anchor_key(heading.text.replace("#", " ")) in keys:
            ends = (later.start for later in headings[at + 1 :] if later.level <= heading.level)
            return Span(body.rfind("\n", 0, heading.start) + 1, next(ends, len(body)))
    is_html_id = re.search(rf"""\b(id|name)=["']{re.escape(anchor)}["']""", body)
    return Span(0, len(body)) if not key or is_html_id or key == anchor_key(note.title) else None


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
