"""The rows of listings."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Sourced:
    """Where a note is from."""

    source: str = "personal"
    """`personal`, `repo`, or a team's name."""
    author: str | None = None
    """Who shared a team's note."""
    unapproved: bool = False
    """It is a team's directive whose text the user has not approved, and so is only data."""


def origin_of(note: Sourced) -> str:
    """Say who shared a team's note. The path of any other note says where that is from."""
    if note.source in ("personal", "repo"):
        return ""
    shared = f"shared by {note.author} in {note.source}" if note.author else f"in {note.source}"
    return f"{shared}, not approved as an instruction" if note.unapproved else shared


@dataclass(frozen=True)
class Entry(Sourced):
    """A note as a listing shows it. `tokens` estimates the cost of reading all of it."""

    path: str
    id: str | None
    title: str
    type: str
    tags: tuple[str, ...]
    created: str
    updated: str
    tokens: int

    @property
    def date(self) -> str:
        """When it was created, or if that is not known, when its file last changed."""
        return self.created or self.updated


@dataclass(frozen=True)
class Problem:
    path: str
    reason: str


@dataclass(frozen=True)
class TagCount:
    tag: str
    count: int


@dataclass(frozen=True)
class TimelineEntry(Sourced):
    """`time` is when the note says that it was last written. `focus` marks the one asked about."""

    time: str
    path: str
    title: str
    type: str
    agent: str | None
    session: str | None
    focus: bool


@dataclass(frozen=True)
class Task:
    path: str
    line: int
    text: str


@dataclass(frozen=True)
class Folder:
    """The notes that lie right in a folder, and how many are in each of its subfolders."""

    folders: dict[str, int]
    notes: list[Entry]
    count: int
