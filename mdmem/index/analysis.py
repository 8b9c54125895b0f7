"""Turning text into index terms. Notes and queries go through the same steps."""

import re
import unicodedata
from typing import NamedTuple

from mdmem.index.languages import stem

# Python's \w leaves out combining marks, which would cut Hindi and Thai words apart.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u0610-\u061a\u064b-\u065f\u0670\u0900-\u0963\u0966-\u0dff"
_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f"
# Thai, Lao, Burmese, Khmer, kana and Hangul. Korean has spaces, but glues particles to its words.
_UNSPACED = (
    f"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u309f\u30a1-\u30fa\u30fc\uac00-\ud7af{_HAN}"
)
WORD = re.compile(rf"[\w{_MARKS}{_UNSPACED}]+(?:(?<=[A-Za-z])(?:\+\+|#)(?![\w+#]))?")
_UNSPACED_RUN = re.compile(f"([{_UNSPACED}]+)")
_HAN_CHARACTER = re.compile(f"[{_HAN}]")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u0610-\u061a\u064b-\u065f\u0670\u0640]")
_HUMP = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_HASH = re.compile(r"(?=.*[0-9])[0-9a-f]{8,64}")
SHORT_HASH = 7
LONGEST_TERM = 80
CACHED_WORDS = 60_000


class Terms(NamedTuple):
    """Terms joined by spaces. `main` keeps the text's order, so that phrases can match."""

    main: str
    extra: str
    """Other ways to find the same text: an identifier's parts, a hash's start, a Han character."""

    @property
    def both(self) -> str:
        return f"{self.main} {self.extra}"


def plain_term(word: str, language: str) -> str:
    word = word.casefold()[:LONGEST_TERM]
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word).replace(" ", "")
        # Russian й is a letter of its own, and the stemmer needs it.
        if not "\u0400" <= word[:1] <= "\u04ff":
            word = unicodedata.normalize("NFD", word)
        word = unicodedata.normalize("NFC", _ACCENTS.sub("", word))
    return stem(word, language) if word.isalpha() else word


def analyse_word(word: str, language: str) -> Terms:
    main: list[str] = []
    extra: list[str] = []
    for place, piece in enumerate(_UNSPACED_RUN.split(word)):
        if place % 2:
            main += [piece[at : at + 2] for at in range(max(len(piece) - 1, 1))]
            extra += _HAN_CHARACTER.findall(piece) if len(piece) > 1 else []
            continue
        parts = [part for part in piece.split("_") if part]
        main += [plain_term(part, language) for part in parts]
        if len(parts) > 1:
            extra.append(plain_term("".join(parts), language))
        for part in parts:
            if _HASH.fullmatch(part.lower()):
                extra.append(part[:SHORT_HASH].lower())
            elif part.isascii() and len(part) <= LONGEST_TERM:
                humps = _HUMP.findall(part)
                extra += [plain_term(hump, language) for hump in humps] if len(humps) > 1 else []
    return Terms(" ".join(main), " ".join(extra))


class _Vocabulary(dict[str, Terms]):
    def __init__(self, language: str) -> None:
        self.language = language

    def __missing__(self, word: str) -> Terms:
        if len(self) > CACHED_WORDS:
            self.clear()
        terms = analyse_word(word, self.language)
        if len(word) <= LONGEST_TERM and word < "\u0e00":
            self[word] = terms
        return terms


_VOCABULARIES: dict[str, _Vocabulary] = {}


def composed(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def analyse(text: str, language: str) -> Terms:
    vocabulary = _VOCABULARIES.setdefault(language, _Vocabulary(language))
    words = [vocabulary[word] for word in WORD.findall(composed(text))]
    return Terms(" ".join([w[0] for w in words]), " ".join([w[1] for w in words if w[1]]))
