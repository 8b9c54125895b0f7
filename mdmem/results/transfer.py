"""What came in, and what was written out."""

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
