"""Matching the lines of two texts, in time that is nearly linear in their length.

Lines that occur once in each text anchor the match, as in patience diff, and the gaps between
anchors are matched in turn. `difflib` is cubic when many lines repeat, as blank ones do, so it is
given only small gaps.
"""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from difflib import SequenceMatcher

Pair = tuple[int, int]
MOST_COMPARISONS = 900
MOST_DEPTH = 8


def matching_lines(a: list[str], b: list[str]) -> list[Pair]:
    """Return the positions of the lines that `a` and `b` share, in order."""
    return list(_matches(a, b, (0, 0), MOST_DEPTH))


def differences(a: list[str], b: list[str]) -> Iterator[tuple[slice, slice]]:
    """Yield each part of `a` that `b` lacks, with the part of `b` that is in its place."""
    return _gaps(matching_lines(a, b), (len(a), len(b)))


def shared_start(a: list[str], b: list[str]) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((at for at, (x, y) in pairs if x != y), min(len(a), len(b)))


def _gaps(pairs: list[Pair], end: Pair) -> Iterator[tuple[slice, slice]]:
    start_a = start_b = 0
    for in_a, in_b in (*pairs, end):
        if start_a < in_a or start_b < in_b:
            yield slice(start_a, in_a), slice(start_b, in_b)
        start_a, start_b = in_a + 1, in_b + 1


def _matches(a: list[str], b: list[str], offset: Pair, depth: int) -> Iterator[Pair]:
    head = shared_start(a, b)
    tail = shared_start(a[head:][::-1], b[head:][::-1])
    inner = _inner_matches(a[head : len(a) - tail], b[head : len(b) - tail], depth)
    pairs = [(at, at) for at in range(head)]
    pairs += [(head + in_a, head + in_b) for in_a, in_b in inner]
    pairs += [(len(a) - back, len(b) - back) for back in range(tail, 0, -1)]
    return ((offset[0] + in_a, offset[1] + in_b) for in_a, in_b in pairs)


def _inner_matches(a: list[str], b: list[str], depth: int) -> list[Pair]:
    """Match two texts whose first lines differ, and whose last lines do."""
    if set(a).isdisjoint(b):
        return []
    if len(a) * len(b) <= MOST_COMPARISONS:
        blocks = SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks()
        return [(in_a + n, in_b + n) for in_a, in_b, size in blocks for n in range(size)]
    counts_a, counts_b = Counter(a), Counter(b)
    equal = _pairs_in_turn(a, b)
    unique = [pair for pair in equal if counts_a[a[pair[0]]] == counts_b[b[pair[1]]] == 1]
    if not unique or not depth:
        return _longest_rising(equal)
    anchors = _longest_rising(unique)
    pairs = list(anchors)
    for in_a, in_b in _gaps(anchors, (len(a), len(b))):
        pairs += _matches(a[in_a], b[in_b], (in_a.start, in_b.start), depth - 1)
    return sorted(pairs)


def _pairs_in_turn(a: list[str], b: list[str]) -> list[Pair]:
    """Pair the first occurrence of each line with its first in `b`, the second with its second."""
    places: defaultdict[str, deque[int]] = defaultdict(deque)
    for at, line in enumerate(b):
        places[line].append(at)
    return [(at, places[line].popleft()) for at, line in enumerate(a) if places.get(line)]


def _longest_rising(pairs: list[Pair]) -> list[Pair]:
    """Return the longest run of `pairs` whose second positions rise too."""
    ends: list[int] = []
    lengths = []
    for _, in_b in pairs:
        length = bisect_left(ends, in_b)
        ends[length : length + 1] = [in_b]
        lengths.append(length + 1)
    run = []
    wanted = len(ends)
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == wanted:
            run.append(pair)
            wanted -= 1
    return run[::-1]
