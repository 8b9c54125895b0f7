"""Turning a query's text into terms. No text is ever an error."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from string import ascii_lowercase

from mdmem.index.analysis import WORD, analyse, composed, terms_in
from mdmem.index.languages import ENGLISH, is_stop_word

_QUOTED = re.compile(r'(?<![\w=(])["“”„]([^"“”„]+)["“”](?!\w)')
# Versions, paths, ticket numbers, hashes and identifiers: text that is meant letter for letter.
_LITERAL = re.compile(
    r"\w[./\\:_@]+\w|\w[+#]$|[A-Za-z]-?\d|\d-\d|[a-z][A-Z][a-z]|^(\\|--)\w", re.ASCII
)
_CHUNK = re.compile(r"[!-~]+")
MOST_TERMS, MOST_PHRASES = 128, 8
PART_WEIGHT = 0.3
CORRECTION_WEIGHT = 0.6
SHORTEST_CORRECTED, LONGEST_CORRECTED = 5, 24
MOST_CORRECTIONS = 4


@dataclass(frozen=True)
class Wording:
    """A query as the notes of one language would index it."""

    language: str
    terms: dict[str, float]
    phrases: list[list[str]]
    """The quoted phrases. A note must have each."""
    literals: dict[str, list[str]]
    """A note that has one comes before those that only have its parts."""
    words: list[tuple[str, ...]]
    """The significant terms in order, each with what would do in its place."""

    def terms_in(self, text: str) -> set[str]:
        return terms_in(text, self.language).intersection(self.terms)

    def weight_in(self, text: str) -> float:
        return sum(self.terms[term] for term in self.terms_in(text))


def telling_words(text: str, language: str) -> list[str]:
    """Return the words that are not stop words. One written as an acronym, such as IT, stays."""
    return [
        word
        for word in WORD.findall(text)
        if (word.isupper() and len(word) > 1)
        or not (is_stop_word(word.lower(), language) or is_stop_word(word.lower(), ENGLISH))
    ]


def word_query(
    text: str, language: str, corrections: dict[str, str], completions: dict[str, dict[str, float]]
) -> Wording:
    """Turn a query into weighted terms, phrases and literals for one language."""
    text = composed(text)
    words = WORD.findall(text)
    terms: dict[str, float] = {}

    def weigh(found: list[str], weight: float) -> None:
        for term in found:
            if term in terms or len(terms) < MOST_TERMS:
                terms[term] = max(terms.get(term, 0), weight)

    ordered: list[tuple[str, ...]] = []
    for word in telling_words(text, language) or words:
        main, extra = (part.split() for part in analyse(word, language))
        weigh(main, 1)
        weigh(extra, PART_WEIGHT)
        meant = analyse(corrections.get(word, ""), language).main.split()
        weigh(meant, CORRECTION_WEIGHT)
        for term, weight in completions.get(word, {}).items():
            weigh([term], weight)
            meant.append(term)
        ordered += [(term, *meant) for term in main if term in terms]

    def sequences(pieces: list[str]) -> dict[str, list[str]]:
        found = {piece: analyse(piece, language).main.split() for piece in pieces[:MOST_PHRASES]}
        return {piece: sequence[:MOST_TERMS] for piece, sequence in found.items() if sequence}

    chunks = (chunk.strip("\"'`()[]{}<>,.;:!?") for chunk in _CHUNK.findall(text))
    literals = sequences([chunk for chunk in chunks if _LITERAL.search(chunk)])
    return Wording(
        language,
        terms,
        list(sequences(_QUOTED.findall(text)).values()),
        literals,
        ordered[:MOST_TERMS],
    )


def correct_typos(text: str, frequency: Callable[[str], int]) -> dict[str, str]:
    """Map each word that no note has to the commonest word one typo away that some note has."""
    corrections = {}
    unknown = [
        word
        for word in dict.fromkeys(WORD.findall(composed(text)))
        if word.isalpha()
        and SHORTEST_CORRECTED <= len(word) <= LONGEST_CORRECTED
        and word < "\u0590"
        and not is_stop_word(word.lower(), ENGLISH)
        and not frequency(word)
    ]
    for word in unknown[:MOST_CORRECTIONS]:
        count, _, best = max(
            (frequency(near), -len(near), near) for near in _one_slip_from(word.lower())
        )
        if count:
            corrections[word] = best
    return corrections


def _one_slip_from(word: str) -> set[str]:
    letters = set(word) | set(ascii_lowercase if word.isascii() else "")
    near = set()
    for at in range(len(word) + 1):
        before = word[:at]
        after = word[at:]
        near |= {before + after[1:], before + after[1:2] + after[:1] + after[2:]}
        near |= {before + letter + rest for letter in letters for rest in (after, after[1:])}
    return near - {word}
