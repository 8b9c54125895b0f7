"""Joining a team, and sharing with it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Membership:
    name: str
    remote: str
    root: str | None
    """Its folder. After leaving, it is None unless that had to stay."""
    notes: int = 0
    started: bool = False
    """The remote was empty, and now holds a team's vault."""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class SharedNote:
    path: str
    shared_as: str
    title: str
    text: str
    """All that the team gets of it, frontmatter included."""


@dataclass(frozen=True)
class SharedFile:
    path: str
    shared_as: str


@dataclass(frozen=True)
class ShareResult:
    """What goes to the team, or has gone if it is `applied`."""

    team: str
    remote: str
    notes: tuple[SharedNote, ...]
    attachments: tuple[SharedFile, ...]
    projects: tuple[str, ...]
    """The repositories that the team's vault gets a new project for."""
    applied: bool = False
    branch: str | None = None
    """Where it waits to be merged, if the team's main branch is protected."""
    warnings: tuple[str, ...] = ()
