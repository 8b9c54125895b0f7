"""Comparing two texts side by side."""

from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

MOST_COMPARED_LINES = 5000
CONTEXT_LINES = 4


class DiffRow(NamedTuple):
    differs: bool
    left: str | None
    right: str | None


def side_by_side(one: str, other: str) -> list[DiffRow]:
    """Pair the lines of two texts, and leave out those that are far from any difference."""
    left = one.splitlines()[:MOST_COMPARED_LINES]
    right = other.splitlines()[:MOST_COMPARED_LINES]
    rows: list[DiffRow] = []
    for group in SequenceMatcher(None, left, right).get_grouped_opcodes(CONTEXT_LINES):
        if rows:
            rows.append(DiffRow(False, "⋯", "⋯"))
        for kind, left_start, left_end, right_start, right_end in group:
            pairs = zip_longest(left[left_start:left_end], right[right_start:right_end])
            rows += [DiffRow(kind != "equal", old, new) for old, new in pairs]
    return rows
