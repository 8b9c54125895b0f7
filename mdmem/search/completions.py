"""The longer words that a query's word is a part of: `kube`, `epidem*`, or `kamera` in German."""

import re
from collections import Counter
from collections.abc import Callable

from mdmem.index.analysis import WORD, composed, plain_term, unstemmed
from mdmem.index.languages import ENGLISH, is_stop_word
from mdmem.index.stores import Stores

Completions = dict[str, dict[str, float]]
"""For a word as it was typed, more terms with their weights."""
STARRED_WEIGHT, UNKNOWN_WEIGHT, KNOWN_WEIGHT = 1.0, 0.6, 0.3
SHORTEST_START = 4
MOST_STARRED, MOST_GUESSED = 24, 4
# In a sentence, a word that no note has is seldom the half of another.
FEW_WORDS, MOST_WORDS = 2, 6
_COMPOUNDING = {"german", "dutch", "swedish", "danish", "norwegian", "finnish", "hungarian"}
LEAST_COMPOUNDING_SHARE = 0.1


def complete(
    text: str,
    stores: Stores,
    languages: Counter[str],
    frequency: Callable[[str], int],
    ending_in: Callable[[set[str]], set[str]],
) -> Completions:
    """`frequency` counts the notes with a word, and `ending_in` finds terms by how they end."""
    text = composed(text)
    found = [w for w in WORD.finditer(text) if not is_stop_word(w[0].lower(), ENGLISH)]
    share = sum(languages[each] for each in _COMPOUNDING) / max(languages.total(), 1)
    is_short = len(found) <= FEW_WORDS
    completions: Completions = {}
    for word, end in ((match[0], match.end()) for match in found):
        if re.match(r"\*(?![\w*])", text[end : end + 2]) and len(word) > 1:
            terms = [term for term, _ in _starting(word, stores).most_common(MOST_STARRED)]
            completions[word] = dict.fromkeys(terms, STARRED_WEIGHT)
            continue
        is_plain = len(word) >= SHORTEST_START and word.isalpha() and word < "\u0590"
        if len(found) > MOST_WORDS or not is_plain:
            continue
        count = frequency(word)
        if count and not is_short:
            continue
        # A known word is completed only to commoner ones, or `test` would find `testimony`.
        terms = [term for term, n in _starting(word, stores).most_common(MOST_GUESSED) if n > count]
        if (not count and not terms) or (is_short and share >= LEAST_COMPOUNDING_SHARE):
            endings = {plain_term(word, each) for each in languages}
            terms += sorted(ending_in(endings))[:MOST_STARRED]
        completions[word] = dict.fromkeys(terms, KNOWN_WEIGHT if count else UNKNOWN_WEIGHT)
    return {word: terms for word, terms in completions.items() if terms}


def _starting(word: str, stores: Stores) -> Counter[str]:
    counts: Counter[str] = Counter()
    for store in stores:
        counts.update(dict(store.text.notes.terms_starting(unstemmed(word), MOST_STARRED)))
    return counts
