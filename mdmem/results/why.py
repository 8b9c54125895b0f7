"""The notes behind a place in code."""

from dataclasses import dataclass

from mdmem.results.listing import Entry


@dataclass(frozen=True)
class CodeNote(Entry):
    reason: str
    gist: str
    """The start of its text, or a session's outcome."""
    stale: tuple[str, ...] = ()
