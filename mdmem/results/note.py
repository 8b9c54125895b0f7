"""One note, as callers get it."""

from dataclasses import dataclass
from typing import Any

from mdmem.results.listing import Sourced


@dataclass(frozen=True)
class Note(Sourced):
    """A note's text and fields. `body` starts at `line` of the file and has `\\n` line endings."""

    path: str
    id: str | None
    title: str
    type: str
    tags: tuple[str, ...]
    aliases: tuple[str, ...]
    created: str | None
    updated: str | None
    meta: dict[str, Any]
    body: str
    line: int
    hash: str


@dataclass(frozen=True)
class ReadResult(Note):
    """A note, and whether it still holds. `reads` and `last_read` are of earlier reads."""

    superseded_by: tuple[str, ...] = ()
    inactive: str | None = None
    stale: tuple[str, ...] = ()
    reads: int = 0
    last_read: str | None = None


@dataclass(frozen=True)
class NoteText:
    path: str
    text: str
