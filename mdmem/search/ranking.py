"""Fusing the scores of notes, passages and vectors into one order.

Scores are fused, not ranks: rank fusion lets a weak signal outvote a strong one.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from mdmem.search.keywords import PASSAGES_PER_NOTE, KeywordScores

if TYPE_CHECKING:
    from mdmem.index.vectors import Similarities

NOTE_WEIGHT = 1.0
PASSAGE_WEIGHT = 1.0
VECTOR_WEIGHT = 1.0
LITERAL_WEIGHT = 1.5
# Below this cosine, a passage that shares no word with the query is unrelated to it.
LEAST_COSINE = 0.15


@dataclass
class Ranked:
    note: int
    passage: int | None = None
    signals: dict[str, float] = field(default_factory=dict)

    @property
    def score(self) -> float:
        return sum(self.signals.values())


def fuse(
    keywords: KeywordScores, similar: "Similarities | None", trust: float, depth: int
) -> list[Ranked]:
    """Best first. `trust`, from 0 to 1, is how far the vectors can be relied on."""
    by_passage: dict[tuple[int, int], dict[str, float]] = defaultdict(dict)
    top = max((score for score, _, _ in keywords.passages), default=0) or 1
    for score, note, passage in keywords.passages:
        by_passage[note, passage]["passage"] = PASSAGE_WEIGHT * score / top
    if similar:
        nearest = similar.best(depth * PASSAGES_PER_NOTE)
        top = max(nearest)[0]
        floor = min(min(nearest)[0], top - 0.3)
        rows = [row for row in nearest if row[0] >= LEAST_COSINE]
        rows += similar.of([passage for _, passage in by_passage]) + similar.best_in(keywords.notes)
        for cosine, note, passage in rows:
            share = max(cosine - floor, 0) / (top - floor)
            by_passage[note, passage]["vector"] = VECTOR_WEIGHT * trust * share

    ranked: dict[int, Ranked] = {}
    for (note, passage), signals in sorted(by_passage.items()):
        if note not in ranked or sum(signals.values()) > ranked[note].score:
            ranked[note] = Ranked(note, passage, signals)
    top = max(keywords.notes.values(), default=0) or 1
    for note, score in keywords.notes.items():
        ranked.setdefault(note, Ranked(note)).signals["note"] = NOTE_WEIGHT * score / top
    for note, share in keywords.literals.items():
        ranked[note].signals["literal"] = LITERAL_WEIGHT * share
    return sorted(ranked.values(), key=lambda each: (-each.score, -each.note))
