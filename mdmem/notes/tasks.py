"""A note's open tasks: markdown's checkboxes, and the blocks that Logseq marks as to do."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from mdmem.notes.document import Document
from mdmem.notes.markdown import Span

_TASK = re.compile(
    r"^[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)])[ \t]++\[ \][ \t]++(\S.*)"
    r"|- (?:#+ )?((?:TODO|DOING|NOW|LATER|WAIT|WAITING|IN-PROGRESS) \S.*))",
    re.M,
)
_SIGNS = ("[ ]", " TODO ", " DOING ", " NOW ", " LATER ", " WAIT", " IN-PROGRESS ")
_COMMENT = re.compile(r"`[^`\n]++`|(<!--.{0,5000}?-->|%%.{0,5000}?%%)", re.S)


def tasks_in(note: Document) -> Iterator[tuple[int, str]]:
    """Yield the line and the text of each, but for those in code or in a comment."""
    body = note.body
    if not any(sign in body for sign in _SIGNS):
        return
    code = note.structure.code

    def is_in(spans: list[Span], place: int) -> bool:
        at = bisect_right(spans, place, key=lambda span: span.start)
        return bool(at) and place < spans[at - 1].end

    found_comments = (Span(*found.span()) for found in _COMMENT.finditer(body) if found[1])
    comments = [span for span in found_comments if not is_in(code, span.start)]
    line, counted = note.body_line, 0
    for found in _TASK.finditer(body):
        if not is_in(code, found.end() - 1) and not is_in(comments, found.start()):
            line += body.count("\n", counted, found.start())
            counted = found.start()
            yield line, (found[1] or found[2]).strip()
