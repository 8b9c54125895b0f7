"""Growing a hit from its passage to the whole table or block of code, or to its section."""

from dataclasses import replace

from mdmem.notes.document import Document
from mdmem.notes.header import BOM, split_lines
from mdmem.notes.note import tokens_in
from mdmem.results.search import Hit


def expanded(hit: Hit, note: Document, to: str) -> Hit:
    structure = note.structure
    lines = split_lines(note.text.removeprefix(BOM))
    first, last = hit.lines

    def line_at(offset: int) -> int:
        return note.body_line + note.body.count("\n", 0, offset)

    if to != "passage":
        start = len("".join(lines[note.body_line - 1 : first - 1]))
        end = start + len("".join(lines[max(first, note.body_line) - 1 : last]))
        for block in (*structure.code, *structure.tables):
            if block.start < end and start < block.end:
                first, last = min(first, line_at(block.start)), max(last, line_at(block.end - 1))
    if to == "section" and hit.line >= note.body_line:
        at = len("".join(lines[note.body_line - 1 : hit.line]))
        above = [heading for heading in structure.headings if heading.start < at]
        level = above[-1].level if above else 6
        ends = (h.start for h in structure.headings if h.start >= at and h.level <= level)
        first = line_at(above[-1].start) if above else note.body_line
        last = line_at(next(ends, len(note.body)) - 1)
    while first < last <= len(lines) and not lines[last - 1].strip():
        last -= 1
    text = "".join(lines[first - 1 : last]).replace("\r\n", "\n")
    return replace(hit, lines=(first, last), lines_tokens=tokens_in(text.encode()), text=text)
