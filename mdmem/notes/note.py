"""A note as callers get it."""

import re

from mdmem.errors import MdmemError, invalid
from mdmem.files.patterns import fold
from mdmem.notes.dates import timestamp
from mdmem.notes.document import Document
from mdmem.notes.header import BOM, split_lines
from mdmem.results.note import Note

BYTES_PER_TOKEN = 4


def tokens_in(data: bytes) -> int:
    """Estimate how many tokens it costs a language model to read `data`."""
    return -(-len(data) // BYTES_PER_TOKEN)


def to_note(
    document: Document,
    *,
    created: str | None = None,
    updated: str | None = None,
    section: str | None = None,
    lines: str | None = None,
) -> Note:
    """Build the note that callers get: whole, or cut to a section or a range of lines.

    `created` and `updated` stand in for dates that the note itself does not give.
    """
    if section is not None and lines is not None:
        raise invalid("a section and a line range cannot be combined", "give one of them")
    if section is not None:
        line, body = _section(document, section)
    elif lines is not None:
        line, body = _lines(document, lines)
    else:
        body = re.sub(r"\A(?:[ \t]*\r?\n)+", "", document.body)
        line = document.text.count("\n", 0, len(document.text) - len(body)) + 1
    as_typed = {key: text for key in ("id", "title") if (text := _number(document, key))}
    return Note(
        path=document.path,
        id=document.id,
        title=document.title,
        type=document.types[0],
        tags=document.tags,
        aliases=document.aliases,
        created=timestamp(document.created) if document.created else created,
        updated=timestamp(document.updated) if document.updated else updated,
        meta=document.header.values | as_typed,
        body=body.replace("\r\n", "\n"),
        line=line,
        hash=document.hash,
    )


def _number(document: Document, key: str) -> str | None:
    """Return the value of `key` as text if it was read as a number."""
    value = document.header.values.get(key)
    return str(value) if type(value) in (int, float) else None


def _section(document: Document, name: str) -> tuple[int, str]:
    """Return the first line number and the text of the section called `name`."""
    headings = document.structure.headings
    wanted = fold(name.lstrip("#").strip().replace("`", ""))
    matches = [h for h in headings if fold(h.text) == wanted]
    matches = matches or [h for h in headings if wanted in fold(h.text)]
    if not matches:
        names = ", ".join(heading.text for heading in headings[:20])
        hint = f"its sections are: {names}" if names else "it has no headings"
        raise MdmemError("not_found", f"{document.path} has no section {name!r}", hint)
    level, _, start = matches[0]
    end = next((h.start for h in headings if h.start > start and h.level <= level), None)
    return document.body_line + document.body.count("\n", 0, start), document.body[start:end]


def _lines(document: Document, wanted: str) -> tuple[int, str]:
    """Return the first line number and the text of a range such as `10:20`."""
    every = split_lines(document.text.removeprefix(BOM))
    match = re.fullmatch(r"(\d{0,9})(?:([:-])(\d{0,9}))?", wanted.strip())
    if match:
        first = int(match[1] or 1)
        last = int(match[3] or max(len(every), first)) if match[2] else first
    if not match or not 1 <= first <= last:
        raise invalid(f"{wanted!r} is not a line range", "write it as 10:20, 10: or :20")
    if first > max(len(every), 1):
        raise invalid(f"{document.path} has only {len(every)} lines", "ask for an earlier line")
    return first, "".join(every[first - 1 : last])
