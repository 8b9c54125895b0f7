"""Stemming, stop words, and telling which Latin-script language a note is in."""

from collections import Counter
from functools import cache, lru_cache
from itertools import chain

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

ENGLISH = "english"
_OTHERS = (
    *("german", "french", "spanish", "portuguese", "italian"),
    *("dutch", "swedish", "danish", "norwegian", "finnish", "hungarian"),
)
LANGUAGES = (ENGLISH, *_OTHERS)
# Tantivy's English list lacks the pronouns and question words that fill a spoken question.
_ENGLISH_STOP_WORDS = frozenset(
    """a about am an and any are as at be been being but by can could d did do does doing for from
    had has have having he her hers him his how i if in into is it its ll m me might my of on or
    our re s shall she should so some t than that the their them then there these they this those to
    us ve was we were what when where which while who whom whose why will with would you
    your""".split()
)
SAMPLE_WORDS = 80
# Prose in any of these languages is a third stop words; code and names match a few by chance.
LEAST_STOP_WORD_SHARE = 0.2


@cache
def _stemmer(language: str) -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.ascii_fold())
    return builder.filter(Filter.stemmer(language)).build()


@cache
def _stop_word_remover(language: str) -> TextAnalyzer:
    return TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stopword(language)).build()


def stem(word: str, language: str) -> str:
    """Stem a lowercase word. A Greek, Cyrillic or Arabic word overrides `language`."""
    if "\u0370" <= word[0] <= "\u03ff":
        language = "greek"
    elif "\u0400" <= word[0] <= "\u04ff":
        language = "russian"
        word = word.replace("ё", "е")
    elif "\u0600" <= word[0] <= "\u06ff":
        language = "arabic"
    return _stemmer(language).analyze(word)[0] or word


def is_stop_word(word: str, language: str) -> bool:
    if "\u0400" <= word[0] <= "\u04ff":
        language = "russian"
    if language == ENGLISH:
        return word in _ENGLISH_STOP_WORDS
    return not _stop_word_remover(language).analyze(word)


@lru_cache(maxsize=20_000)
def _stop_word_of(word: str) -> tuple[str, ...]:
    return tuple(language for language in LANGUAGES if is_stop_word(word, language))


def detect_language(text: str) -> str:
    """Return the language whose stop words the start of `text` uses most, or English in doubt."""
    words = text[: SAMPLE_WORDS * 12].lower().split()[:SAMPLE_WORDS]
    short = [word for word in words if 1 < len(word) < 6 and word.isalpha() and word < "\u0250"]
    foreign = [word for word in short if word not in _ENGLISH_STOP_WORDS]
    if 2 * len(foreign) < len(short):
        return ENGLISH
    counts = Counter(chain.from_iterable(map(_stop_word_of, short)))
    best = max(LANGUAGES, key=lambda language: counts[language])
    enough = counts[best] >= max(2, LEAST_STOP_WORD_SHARE * len(words))
    return best if enough else ENGLISH
