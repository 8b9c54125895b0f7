"""Fusing the signals into one order. `docs/benchmarks.md` has the measurement behind each weight.

Scores are fused, not ranks: rank fusion lets a weak signal outvote a strong one.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import dataclass, field
from itertools import groupby

from mdmem.config.sources import slot_of

NOTE_WEIGHT = 0.8
NOTE_WEIGHT_BESIDE_VECTORS = 0.5
PASSAGE_WEIGHT = 1.0
VECTOR_WEIGHT = 1.5
LITERAL_WEIGHT = 2.0
TIME_WEIGHT = 1.5
FEEDBACK_WEIGHT, COMPARED_PASSAGES = 0.5, 60
RERANK_WEIGHT = 0.15  # For each logit, of which the best and the worst passage are about 10 apart.
RERANKED_PASSAGES = 8
CLOSE_CALL = 0.4
# In a small vault the last candidate can be nearly as close as the first, which is no contrast.
LEAST_COSINE_SPREAD = 0.3
RRF_OFFSET = 60
RECORD_TYPES = ("conversation", "session", "source", "attachment")
# Each further record counts for less, so that a pile of them cannot bury a written note.
RECORD_STEP, LEAST_RECORD_WEIGHT = 0.9, 0.55

Scored = tuple[float, int, int]
"""A score, a note and a passage."""
_Key = tuple[int, int]
"""A note and a passage, which is 0 if the note matched only as a whole."""


@dataclass
class Evidence:
    """The scores that each signal gives, in its own units."""

    notes: dict[int, float] = field(default_factory=dict)
    passages: list[Scored] = field(default_factory=list)
    literals: dict[int, float] = field(default_factory=dict)
    """The share of the query that is made of literals which a note has."""
    cosines: list[Scored] = field(default_factory=list)
    cosine_floor: float = 0.0
    """The cosine of the last of the nearest passages."""
    trust: float = 1.0
    """How far the vectors can be relied on, from 0 to 1."""
    keyword_trust: float = 1.0
    """How far the keywords can be relied on, from 0 to 1."""
    closeness: dict[int, float] = field(default_factory=dict)
    """How close each note is to the time that the query names."""
    only_time: bool = False
    """The query names a time and nothing else."""

    def add(self, more: "Evidence") -> None:
        self.notes |= more.notes
        self.literals |= more.literals
        self.passages += more.passages
        self.cosines += more.cosines


@dataclass(slots=True)
class Ranked:
    """A candidate passage and its scores. `passage` is None if the note matched only as a whole."""

    note: int
    passage: int | None
    signals: dict[str, float]

    @property
    def score(self) -> float:
        return sum(self.signals.values())


def _in_a_tie(note: int, passage: int | None) -> tuple[int, int, int]:
    """The user's own note comes first, and then the newer one."""
    return slot_of(note), -note, passage or 0


def _in_order(candidates: Iterable[Ranked]) -> list[Ranked]:
    return sorted(candidates, key=lambda c: (-c.score, _in_a_tie(c.note, c.passage)))


def _by_passage(evidence: Evidence) -> tuple[dict[_Key, float], dict[_Key, float]]:
    """Scale each signal so that its best candidate gets the signal's weight."""
    top = max(evidence.passages, default=(0,))[0] or 1
    scale = PASSAGE_WEIGHT * evidence.keyword_trust / top
    words = {(note, passage): scale * score for score, note, passage in evidence.passages}
    top = max(evidence.cosines, default=(0,))[0]
    floor = min(evidence.cosine_floor, top - LEAST_COSINE_SPREAD)
    scale = VECTOR_WEIGHT * evidence.trust / (top - floor)
    return words, {
        (note, passage): scale * (cosine - floor) if cosine > floor else 0.0
        for cosine, note, passage in evidence.cosines
    }


def _by_note(evidence: Evidence) -> dict[str, dict[int, float]]:
    trust = evidence.trust if evidence.cosines else 0
    weight = (1 - trust) * NOTE_WEIGHT + trust * NOTE_WEIGHT_BESIDE_VECTORS
    scale = weight * evidence.keyword_trust / (max(evidence.notes.values(), default=0) or 1)
    return {
        "note": {note: scale * score for note, score in evidence.notes.items()},
        "literal": {note: LITERAL_WEIGHT * share for note, share in evidence.literals.items()},
        "time": {note: TIME_WEIGHT * near for note, near in evidence.closeness.items()},
    }


def _best_first(evidence: Evidence) -> Iterator[Ranked]:
    """Yield every candidate. Most are never asked for, so only their totals are worked out."""
    words, vectors = _by_passage(evidence)
    of_notes = _by_note(evidence)
    note_totals = Counter[int]()
    for shares in of_notes.values():
        note_totals.update(shares)
    keys = words.keys() | vectors.keys()
    keys |= {(note, 0) for note in evidence.notes.keys() - {note for note, _ in keys}}
    totals = {
        key: words.get(key, 0) + vectors.get(key, 0) + note_totals.get(key[0], 0) for key in keys
    }
    for _, tied in groupby(sorted(keys, key=totals.__getitem__, reverse=True), totals.get):
        for key in sorted(tied, key=lambda each: _in_a_tie(*each)):
            note, passage = key
            signals = {name: shares[note] for name, shares in of_notes.items() if note in shares}
            if key in words:
                signals["passage"] = words[key]
            if key in vectors:
                signals["vector"] = vectors[key]
            yield Ranked(note, passage or None, signals)


def fuse(evidence: Evidence, method: str, notes: int, records: Set[int]) -> list[Ranked]:
    """Return the best passages: enough to have so many `notes`, however the `records` sink."""
    candidates: list[Ranked] = []
    written: set[int] = set()
    for each in _best_first(evidence):
        if method != "rrf" and len(written) >= notes and len(candidates) >= COMPARED_PASSAGES:
            break
        candidates.append(each)
        if each.note not in records:
            written.add(each.note)
    if method != "rrf":
        return candidates
    votes: dict[int, dict[str, float]] = defaultdict(dict)
    for name in ("note", "vector", "literal", "time"):
        best: dict[int, float] = {}
        for each in (each for each in candidates if each.signals.get(name)):
            best[each.note] = max(best.get(each.note, 0), each.signals[name])
        ordered = sorted(best.values(), reverse=True)
        for note, score in best.items():
            votes[note][name] = (RRF_OFFSET + 1) / (RRF_OFFSET + 1 + ordered.index(score))
    return _in_order(
        Ranked(each.note, each.passage, votes[each.note]) for each in by_note(candidates)
    )


def add_feedback(
    candidates: list[Ranked], evidence: Evidence, likeness: Callable[[list[int]], dict[int, float]]
) -> list[Ranked]:
    """Lift the passages that are like the best ones."""
    if not evidence.cosines or evidence.only_time:
        return candidates
    best = candidates[:COMPARED_PASSAGES]
    shares = likeness([each.passage for each in best if each.passage])
    for each in (each for each in best if each.passage in shares):
        each.signals["feedback"] = FEEDBACK_WEIGHT * evidence.trust * shares[each.passage or 0]
    return _in_order(best) + candidates[COMPARED_PASSAGES:]


def is_close_call(candidates: list[Ranked]) -> bool:
    """Say whether the second note is near enough to the first for a reranker to change them."""
    other = next((each for each in candidates if each.note != candidates[0].note), None)
    return other is not None and candidates[0].score - other.score < CLOSE_CALL


def rerank(candidates: list[Ranked], judge: Callable[[list[Ranked]], list[float]]) -> list[Ranked]:
    """Add the cross-encoder's opinion of the best passages. Used alone, it gains nothing."""
    best = candidates[:RERANKED_PASSAGES]
    scores = judge(best) if best else [0.0]
    for each, score in zip(best, scores, strict=False):
        each.signals = each.signals | {"rerank": RERANK_WEIGHT * (score - min(scores))}
    return _in_order(best) + candidates[RERANKED_PASSAGES:]


def demote_records(candidates: list[Ranked], records: Set[int]) -> list[Ranked]:
    """Lower the scores of records, such as sessions, keeping their order among themselves."""
    weights: dict[int, float] = {}
    for each in (each for each in candidates if each.note in records):
        weight = weights.setdefault(
            each.note, max(RECORD_STEP ** (len(weights) + 1), LEAST_RECORD_WEIGHT)
        )
        each.signals = each.signals | {"record": (weight - 1) * each.score}
    return _in_order(candidates)


def by_note(candidates: list[Ranked]) -> list[Ranked]:
    """Keep only each note's best passage."""
    first: dict[int, Ranked] = {}
    for each in candidates:
        first.setdefault(each.note, each)
    return list(first.values())
