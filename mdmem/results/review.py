"""What waits for the user's judgement."""

from dataclasses import dataclass

from mdmem.results.listing import Entry
from mdmem.results.projects import StaleNote
from mdmem.results.proposals import Proposal


@dataclass(frozen=True)
class Contradiction:
    newer: Entry
    older: Entry
    reason: str
    """What the two decisions share: their `code` or their `subject`."""


@dataclass(frozen=True)
class Review:
    contradictions: list[Contradiction]
    stale: list[StaleNote]
    proposals: list[Proposal]
