"""The rows of listings."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    """A note as a listing shows it. `tokens` estimates the cost of reading all of it."""

    path: str
    id: str | None
    title: str
    type: str
    tags: tuple[str, ...]
    created: str
    updated: str
    tokens: int


@dataclass(frozen=True)
class Problem:
    path: str
    reason: str


@dataclass(frozen=True)
class TagCount:
    tag: str
    count: int


@dataclass(frozen=True)
class TimelineEntry:
    """`time` is when the note says that it was last written. `focus` marks the one asked about."""

    time: str
    path: str
    title: str
    type: str
    agent: str | None
    session: str | None
    focus: bool
