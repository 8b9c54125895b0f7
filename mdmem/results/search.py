"""What a search returns."""

from collections.abc import Iterable
from dataclasses import dataclass

from mdmem.results.listing import Sourced


@dataclass(frozen=True)
class Hit(Sourced):
    """One note, and the passage of it that matched best."""

    path: str
    id: str | None
    title: str
    type: str
    tags: tuple[str, ...]
    created: str
    score: float
    line: int
    """The line of the file that matched best."""
    snippet: str
    """A short note's text, or the part of a long one that answers."""
    tokens: int
    """The cost of reading the whole note."""
    headings: tuple[str, ...]
    """The headings above the snippet, outermost first."""
    lines: tuple[int, int]
    """The first and last line of the passage, or of what it was expanded to."""
    lines_tokens: int
    """The cost of reading those lines."""
    text: str | None = None
    """Those lines, when an expansion was asked for."""
    signals: dict[str, float] | None = None
    """Each signal's part of `score`, when an explanation was asked for."""
    stale: tuple[str, ...] = ()
    """How the files that the note is about have changed since."""
    inactive: str | None = None
    """Why it is shown only on request: superseded, rejected, expired or closed."""
    page: int | None = None
    """In a PDF or a presentation, the page or slide that matched best."""
    line_text: str = ""
    """The start of `line`."""


@dataclass(frozen=True)
class Linked:
    """A note that did not rank, but that the hit at `source` links to."""

    path: str
    title: str
    tokens: int
    source: str
    kind: str


class Hits(list[Hit]):
    """The hits, best first. `mode` really ran, and `weak` means that none looks like an answer."""

    def __init__(self, hits: Iterable[Hit], mode: str, warnings: list[str]) -> None:
        super().__init__(hits)
        self.mode = mode
        self.warnings = warnings
        self.weak = not self
        self.linked: list[Linked] = []
        self.corrections: dict[str, str] = {}
        self.operators: list[str] = []
        """The parts of the query that were taken as filters, such as `tag:infra` and `-draft`."""
