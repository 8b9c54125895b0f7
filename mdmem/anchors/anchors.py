"""An anchor names lines of a file, as `app.py:10-20`, or a symbol, as `app.py#name`."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from mdmem.anchors.fingerprints import fingerprint, sample
from mdmem.anchors.symbols import Span, definitions_of
from mdmem.files.patterns import matcher

MOST_FINGERPRINTS = 30
"""An anchor with this many is long, and they are a sample of its lines."""
SUBSTANTIAL_SHARE = 0.25
# So many lines together are the same lines wherever they stand. Fewer may be a twin.
DISTINCT_PASSAGE = 3
NEIGHBOURS, _REACH = 2, 6
# Matching a glob takes time that grows with the power of its stars.
MOST_WILDCARDS = 4
_LINES = re.compile(r"(.+?)(?::|#L)(\d{1,9})(?:[-:]L?(\d{1,9}))?")
_SYMBOL = re.compile(r"(.+)#([^\W\d][\w.:$-]*?)(?:\(\))?")


class Anchor(NamedTuple):
    """With neither `lines` nor `symbol`, it is a whole file, a folder or a glob."""

    file: str
    lines: Span | None = None
    symbol: str | None = None

    @property
    def is_part(self) -> bool:
        return bool(self.lines or self.symbol)

    def __str__(self) -> str:
        if self.symbol:
            return f"{self.file}#{self.symbol}"
        if not self.lines:
            return self.file
        first, last = self.lines
        return f"{self.file}:{first}" if first == last else f"{self.file}:{first}-{last}"

    def span_in(self, lines: Sequence[str]) -> Span | None:
        """Return the lines that it names in a file as it is now, if the file has them."""
        if self.symbol:
            return next(iter(definitions_of(self.symbol, lines)), None)
        first, last = self.lines or (1, len(lines))
        return Span(first, min(last, len(lines))) if 1 <= first <= min(last, len(lines)) else None


def parse_anchor(text: str) -> Anchor:
    if lines := _LINES.fullmatch(text):
        return Anchor(lines[1], Span(int(lines[2]), int(lines[3] or lines[2])))
    if symbol := _SYMBOL.fullmatch(text):
        return Anchor(symbol[1], symbol=symbol[2])
    return Anchor(text)


def is_glob(name: str) -> bool:
    """Brackets alone make no glob, as web frameworks put them in file names."""
    return "*" in name or "?" in name


def glob_problem(name: str) -> str | None:
    if len(re.findall(r"\*+", name)) > MOST_WILDCARDS:
        return f"{name} has more than {MOST_WILDCARDS} wildcards"
    return f"the glob {name} has braces" if re.search(r"\{.*,", name) else None


def glob_matches(name: str, file: str) -> bool:
    return not glob_problem(name) and matcher((name,))(file)


class Found(NamedTuple):
    """Where an anchor's lines are now, and how many of its fingerprints are no longer there."""

    span: Span | None
    lost: int
    total: int

    @property
    def is_rewritten(self) -> bool:
        """Any line of a short passage matters. A long one is judged as a whole file is."""
        if not self.span:
            return True
        is_long = self.total >= MOST_FINGERPRINTS
        return self.lost >= (self.total * SUBSTANTIAL_SHARE if is_long else 1)

    @property
    def is_mostly_there(self) -> bool:
        return self.lost < self.total / 2


class Fingerprints(NamedTuple):
    """Those of an anchor's own lines, and of its neighbours, which tell it from a twin."""

    own: tuple[str, ...] = ()
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()

    def __str__(self) -> str:
        marks = [*(f"b{x}" for x in self.before), *self.own, *(f"a{x}" for x in self.after)]
        return " ".join(marks)


def parse_fingerprints(text: str) -> Fingerprints:
    marks = text.split()
    before, after = (tuple(x[1:] for x in marks if len(x) == 7 and x[0] == side) for side in "ba")
    return Fingerprints(tuple(mark for mark in marks if len(mark) == 6), before, after)


def fingerprints_of(anchor: Anchor, span: Span, lines: Sequence[str]) -> Fingerprints:
    own = tuple(sample(span.of(lines), MOST_FINGERPRINTS))
    if anchor.symbol:
        return Fingerprints(own)
    above = sample(lines[max(span.first - 1 - _REACH, 0) : span.first - 1], _REACH)
    below = sample(lines[span.last : span.last + _REACH], _REACH)
    before, after = ([mark for mark in side if mark not in own] for side in (above, below))
    return Fingerprints(own, tuple(before[-NEIGHBOURS:]), tuple(after[:NEIGHBOURS]))


def locate(anchor: Anchor, fingerprints: Fingerprints, lines: Sequence[str]) -> Found:
    """Find an anchor's lines in a file, by the fingerprints that they had."""
    wanted = set(fingerprints.own)

    def found_at(span: Span | None) -> Found:
        there = set(map(fingerprint, span.of(lines))) if span else set()
        return Found(span, len(wanted - there), len(wanted))

    if not wanted:
        return found_at(anchor.span_in(lines))
    if anchor.symbol and (spans := definitions_of(anchor.symbol, lines)):
        return min(map(found_at, spans), key=lambda found: found.lost)
    first, last = anchor.lines or (1, len(wanted))
    width = 2 * (last - first + _REACH)  # Lines may have been put in between.
    marks = list(enumerate(map(fingerprint, lines), 1))
    found = found_at(_densest([each for each in marks if each[1] in wanted], width, first))
    if anchor.symbol:  # It may have been renamed.
        return found if found.is_mostly_there else found_at(None)
    if not found.lost and found.total >= DISTINCT_PASSAGE:
        return found
    around = wanted.union(fingerprints.before, fingerprints.after)
    window = _densest([each for each in marks if each[1] in around], width + 2 * _REACH, first)
    return found_at(
        _between(fingerprints, marks[window.first - 1 : window.last]) if window else None
    )


def _between(fingerprints: Fingerprints, window: list[tuple[int, str]]) -> Span | None:
    """Return the lines that stand between an anchor's neighbours, or else what is left of it."""
    own, before, after = ([at for at, mark in window if mark in kind] for kind in fingerprints)
    if not own and not (before and after):
        return None
    start = min(own, default=after[-1] if after else 0)
    first = max((at + 1 for at in before if at < start), default=start)
    end = max(own, default=first - 1)
    last = min((at - 1 for at in after if at > end), default=end)
    inner = [at for at, mark in window if mark and first <= at <= last]
    return Span(inner[0], inner[-1]) if inner else None


def _densest(matches: list[tuple[int, str]], width: int, near: int) -> Span | None:
    """Return the shortest span, of at most `width` lines, that has the most fingerprints."""
    counts: Counter[str] = Counter()
    spans = []
    start = 0
    for number, mark in matches:
        counts[mark] += 1
        while number - matches[start][0] > width or counts[matches[start][1]] > 1:
            counts -= Counter([matches[start][1]])
            start += 1
        first = matches[start][0]
        spans.append((-len(counts), number - first, abs(first - near), Span(first, number)))
    return min(spans)[-1] if spans else None
