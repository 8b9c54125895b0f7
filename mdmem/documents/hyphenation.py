"""Joining the words that a PDF breaks across lines, without spoiling hyphenated compounds."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

_LETTERS = r"[^\W\d_]++"
_HYPHENS = "-\u2010\u00ad"
# The extracted text may have an empty line or a page break between two lines of a paragraph.
_BREAK = re.compile(
    rf"(?<![^\W\d_])({_LETTERS})([{_HYPHENS}])[ \t]*+\n(\s{{0,8}}+)(?=({_LETTERS}))"
)
_WORD = re.compile(_LETTERS)
_PAIR = re.compile(rf"(?<![^\W\d_])(?=({_LETTERS})[{_HYPHENS}]({_LETTERS}))")
_CELL_END = re.compile(rf"(?<![^\W\d_])({_LETTERS})[{_HYPHENS}]$")
# As in "pre- and post-war".
_CONJUNCTIONS = frozenset("and or nor to und oder bzw et ou".split())


@cache
def _english() -> frozenset[str]:
    from spellchecker import SpellChecker

    return frozenset(SpellChecker(language="en").word_frequency.keys())


class _Spelling:
    """A judge of broken words, by the rest of their document and then by an English word list."""

    def __init__(self, text: str) -> None:
        unbroken = re.sub(rf"\0{_LETTERS}", " ", _BREAK.sub("\0", text)).lower()
        self.words = set(_WORD.findall(unbroken))
        self.compounds = set(_PAIR.findall(unbroken))

    def is_word(self, word: str) -> bool:
        return word in self.words or word in _english()

    def readings(self, head: str, tail: str) -> list[str]:
        """Return what may stand between the halves, the likeliest first: nothing, or a hyphen."""
        if tail[0].isupper() and not (head + tail).isupper():
            return ["", "-"] if (head + tail).lower() in self.words else ["-"]
        head, tail = head.lower(), tail.lower()
        if (head, tail) in self.compounds:
            return ["-"]
        if head + tail in self.words:
            return [""]
        halves = self.is_word(head) and self.is_word(tail)
        if head + tail in _english():
            return ["", "-"] if halves else [""]
        if tail in _CONJUNCTIONS:
            return ["- ", ""]
        return ["-", ""] if halves else ["", "-"]


def _broken_in_cells(text: str) -> Iterator[str]:
    """Yield the words that start in a table's cell and end in the one below it."""
    rows = (
        [cell.strip() for cell in line.split("|")] if line.startswith("|") else []
        for line in text.split("\n")
        if not line.startswith(("| ---", "|---"))
    )
    for upper, lower in pairwise(rows):
        for above, below in zip(upper, lower, strict=False):
            if (head := _CELL_END.search(above)) and (tail := _WORD.match(below)):
                yield head[1] + tail[0]


def join_broken_words(text: str) -> str:
    """Join each word that a line's end splits.

    Where it is in doubt whether the hyphen belongs to the word, a last line gives the other
    spelling, so that a search finds both.
    """
    spelling = _Spelling(text)
    others = list(_broken_in_cells(text))

    def join(match: re.Match[str]) -> str:
        head, hyphen, gap, tail = match.groups()
        if "\n" in gap and tail[0].isupper():
            return match[0]
        best, *rest = [""] if hyphen == "\u00ad" else spelling.readings(head, tail)
        others.extend(head + each + tail for each in rest)
        return head + best

    text = _BREAK.sub(join, text)
    if not others:
        return text
    listed = ", ".join(dict.fromkeys(others))
    return f"{text.rstrip()}\n\nWords broken across lines may also read: {listed}"
