"""One change to one note, as a transaction takes it."""

from collections.abc import Container
from typing import NamedTuple

from mdmem.notes.document import Document


class FileEdit(NamedTuple):
    """A file that is no note: it moves, or a canvas has its links repaired."""

    old: str
    before: bytes
    new: str
    after: bytes


class Change(NamedTuple):
    """A note as it was read, and as it is to be. None is no note, and two paths are a move."""

    before: Document | None
    after: Document | None
    links_only: bool = False
    """It only repairs links, which an agent's move may do to notes that it cannot change."""
    arrives_with: Container[str] = ()
    """The ids of other new notes in the same commit, which this one may supersede."""
    deferred: bool = False
    """Set by the policy: the note stays as it is, and the change waits for approval."""

    @property
    def path(self) -> str:
        note = self.after or self.before
        assert note, "a change has a note on one side"
        return note.path

    @property
    def is_move(self) -> bool:
        return bool(self.before and self.after and self.before.path != self.after.path)

    @property
    def vacates(self) -> bool:
        """Whether it takes a note away from its path."""
        return self.after is None or self.is_move
