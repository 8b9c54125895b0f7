"""What hooks get back. These are no dataclasses, since importing those would slow every hook."""

from typing import NamedTuple


class Injected(NamedTuple):
    """All the text that was injected into one session, in order."""

    text: str
    agent: str | None = None
    session: str | None = None
    time: str | None = None


class OpenSession(NamedTuple):
    """A session with events that are in no note yet."""

    agent: str
    session: str
    folder: str
    events: int
    last_event: str
    note: str | None
    problem: str | None


class CaptureResult(NamedTuple):
    """The notes that were written, and the sessions that are still open or could not be written."""

    paths: list[str]
    queue: list[OpenSession]
    warnings: list[str]
