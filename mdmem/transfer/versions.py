"""Telling a new version of a document from another document that was saved under its name."""

import re
from collections.abc import Iterable
from itertools import pairwise

from mdmem.notes.document import Document

# Texts on one subject share many words, but few of their pairs of words.
LEAST_SHARED = 1 / 3
FEWEST_PAIRS = 8


def _shared(one: str, other: str) -> float:
    """Return how much of the shorter text is in the longer one."""
    # A letter of a script that has no spaces counts as a word.
    words = [re.findall(r"[\u2e80-\u9fff]|[^\W\u2e80-\u9fff]+", t.lower()) for t in (one, other)]
    if min(map(len, words)) > FEWEST_PAIRS:
        words = [list(map(" ".join, pairwise(each))) for each in words]
    first, second = map(set, words)
    return len(first & second) / max(min(len(first), len(second)), 1)


def earlier_version(text: str, notes: Iterable[Document]) -> Document | None:
    """Return the note of which `text` is a new version, if it is one of any."""
    scored = [(_shared(note.body, text), note) for note in notes]
    share, note = max(scored, key=lambda each: each[0], default=(0.0, None))
    return note if share >= LEAST_SHARED else None
