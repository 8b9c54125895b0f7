"""A note's links, and the vault's broken ones."""

from dataclasses import dataclass, field
from typing import NamedTuple


class WrittenLink(NamedTuple):
    """`[[target#anchor|label]]`, or with `is_path` a markdown link."""

    target: str
    anchor: str = ""
    is_path: bool = False
    label: str = ""


@dataclass(frozen=True)
class LinkEnd:
    """The other end of a link. `line` is in the note that holds the link."""

    path: str | None
    title: str | None
    kind: str
    target: str
    line: int
    anchor: str = ""
    """The heading or `^block` that it names."""
    lacks_anchor: bool = False
    """The note is there, and has no such heading or block."""


@dataclass(frozen=True)
class Neighbour:
    path: str
    title: str
    depth: int


@dataclass(frozen=True)
class Related:
    path: str
    title: str
    shares: tuple[str, ...]


@dataclass(frozen=True)
class NoteLinks:
    """In `links`, a broken link has no `path`, and one to an attachment has no `title`."""

    path: str
    links: list[LinkEnd]
    backlinks: list[LinkEnd]
    neighbours: list[Neighbour]
    related: list[Related]
    tags: tuple[str, ...]
    files: tuple[str, ...]
    symbols: tuple[str, ...]


@dataclass(frozen=True)
class LooseEnds:
    """`broken` names the note that holds each link. An orphan has no link in or out."""

    broken: list[LinkEnd] = field(default_factory=list)
    orphans: list[str] = field(default_factory=list)
