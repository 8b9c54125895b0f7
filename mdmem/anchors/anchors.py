"""An anchor names lines of a file, as `app.py:10-20`, or a symbol, as `app.py#name`."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from mdmem.anchors.fingerprints import fingerprint
from mdmem.anchors.symbols import Span, definition_of

MOST_FINGERPRINTS = 30
"""An anchor with this many is long, and they are a sample of its lines."""
SUBSTANTIAL_SHARE = 0.25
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
            return definition_of(self.symbol, lines)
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


def locate(anchor: Anchor, fingerprints: Sequence[str], lines: Sequence[str]) -> Found:
    """Find an anchor's lines in a file, by the fingerprints that they had."""
    wanted = set(fingerprints)
    if anchor.symbol or not wanted:
        span = anchor.span_in(lines)
        there = set(map(fingerprint, span.of(lines))) if span else set()
        return Found(span, len(wanted - there), len(wanted))
    first, last = anchor.lines or (1, len(lines))
    marks = enumerate(map(fingerprint, lines), 1)
    matches = [(number, mark) for number, mark in marks if mark in wanted]
    # Lines may have been put in between.
    kept, span = _densest(matches, width=2 * (last - first) + 10, near=first)
    return Found(span, len(wanted) - kept, len(wanted))


def _densest(matches: list[tuple[int, str]], width: int, near: int) -> tuple[int, Span | None]:
    """Return the most fingerprints that any `width` lines have, and the shortest such span."""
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
    best = min(spans, default=None)
    return (-best[0], best[-1]) if best else (0, None)
