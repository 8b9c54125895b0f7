"""Comparing two texts side by side."""

from itertools import zip_longest
from typing import NamedTuple

from mdmem.merge.diff import differences

CONTEXT_LINES = 4


class DiffRow(NamedTuple):
    differs: bool
    left: str | None
    right: str | None


def side_by_side(one: str, other: str) -> list[DiffRow]:
    """Pair the lines of two texts, and leave out those that are far from any difference."""
    left, right = one.splitlines(), other.splitlines()
    rows: list[DiffRow] = []
    done = 0
    for old, new in differences(left, right):
        rows += _same(left[done : old.start], after=bool(rows), before=True)
        rows += [DiffRow(True, *pair) for pair in zip_longest(left[old], right[new])]
        done = old.stop
    return rows and rows + _same(left[done:], after=True, before=False)


def _same(lines: list[str], *, after: bool, before: bool) -> list[DiffRow]:
    """Return the unchanged lines that are just `after` a difference, or just `before` one."""
    head, tail = CONTEXT_LINES * after, CONTEXT_LINES * before
    if len(lines) > head + tail:
        lines = [*lines[:head], "⋯", *lines[len(lines) - tail :]]
    return [DiffRow(False, line, line) for line in lines]
