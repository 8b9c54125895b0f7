"""What a search returns."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Hit:
    """One note. `snippet` starts on `line` of the file; `tokens` is the cost of the whole note."""

    path: str
    id: str | None
    title: str
    type: str
    tags: tuple[str, ...]
    created: str
    score: float
    line: int
    snippet: str
    tokens: int


class Hits(list[Hit]):
    """The hits, best first, with the `mode` that really ran and any `warnings`."""

    def __init__(self, hits: Iterable[Hit], mode: str, warnings: list[str]) -> None:
        super().__init__(hits)
        self.mode = mode
        self.warnings = warnings
