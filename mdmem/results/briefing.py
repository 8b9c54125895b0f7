"""Briefings and handoffs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Briefing:
    """`tokens` is what `text` costs, and `source_tokens` what the notes in it would."""

    text: str
    tokens: int
    budget: int
    source_tokens: int
    notes: tuple[str, ...]
    left_out: int
    project: str | None
    quoted: tuple[str, ...] = ()
    """The notes whose text it holds, not only their line."""
    docs: int = 0
    """How many docs of the repository it says can be searched."""


@dataclass(frozen=True)
class Handoff:
    path: str
    title: str
    created: str
    branch: str | None
    agent: str | None
    current: bool
    """It is the one to take up on this branch."""
    auto: bool
    machine: str | None = None


@dataclass(frozen=True)
class Section:
    file: str
    changed: bool


@dataclass(frozen=True)
class ClosedFolder:
    folder: str
    pattern: str
    """What opens it, in `agents.inject`."""
    notes: int
