"""Commits, removed notes and conflicts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FileChange:
    """`change` is added, edited, moved or removed. `source` is the path before a move."""

    path: str
    change: str
    source: str | None = None


@dataclass(frozen=True)
class Revision:
    """A commit. `op`, `device` and `agent` are None in one that another tool made."""

    rev: str
    time: str
    author: str
    op: str | None
    device: str | None
    agent: str | None
    subject: str
    changes: tuple[FileChange, ...]
    more: int = 0
    """The changes that a brief history leaves out."""


@dataclass(frozen=True)
class TrashEntry:
    path: str
    title: str
    rev: str | None
    """The commit that removed it; None while the removal is not committed."""
    time: str | None
    device: str | None
    agent: str | None


@dataclass(frozen=True)
class UndoResult:
    rev: str
    subject: str
    paths: tuple[str, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Conflict:
    path: str
    kind: str
    rev: str
    time: str
    copy: str | None = None
    """For `two-files`, where the other version is."""


@dataclass(frozen=True)
class Side:
    """Who saved a version, and the `text` that taking it gives: None if removed or binary."""

    path: str
    deleted: bool
    device: str | None
    this_device: bool
    author: str
    time: str
    text: str | None
    agent: str | None = None


@dataclass(frozen=True)
class ConflictSides:
    path: str
    kind: str
    sides: tuple[Side, ...]
    rev: str
    """The commit that kept both."""
