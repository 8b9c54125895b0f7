"""What every reader yields: a note-to-be, whatever it was read from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mdmem.capture.transcripts import Transcript
from mdmem.files.state import short_hash


class Origin(NamedTuple):
    """The facts that a source has about the project that something belongs to."""

    folder: str | None = None
    remote: str | None = None
    name: str | None = None


@dataclass
class Incoming:
    """A note that is about to be imported."""

    source: str
    """A key that is the same on every run, such as `chatgpt:<id>`."""
    title: str
    type: str
    text: str = ""
    talk: Transcript | None = None
    """The transcript, for a note that has one in place of `text`."""
    created: object = None
    updated: object = None
    tags: Sequence[str] = ()
    keys: Mapping[str, Any] = field(default_factory=dict)
    origin: Origin | None = None
    """Its project, or None if it belongs to none."""
    supersedes: Sequence[str] = ()
    """The `source` of each note that it replaces."""
    name: str | None = None
    """Its path below the scope's folder, where links depend on that."""
    hash: str | None = None
    """The hash of the document, where there is one."""

    @property
    def is_empty(self) -> bool:
        """Whether it has nothing to make a note of."""
        return not (self.talk.events if self.talk else self.text or self.title.strip())


class Verbatim(NamedTuple):
    """A note from mdmem's own export."""

    path: str
    raw: bytes


def id_of(source: str) -> str:
    """Derive a note's id from its source, alike on every machine, so that two imports merge."""
    return "x" + short_hash(source.encode(errors="replace"), 11)
