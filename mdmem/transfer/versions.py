"""Telling a new version of a document from another document that was saved under its name.

In doubt it is another, since a second note loses nothing.
"""

import re
from collections.abc import Iterable
from itertools import pairwise

from mdmem.notes.document import Document

LEAST_SHARED = 0.6
# Texts on one subject share many words, but few of their pairs of words.
FEWEST_PAIRS = 8
FEWEST_NUMBERS = 3
# A letter of a script that has no spaces counts as a word.
_WORD = r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+"


def _shared(old: str, new: str) -> float:
    """Return how much of the shorter text is in the longer one."""
    words = [re.findall(_WORD, text.lower()) for text in (old, new)]
    if min(map(len, words)) > FEWEST_PAIRS:
        words = [list(map(" ".join, pairwise(each))) for each in words]
    first, second = map(set, words)
    return len(first & second) / max(min(len(first), len(second)), 1)


def _has_other_numbers(old: str, new: str) -> bool:
    """Two invoices or statements on one form differ in little else."""
    before, after = (set(re.findall(r"\d+(?:[.,:/-]\d+)*", text)) for text in (old, new))
    replaced = min(len(before - after), len(after - before))
    return replaced >= min(FEWEST_NUMBERS, len(before)) > 1 and replaced >= len(before) / 5


def earlier_version(text: str, notes: Iterable[Document]) -> Document | None:
    """Return the note of which `text` is a new version, if it is one of any."""
    alike = (note for note in notes if not _has_other_numbers(note.body, text))
    scored = [(_shared(note.body, text), note) for note in alike]
    share, note = max(scored, key=lambda each: each[0], default=(0.0, None))
    return note if share >= LEAST_SHARED else None
