"""Counts of notes and of their use."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadCount:
    path: str
    title: str
    reads: int
    last_read: str


@dataclass(frozen=True)
class Month:
    month: str
    notes: int


@dataclass(frozen=True)
class Stats:
    notes: int
    tokens: int
    types: dict[str, int]
    projects: dict[str, int]
    pinned: int
    proposed: int
    superseded: int
    expired: int
    decayed: int
    reads: int
    most_read: tuple[ReadCount, ...]
    least_read: tuple[ReadCount, ...]
    growth: tuple[Month, ...]
    """How many notes there were at the end of each month that added one."""
    briefings: int
    tokens_saved: int
    """What the notes in this machine's briefings would have cost whole, less what those did."""
