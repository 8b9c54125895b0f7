"""Three-way merge of lines. It never fails and writes no markers: a clash keeps both versions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

_FENCE = re.compile(r"[ \t]*(?:[-*+] )?(`{3,}(?!.*`)|~{3,})")
_HEADING = re.compile(r"#{1,6}[ \t]")
_ITEM = re.compile(r"(?:[-*+]|\d+[.)])[ \t]|\|")
# Past this many lines, comparing every repeated line with every other takes seconds.
EXACT_DIFF_LINES = 2000


@dataclass
class LineMerge:
    lines: list[str] = field(default_factory=list)
    clashed: bool = False
    """Both sides changed one line, differently."""
    doubled: bool = False
    """Both sides inserted different lines at one place."""


class _Hunk(NamedTuple):
    start: int
    end: int
    units: list[str]
    side: int


def merge_lines(
    base: list[str] | None, a: list[str], b: list[str], prefer: int | None = None
) -> LineMerge:
    """Swapping `a` and `b` changes nothing. With `prefer`, a clash goes to side 0 or 1 alone.

    Each line ends in a line feed. A `base` of None means that the sides have no common past.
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
    """Lines, except that a fenced block of code is one unit, which a merge cannot cut."""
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
            fence, mark = [line], opening[1]
        else:
            units.append(line)
    return units + fence


def _lines(units: list[str]) -> list[str]:
    return [line + "\n" for line in "".join(units).split("\n")[:-1]]


def _shared_start(a: list[str], b: list[str]) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((at for at, (x, y) in pairs if x != y), min(len(a), len(b)))


def _matcher(a: list[str], b: list[str]) -> SequenceMatcher[str]:
    return SequenceMatcher(None, a, b, autojunk=len(b) > EXACT_DIFF_LINES)


def _common(a: list[str], b: list[str]) -> tuple[list[str], bool]:
    """A base for two unrelated texts: all they share if they are alike, else their opening."""
    blocks = _matcher(a, b).get_matching_blocks()
    shared = [unit for at, _, size in blocks for unit in a[at : at + size]]
    if 2 * len(_solid(shared)) > max(len(_solid(a)), len(_solid(b))):
        return shared, True
    opening = a[: _shared_start(a, b)]
    while opening and not opening[-1].strip():
        opening.pop()
    return opening, False


def _solid(units: list[str]) -> list[str]:
    return [unit for unit in units if unit.strip()]


def _hunks(base: list[str], units: list[str], side: int) -> Iterator[_Hunk]:
    head = _shared_start(base, units)
    tail = _shared_start(base[head:][::-1], units[head:][::-1])
    old, new = base[head : len(base) - tail], units[head : len(units) - tail]
    for tag, start, end, first, last in _matcher(old, new).get_opcodes():
        if tag == "replace" and end - start == last - first:
            # Line for line, so that two versions of one line end up next to each other.
            for step in range(end - start):
                yield _Hunk(head + start + step, head + start + step + 1, [new[first + step]], side)
        elif tag != "equal":
            yield _Hunk(head + start, head + end, new[first:last], side)


def _groups(hunks: list[_Hunk]) -> Iterator[list[_Hunk]]:
    """Hunks that overlap. Those that only touch are independent, unless one repeats the other."""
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
            units += max(a, b, key=lambda side: (len(_solid(side)), side))
        elif contested and (inner := _inside_fence(base[start:end], a, b)):
            units.append(inner)
        elif prefer is not None and (contested or (inserts_clash and a and b)):
            units += _applied(base, start, end, [h for h in group if h.side == prefer])
        else:
            both = _combine(*sorted((a, b)))
            units += both
            merged.clashed |= contested and bool(_solid(both))
            merged.doubled |= both not in (a, b)
    merged.lines = _lines(units + base[done:])
    return merged


def _applied(base: list[str], start: int, end: int, hunks: list[_Hunk]) -> list[str]:
    units: list[str] = []
    for hunk in hunks:
        units += base[start : hunk.start] + hunk.units
        start = hunk.end
    return units + base[start:end]


def _inside_fence(base: list[str], a: list[str], b: list[str]) -> str | None:
    """One block of code whose lines the two sides changed in different places."""
    if any(len(units) != 1 or units[0].count("\n") < 2 for units in (base, a, b)):
        return None
    merged = _merge(_lines(base), (_lines(a), _lines(b)), None)
    whole = len(_units(merged.lines)) == 1
    return "".join(merged.lines) if whole and not merged.clashed else None


def _within(part: list[str], whole: list[str]) -> bool:
    rest = iter(whole)
    return bool(_solid(part)) and all(unit in rest for unit in _solid(part))


def _combine(first: list[str], second: list[str]) -> list[str]:
    """Both, each block whole, and a block that both have only once."""
    shorter, longer = sorted((first, second), key=lambda units: (len(_solid(units)), len(units)))
    if _solid(shorter) and _solid(longer)[: len(_solid(shorter))] == _solid(shorter):
        return longer
    present = {"".join(_solid(block)) for block in _blocks(first)}
    return first + [
        unit for block in _blocks(second) if "".join(_solid(block)) not in present for unit in block
    ]


def _blocks(units: list[str]) -> list[list[str]]:
    """Pieces that make sense alone, each with the blank lines before it.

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
                    blocks[-1].insert(0, block.pop())
            opener, last = opener or unit, unit
        blocks[-1].append(unit)
    return blocks


def _starts_block(unit: str, opener: str, last: str, *, after_blank: bool) -> bool:
    if _HEADING.match(unit) or _HEADING.match(opener):
        return bool(_HEADING.match(unit))
    if _ITEM.match(unit) or _FENCE.match(unit):
        return bool(_ITEM.match(opener) or _FENCE.match(opener))
    return after_blank and not last.rstrip().endswith(":")
