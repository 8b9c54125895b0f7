"""Three-way merge of lines. It never fails and writes no markers: a clash keeps both versions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from mdmem.merge.diff import differences, matching_lines, shared_start

_FENCE = re.compile(r"[ \t]*(?:[-*+] )?(`{3,}(?!.*`)|~{3,})")
_HEADING = re.compile(r"#{1,6}[ \t]")
_ITEM = re.compile(r"(?:[-*+]|\d+[.)])[ \t]|\|")


@dataclass
class LineMerge:
    lines: list[str] = field(default_factory=list)
    clashed: bool = False
    """Both sides changed one line, differently."""
    doubled: bool = False
    """Both sides inserted different lines at one place."""


class _Hunk(NamedTuple):
    """One side's replacement of `base[start:end]` with `units`."""

    start: int
    end: int
    units: list[str]
    side: int


def merge_lines(
    base: list[str] | None, a: list[str], b: list[str], prefer: int | None = None
) -> LineMerge:
    """Merge two lists of lines. Swapping `a` and `b` changes nothing.

    Each line ends in a line feed. A `base` of None means that the sides have no common past. With
    `prefer`, a clash goes to side 0 or 1 alone, or with 2 back to the base.
    """
    sides = _units(a), _units(b)
    if base is not None:
        return _merge(_units(base), sides, prefer)
    common, alike = _common(*sorted(sides))
    merged = _merge(common, sides, prefer, inserts_clash=alike)
    merged.clashed |= alike and merged.doubled
    return merged


def merge_text(base: str | None, a: str, b: str, prefer: int | None = None) -> LineMerge:
    return merge_lines(None if base is None else _lines([base]), _lines([a]), _lines([b]), prefer)


def _units(lines: list[str]) -> list[str]:
    """Group lines into units that a merge cannot cut: single lines and fenced blocks of code."""
    units: list[str] = []
    fence: list[str] = []
    mark = ""
    for line in lines:
        if fence:
            fence.append(line)
            if line.strip().startswith(mark) and not line.strip().strip(mark[0]):
                units.append("".join(fence))
                fence = []
        elif opening := _FENCE.match(line):
            fence = [line]
            mark = opening[1]
        else:
            units.append(line)
    return units + fence


def _lines(units: list[str]) -> list[str]:
    return [line + "\n" for line in "".join(units).split("\n")[:-1]]


def _common(a: list[str], b: list[str]) -> tuple[list[str], bool]:
    """Make up a base for two unrelated texts, and tell whether they are alike.

    The base is all that they share if they are alike, and otherwise their common opening.
    """
    shared = [a[at] for at, _ in matching_lines(a, b)]
    if 2 * len(_non_blank(shared)) > max(len(_non_blank(a)), len(_non_blank(b))):
        return shared, True
    opening = a[: shared_start(a, b)]
    while opening and not opening[-1].strip():
        opening.pop()
    return opening, False


def _non_blank(units: list[str]) -> list[str]:
    return [unit for unit in units if unit.strip()]


def _hunks(base: list[str], units: list[str], side: int) -> Iterator[_Hunk]:
    for old, new in differences(base, units):
        if old.stop - old.start == new.stop - new.start:
            # Line for line, so that two versions of one line end up next to each other.
            for at, unit in enumerate(units[new], old.start):
                yield _Hunk(at, at + 1, [unit], side)
        else:
            yield _Hunk(old.start, old.stop, units[new], side)


def _groups(hunks: list[_Hunk]) -> Iterator[list[_Hunk]]:
    """Group the hunks that overlap.

    Those that only touch are independent, unless one repeats the other.
    """
    group: list[_Hunk] = []
    end = 0
    for hunk in sorted(hunks):
        if group and hunk.start >= end and not (hunk.start == end and _joins(group[-1], hunk)):
            yield group
            group = []
        group.append(hunk)
        end = max(end, hunk.end)
    if group:
        yield group


def _joins(earlier: _Hunk, later: _Hunk) -> bool:
    """Tell whether two touching hunks must be merged as one group."""
    inserts = [hunk for hunk in (earlier, later) if hunk.start == hunk.end]
    if earlier.side == later.side or not inserts:
        return False
    other = later if inserts[0] is earlier else earlier
    return len(inserts) == 2 or _within(inserts[0].units, other.units)


def _merge(
    base: list[str],
    sides: tuple[list[str], list[str]],
    prefer: int | None,
    *,
    inserts_clash: bool = False,
) -> LineMerge:
    merged = LineMerge()
    units: list[str] = []
    done = 0
    for group in _groups([*_hunks(base, sides[0], 0), *_hunks(base, sides[1], 1)]):
        start, end = group[0].start, max(hunk.end for hunk in group)
        units += base[done:start]
        done = end
        a, b = ([u for h in group if h.side == side for u in h.units] for side in (0, 1))
        changed_by = [{at for h in group if h.side == s for at in range(*h[:2])} for s in (0, 1)]
        contested = any(base[at].strip() for at in changed_by[0] & changed_by[1])
        if a == b or (any(changed_by) and a and b and (_within(a, b) or _within(b, a))):
            units += max(a, b, key=lambda side: (len(_non_blank(side)), side))
        elif contested and (inner := _inside_fence(base[start:end], a, b)):
            units.append(inner)
        elif prefer is not None and (contested or (inserts_clash and a and b)):
            units += _applied(base, start, end, [h for h in group if h.side == prefer])
        else:
            both = _combine(*sorted((a, b)))
            units += both
            merged.clashed |= contested and bool(_non_blank(both))
            merged.doubled |= both not in (a, b)
    merged.lines = _lines(units + base[done:])
    return merged


def _applied(base: list[str], start: int, end: int, hunks: list[_Hunk]) -> list[str]:
    """Return `base[start:end]` with the hunks applied."""
    units: list[str] = []
    for hunk in hunks:
        units += base[start : hunk.start] + hunk.units
        start = hunk.end
    return units + base[start:end]


def _inside_fence(base: list[str], a: list[str], b: list[str]) -> str | None:
    """Merge one block of code whose lines the two sides changed in different places.

    Return None for anything else.
    """
    if any(len(units) != 1 or units[0].count("\n") < 2 for units in (base, a, b)):
        return None
    merged = _merge(_lines(base), (_lines(a), _lines(b)), None)
    whole = len(_units(merged.lines)) == 1
    return "".join(merged.lines) if whole and not merged.clashed else None


def _within(part: list[str], whole: list[str]) -> bool:
    """Tell whether `part` has non-blank units, and `whole` has them all in the same order."""
    rest = iter(whole)
    return bool(_non_blank(part)) and all(unit in rest for unit in _non_blank(part))


def _combine(first: list[str], second: list[str]) -> list[str]:
    """Join both sides, keeping each block whole, and a block that both have only once."""
    shorter, longer = sorted(
        (first, second), key=lambda units: (len(_non_blank(units)), len(units))
    )
    if _non_blank(shorter) and _non_blank(longer)[: len(_non_blank(shorter))] == _non_blank(
        shorter
    ):
        return longer
    present = {"".join(_non_blank(block)) for block in _blocks(first)}
    return first + [
        unit
        for block in _blocks(second)
        if "".join(_non_blank(block)) not in present
        for unit in block
    ]


def _blocks(units: list[str]) -> list[list[str]]:
    """Split units into pieces that make sense alone, each with the blank lines before it.

    They are sections, paragraphs with any list or code that follows, and the items of a list that
    nothing introduces. `- took 10 mg` under Monday is not the same block as under Tuesday.
    """
    blocks: list[list[str]] = [[]]
    opener = last = ""
    for unit in units:
        if unit.strip():
            block = blocks[-1]
            if opener and _starts_block(unit, opener, last, after_blank=not block[-1].strip()):
                blocks.append([])
                opener = ""
                while not block[-1].strip():
                    blocks[-1].append(block.pop())
                blocks[-1].reverse()
            opener = opener or unit
            last = unit
        blocks[-1].append(unit)
    return blocks


def _starts_block(unit: str, opener: str, last: str, *, after_blank: bool) -> bool:
    if _HEADING.match(unit) or _HEADING.match(opener):
        return bool(_HEADING.match(unit))
    if _ITEM.match(unit) or _FENCE.match(unit):
        return bool(_ITEM.match(opener) or _FENCE.match(opener))
    return after_blank and not last.rstrip().endswith(":")
