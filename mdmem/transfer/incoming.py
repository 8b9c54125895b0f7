"""What every reader yields: a note-to-be, whatever it was read from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mdmem.base.home import short_hash
from mdmem.capture.transcripts import Transcript


class Origin(NamedTuple):
    """What a source knows of the project that something belongs to."""

    folder: str | None = None
    remote: str | None = None
    name: str | None = None


@dataclass
class Incoming:
    source: str
    """The same on every run, such as `chatgpt:<id>`."""
    title: str
    type: str
    text: str = ""
    talk: Transcript | None = None
    """In place of `text`."""
    created: object = None
    updated: object = None
    tags: Sequence[str] = ()
    keys: Mapping[str, Any] = field(default_factory=dict)
    origin: Origin | None = None
    """None for what belongs to no project."""
    supersedes: Sequence[str] = ()
    """By their `source`."""
    name: str | None = None
    """Its path below the scope's folder, where links depend on that."""
    hash: str | None = None
    """Of the document, where there is one."""


class Verbatim(NamedTuple):
    """A note from mdmem's own export."""

    path: str
    raw: bytes


def id_of(source: str) -> str:
    """The same on every machine, so that two imports of one thing merge."""
    return "x" + short_hash(source.encode(errors="replace"), 11)
