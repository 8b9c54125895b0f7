"""Turning text into index terms. Notes and queries go through the same steps."""

import re
import unicodedata
from collections.abc import Iterator
from operator import add
from typing import NamedTuple

from mdmem.index.languages import stem

# Python's \w leaves out combining marks, which would cut Hindi and Thai words apart.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u0610-\u061a\u064b-\u065f\u0670\u0900-\u0963\u0966-\u0dff"
_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f"
# Thai, Lao, Burmese, Khmer, kana and Hangul. Korean has spaces, but glues particles to its words.
_UNSPACED = (
    f"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u309f\u30a1-\u30fa\u30fc\uac00-\ud7af{_HAN}"
)
_LANGUAGE_SIGN = r"(?:(?<=[A-Za-z])(?:\+\+|#)(?![\w+#]))?"  # As in C++ and C#.
WORD = re.compile(rf"[\w{_MARKS}{_UNSPACED}]+{_LANGUAGE_SIGN}")
_SHARP = re.compile("#(?<=[A-Za-z]#)")
_ONLY_WORDS = "".join(c if c.isalnum() or c == "_" else " " for c in map(chr, range(128)))
_UNSPACED_RUN = re.compile(f"([{_UNSPACED}]+)")
_HAN_CHARACTER = re.compile(f"[{_HAN}]")
_HAN_RUN = re.compile(f"[{_HAN}]+")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u0610-\u061a\u064b-\u065f\u0670\u0640]")
# A Persian keyboard has its own kaf and yeh, which look the same.
_PERSIAN = str.maketrans("\u06a9\u06cc", "\u0643\u064a")
_HUMP = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_HASH = re.compile(r"(?=.*[0-9])[0-9a-f]{7,64}", re.I)
SHORT_HASH = 7
LONGEST_TERM = 80
CACHED_WORDS = 80_000
# A longer run of Han characters is a clause, which is seldom seen again.
LONGEST_HAN_WORD = 3


class Terms(NamedTuple):
    """Terms joined by spaces. `main` keeps the text's order, so that phrases can match."""

    main: str
    extra: str
    """Other ways to find the same text: an identifier's parts, a hash's start, a Han character."""

    @property
    def both(self) -> str:
        return f"{self.main} {self.extra}"


def is_hash(word: str) -> bool:
    return bool(_HASH.fullmatch(word))


def plain_term(word: str, language: str) -> str:
    word = unstemmed(word)
    return stem(word, language) if word.isalpha() else word


def unstemmed(word: str) -> str:
    """Return a word without the differences of case and accent."""
    word = word.casefold()[:LONGEST_TERM]
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word).replace(" ", "").translate(_PERSIAN)
        # Russian й is a letter of its own, and the stemmer needs it.
        if not "\u0400" <= word[:1] <= "\u04ff":
            word = unicodedata.normalize("NFD", word)
        word = unicodedata.normalize("NFC", _ACCENTS.sub("", word))
    return word


def _analyse_word(word: str, language: str) -> Terms:
    main: list[str] = []
    extra: list[str] = []
    for position, piece in enumerate([word] if word.isascii() else _UNSPACED_RUN.split(word)):
        if position % 2 and len(piece) > 1:
            main += map(add, piece, piece[1:])
            extra += _HAN_CHARACTER.findall(piece)
        elif position % 2:
            main.append(piece)
        elif piece:
            parts = [part for part in piece.split("_") if part]
            main += [plain_term(part, language) for part in parts]
            extra += _other_spellings(parts, language)
    return Terms(" ".join(main), " ".join(extra))


def _other_spellings(parts: list[str], language: str) -> Iterator[str]:
    if len(parts) > 1:
        yield plain_term("".join(parts), language)
    for part in parts:
        if is_hash(part):
            yield part[:SHORT_HASH].lower()
        elif part.isascii() and len(part) <= LONGEST_TERM:
            humps = _HUMP.findall(part)
            # Generated ids and base64 have humps too, but theirs are not words.
            if 1 < len(humps) <= len(part) // 3 + 1:
                yield from (plain_term(hump, language) for hump in humps)


class _Vocabulary(dict[str, str]):
    """A cache from each word to its main terms, then any extra ones between two NULs.

    One lookup thus gives both.
    """

    def __init__(self, language: str) -> None:
        self.language = language

    def __missing__(self, word: str) -> str:
        if word.isascii() and word.isalpha() and word[1:].islower():
            terms = stem(word[:LONGEST_TERM].lower(), self.language)
        elif len(word) > LONGEST_HAN_WORD and _HAN_RUN.fullmatch(word):
            return f"{' '.join(map(add, word, word[1:]))}\0{' '.join(word)}\0"
        else:
            main, extra = _analyse_word(word, self.language)
            terms = f"{main}\0{extra}\0" if extra else main
        self[word] = terms
        return terms


_vocabularies: dict[str, _Vocabulary] = {}


def _vocabulary(language: str) -> _Vocabulary:
    """Return the language's cache of words.

    A full one is replaced, not cleared, since another thread may be in the middle of it.
    """
    known = _vocabularies.get(language)
    if known is None or len(known) > CACHED_WORDS:
        known = _vocabularies[language] = _Vocabulary(language)
    return known


def composed(text: str) -> str:
    """Return `text` in Unicode's composed form, NFC."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def _words(text: str) -> list[str]:
    if text.isascii() and "++" not in text and not _SHARP.search(text):
        return text.translate(_ONLY_WORDS).split()  # The same words, three times as fast.
    return WORD.findall(composed(text))


def analyse(text: str, language: str) -> Terms:
    found = _words(text)
    known = _vocabulary(language)
    parts = " ".join(map(known.__getitem__, found)).split("\0")
    return Terms("".join(parts[::2]), " ".join(parts[1::2]))


def terms_in(text: str, language: str) -> set[str]:
    """Return all of a text's terms, in no order."""
    found = " ".join(map(_vocabulary(language).__getitem__, _words(text)))
    return set(found.replace("\0", " ").split())
