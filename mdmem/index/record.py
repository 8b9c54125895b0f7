"""What the index keeps of one file."""

from typing import NamedTuple

from mdmem.config.sources import Source
from mdmem.index.scan import FileState
from mdmem.notes.daily import DailyNotes

ATTACHMENT = "attachment"
"""The type of a PDF or another document, and the kind of facet that only those have."""
PassageRow = tuple[int, int, str, str, str, str | None]
"""A passage's hash, line, headings, context, text and opening."""


class Record(NamedTuple):
    """A note as plain values, which pass cheaply between processes.

    Rows follow the catalog's columns.
    """

    row: tuple[object, ...]
    facets: list[tuple[str, str]]
    passages: list[PassageRow]
    links: list[tuple[str, str, str | None, bool, int, str]]
    language: str
    name_terms: str
    terms: str
    passage_terms: list[str]


class ReadOptions(NamedTuple):
    note_limit: int
    frontmatter_limit: int
    document_limit: int
    source: Source
    daily: DailyNotes | None
    """Obsidian's settings, by which a name such as 03-02-2024 is a date."""


class Reading(NamedTuple):
    state: FileState
    record: Record | None
    problem: str | None


def embedded_text(context: str, text: str) -> str:
    """Return what is embedded for a passage. `context` is the title and the headings above it."""
    return f"{context}\n{text}"
