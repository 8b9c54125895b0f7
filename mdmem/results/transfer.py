"""What came in, and what was written out."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from mdmem.results.listing import Problem


@dataclass
class Transfer:
    """Each of `created`, `updated` and `skipped` is a list of notes' paths."""

    created: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    dry_run: bool = False
    warnings: list[str] = field(default_factory=list)
    omitted: dict[str, int] = field(default_factory=dict)
    """How many parts of the source are in no note, by kind. The most telling kinds come first."""


def list_omitted(omitted: Mapping[str, int], most: int = 12) -> str:
    """Return the first kinds with their counts, as one line."""
    kinds = [f"{kind} ({count:,})" for kind, count in omitted.items()]
    more = f", and {len(kinds) - most:,} more" if len(kinds) > most else ""
    return ", ".join(kinds[:most]) + more


@dataclass(frozen=True)
class ExportResult:
    file: str | None
    notes: int
    text: str | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Backup:
    file: str
    notes: int
    files: int
    history: bool
    warnings: tuple[str, ...]
