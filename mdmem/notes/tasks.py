"""A note's open tasks: markdown's checkboxes, and the blocks that Logseq marks as to do."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from mdmem.notes.document import Document

_TASK = re.compile(
    r"^[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)])[ \t]++\[ \][ \t]++(\S.*)"
    r"|- ((?:TODO|DOING|NOW|LATER|WAITING) \S.*))",
    re.M,
)
_SIGNS = ("[ ]", "- TODO ", "- DOING ", "- NOW ", "- LATER ", "- WAITING ")


def tasks_in(note: Document) -> Iterator[tuple[int, str]]:
    """Yield the line and the text of each, but for those in code."""
    body = note.body
    if not any(sign in body for sign in _SIGNS):
        return
    code = note.structure.code
    line, counted = note.body_line, 0
    for found in _TASK.finditer(body):
        at = bisect_right(code, found.end() - 1, key=lambda span: span.start)
        if not at or code[at - 1].end < found.end():
            line += body.count("\n", counted, found.start())
            counted = found.start()
            yield line, (found[1] or found[2]).strip()
