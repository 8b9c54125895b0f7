"""What waits for the user's approval."""

from dataclasses import dataclass

from mdmem.results.changes import SaveResult
from mdmem.results.note import Note
from mdmem.results.teams import ShareResult


@dataclass(frozen=True)
class Replaced:
    """A note that an approval puts out of date."""

    path: str
    title: str
    body: str


@dataclass(frozen=True)
class Proposal(Note):
    """A note as it would be once it is approved."""

    agents: tuple[str, ...]
    """The agents that proposed it. An imported directive has none."""
    diff: str | None
    """The change to the text that is in force, as a unified diff. None for a new directive."""
    replaces: tuple[Replaced, ...]
    share_with: str | None = None
    """The team that approving it sends it to."""
    share: ShareResult | None = None
    """What would go, unless there is an `obstacle`."""
    obstacle: str | None = None


@dataclass(frozen=True)
class ApproveResult(SaveResult):
    replaces: tuple[Replaced, ...] = ()
