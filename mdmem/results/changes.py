"""What operations that change notes return."""

from dataclasses import dataclass

from mdmem.results.note import Note


@dataclass(frozen=True)
class Similar:
    path: str
    title: str
    reason: str = "text"
    """What the two share: their `text`, or as decisions their `code` or `subject`."""

    @property
    def label(self) -> str:
        return "Similar" if self.reason == "text" else f"Decided earlier on the same {self.reason}"


@dataclass(frozen=True)
class SaveResult(Note):
    """A note after a write. `changed` is false when it already was as asked."""

    changed: bool = True
    proposed: bool = False
    """Whether the change waits for the user's approval."""
    similar: tuple[Similar, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class ChangeResult:
    """The paths that an operation on several notes changed."""

    paths: tuple[str, ...]
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class MoveResult(SaveResult):
    repaired: tuple[str, ...] = ()
    """The other notes whose links were rewritten."""


@dataclass(frozen=True)
class SweptNote:
    path: str
    title: str
    reason: str


@dataclass(frozen=True)
class Sweep:
    notes: tuple[SweptNote, ...]
    applied: bool
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class FilesMoved:
    """An attachment or a folder at its new `path`, with the `paths` of all the files that moved."""

    path: str
    paths: tuple[str, ...]
    repaired: tuple[str, ...]
    warnings: tuple[str, ...]
