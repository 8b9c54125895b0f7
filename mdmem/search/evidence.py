"""Asking each signal about a query."""

from typing import TYPE_CHECKING

from mdmem.notes.periods import find_period
from mdmem.search import timing
from mdmem.search.keywords import PASSAGES_PER_NOTE, KeywordSearch
from mdmem.search.meaning import Meaning
from mdmem.search.ranking import Evidence

if TYPE_CHECKING:
    from mdmem.index.vectors import Similarities

# Below this cosine, a passage that shares no word with the query is unrelated to it.
LEAST_COSINE = 0.15
# Keywords give way to vectors when their best passage has less of the query than this.
ENOUGH_WORDS = 0.6
# When a query is only a time, its words and digits are poor evidence.
TRUST_BESIDE_TIME = 0.25
# A file's time, or its first commit's, says little of when its subject happened.
UNDATED_TRUST = 0.3
LEAST_QUOTED_WORDS, QUOTED_SHARE = 4, 0.95


def _similarities(keywords: KeywordSearch, meaning: Meaning) -> "tuple[Similarities | None, float]":
    """Return the cosines, and the share of passages that have one in the best embedded source.

    A repository that is still being embedded must not turn meaning off for the notes.
    """
    from mdmem.index.vectors import Similarities

    parts = []
    coverage = 0.0
    for store, (only, without, *_) in keywords.selection.by_store(keywords.stores):
        matrix = store.matrix(meaning.model)
        if len(matrix.rows):
            parts.append(matrix.similarities(meaning.vector, only, without))
            coverage = max(coverage, matrix.coverage(store.attachments() | meaning.withheld))
    return Similarities.joined(parts) if parts else None, coverage


def _is_quoted(keywords: KeywordSearch, evidence: Evidence) -> bool:
    """Say whether a query is a note's own sentence. Its "today" is then only a word."""
    if len(keywords.wordings[0].words) < LEAST_QUOTED_WORDS or not evidence.passages:
        return False
    return keywords.share_in(*max(evidence.passages)[1:]) >= QUOTED_SHARE


def gather(
    query: str,
    keywords: KeywordSearch,
    meaning: Meaning | None,
    mode: str,
    depth: int,
) -> Evidence:
    """Collect the scores of the keyword, vector and time signals for a query."""
    evidence = Evidence()
    selection = keywords.selection
    if mode != "semantic":
        keywords.score(evidence, depth)
    dated = find_period(query)
    if dated and not _is_quoted(keywords, evidence):
        evidence.only_time = not keywords.says_something(dated[1])
        undated = 1 if evidence.only_time else UNDATED_TRUST
        for store in keywords.stores:
            near = timing.closeness(store, dated[0], undated).items()
            evidence.closeness |= {note: value for note, value in near if selection.admits(note)}
    if evidence.closeness and mode != "semantic":
        # The notes from that time are candidates however many others match better.
        keywords.score(evidence, depth, among=evidence.closeness)
    if evidence.only_time:
        within = [note for note, value in evidence.closeness.items() if value == 1]
        evidence.notes = dict.fromkeys(sorted(within)[-depth:], 0.0) | evidence.notes
    if meaning:
        similar, coverage = _similarities(keywords, meaning)
        evidence.trust = 1 if mode == "semantic" else coverage * meaning.readable
        # A rare name is unreadable too, and there the vectors are still better than nothing.
        if similar and not evidence.notes and query.isascii():
            evidence.trust = 1
        if similar and evidence.trust:
            nearest = similar.best(depth * PASSAGES_PER_NOTE)
            evidence.cosine_floor = min(nearest)[0]
            nearest += similar.best_in(list(evidence.closeness)[:depth])
            evidence.cosines = [row for row in nearest if row[0] >= LEAST_COSINE]
            evidence.cosines += similar.of([passage for _, _, passage in evidence.passages])
            evidence.cosines += similar.best_in(evidence.notes)
    if evidence.only_time:
        evidence.keyword_trust = TRUST_BESIDE_TIME
        evidence.trust *= TRUST_BESIDE_TIME
    elif evidence.cosines and evidence.passages:
        lacking = max(1 - keywords.share_in(*max(evidence.passages)[1:]) / ENOUGH_WORDS, 0)
        evidence.keyword_trust = 1 - lacking * evidence.trust**2
    return evidence
