"""Whether even the best hit is weak. Fused scores cannot say: the best always gets full marks."""

from typing import NamedTuple

from mdmem.search.keywords import KeywordSearch
from mdmem.search.meaning import Meaning, cosines_of
from mdmem.search.ranking import Evidence, Ranked

JUDGED_PASSAGES = 3
LEAST_WORDS, ALL_WORDS = 0.35, 0.9
# Words weigh little beside the cosine, so that a pure paraphrase can still be strong.
WORDS_WEIGHT, LEAST_BOTH = 0.2, 0.45
# A note that is injected into a prompt must do better than what merely is not weak.
STRONG_WORDS, STRONG_BOTH = 0.5, 0.55
MOSTLY_READABLE = 0.5


class Strength(NamedTuple):
    """Measures of the best passages that mean the same in any vault."""

    words: float
    """The share of the query's words, weighted by rarity, that one passage has."""
    cosine: float | None
    readable: float = 0.0
    """How much of the query the model can read."""

    @property
    def weak(self) -> bool:
        if self.cosine is None or self.readable < 1 or self.words >= ALL_WORDS:
            return self.words < LEAST_WORDS
        return self.cosine + WORDS_WEIGHT * self.words < LEAST_BOTH

    @property
    def strong(self) -> bool:
        # Prompts are full of names that the model knows only in pieces.
        if self.cosine is None or self.readable < MOSTLY_READABLE:
            return self.words >= STRONG_WORDS
        return self.cosine + WORDS_WEIGHT * self.words >= STRONG_BOTH


def strength_of(
    keywords: KeywordSearch,
    evidence: Evidence,
    candidates: list[Ranked],
    meaning: Meaning | None,
) -> Strength:
    best = candidates[:JUDGED_PASSAGES]
    if evidence.only_time and evidence.closeness.get(best[0].note) == 1:
        return Strength(1.0, None)
    if evidence.literals.get(best[0].note) == 1:
        return Strength(1.0, None)
    if keywords.asks_for_a_number and evidence.notes and not evidence.literals:
        return Strength(0.0, None)
    return measure(keywords, evidence, best, meaning)


def measure(
    keywords: KeywordSearch, evidence: Evidence, best: list[Ranked], meaning: Meaning | None
) -> Strength:
    """Measure how well the `best` passages match the query's words and meaning."""
    words = 0.0
    for each in best:
        if words < ALL_WORDS:  # More would change nothing.
            words = max(words, keywords.share_in(each.note, each.passage))
    passages = {each.passage for each in best}
    cosines = [cosine for cosine, _, passage in evidence.cosines if passage in passages]
    if cosines and meaning and meaning.vector is not meaning.whole:
        cosines = cosines_of(keywords.stores, meaning, filter(None, passages))
    return Strength(words, max(cosines, default=None), meaning.readable if meaning else 0.0)
