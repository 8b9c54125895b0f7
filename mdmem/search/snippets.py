"""The part of a note that answers a query: all of a short one, and of a long one whole blocks."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from mdmem.config.choices import BOOKKEEPING_KEYS
from mdmem.index.analysis import WORD
from mdmem.index.catalog import StoredPassage
from mdmem.search.blocks import CODE, HEADING, ROW, Block, blocks_of, joined

Weigh = Callable[[str], float]
"""Says how much of the query a text has."""
# Code that the text leads up to is often the answer, so it may take this many times the room.
CODE_OVERRUN = 2
LEAD_IN = 80
FEW_ROWS, ROOM_FOR_ROWS = 15, 300
_SENTENCE_END = re.compile(r"[.!?]\s|[。！？\n]")


class Snippet(NamedTuple):
    line: int
    """The line that matched best."""
    text: str


def snippet_of(
    passages: Sequence[StoredPassage], best: int, title: str, weigh: Weigh, room: int
) -> Snippet | None:
    """Choose about `room` characters around the passage `best`. None if that has no substance."""
    blocks = [b for b in blocks_of(passages) if not b.is_noise and not _is_title(b, title)]
    inside = [at for at, block in enumerate(blocks) if best in block.passages]
    if not inside or all(block.kind == HEADING and not weigh(block.text) for block in blocks):
        return None
    seed = max(inside, key=lambda at: weigh(blocks[at].text)) if inside[1:] else inside[0]
    line = blocks[seed].line + _best_line(blocks[seed].text, weigh)
    line = min(line, blocks[seed].last)
    rows = sum(block.kind == ROW for block in blocks)
    if sum(len(block.text) + 1 for block in blocks) <= room and rows <= FEW_ROWS:
        return Snippet(line, joined(blocks))
    if blocks[seed].kind == ROW and weigh(blocks[seed].text):
        room = min(room, max(ROOM_FOR_ROWS, len(blocks[seed].text)))
    most = room * CODE_OVERRUN if blocks[seed].kind == CODE else room
    if len(blocks[seed].text) > most:
        return Snippet(line, joined([_cut(blocks[seed], weigh, room)]))
    return Snippet(line, joined(_grown(blocks, seed, inside[0], room)))


def _is_title(block: Block, title: str) -> bool:
    return block.kind == HEADING and block.text.lstrip("#").strip().replace("`", "") == title


def _best_line(text: str, weigh: Weigh) -> int:
    weights = list(map(weigh, text.split("\n"))) if "\n" in text else [0.0]
    return weights.index(max(weights))


def _grown(blocks: list[Block], seed: int, top: int, room: int) -> list[Block]:
    """Take what follows the seed, then the rest of its passage, then more on either side."""
    first = last = seed
    left = room - len(blocks[seed].text)

    def fits(at: int, overrun: int = 0) -> bool:
        nonlocal left
        if not 0 <= at < len(blocks) or len(blocks[at].text) > left + overrun:
            return False
        left -= len(blocks[at].text) + 1
        return True

    follows = blocks[seed + 1] if seed + 1 < len(blocks) else None
    if follows and (follows.kind == CODE or blocks[seed].kind == HEADING):
        if fits(seed + 1, room * (CODE_OVERRUN - 1)):
            last += 1
        elif blocks[seed].kind == HEADING or blocks[seed].text.endswith(":"):
            return [blocks[seed], _cut(follows, lambda text: 0, room)]
    while first > top and fits(first - 1):
        first -= 1
    while fits(last + 1):
        last += 1
    while blocks[first].kind != HEADING and fits(first - 1):
        first -= 1
    while last > seed and blocks[last].kind == HEADING:
        last -= 1
    return blocks[first : last + 1]


def _cut(block: Block, weigh: Weigh, room: int) -> Block:
    """Shorten a block around its best line or sentence. Code keeps its fences and whole lines."""
    text = block.text
    if block.kind == CODE and text.count("\n") > 1:
        opening, *lines, closing = text.split("\n")
        start = end = max(_best_line("\n".join(lines), weigh) - 2, 0)
        while end < len(lines) and (room := room - len(lines[end]) - 1) > 0:
            end += 1
        if end > start:
            kept = ["…"] * (start > 0) + lines[start:end] + ["…"] * (end < len(lines))
            return replace(block, text="\n".join([opening, *kept, closing]))
        room = LEAD_IN * 3
    starts = [0, *(found.end() for found in _SENTENCE_END.finditer(text))]
    sentences = zip(starts, [*starts[1:], len(text)], strict=True)
    start, end = max(sentences, key=lambda span: (weigh(text[slice(*span)]), -span[0]))
    if end - start > room:
        words = WORD.finditer(text, start, end)
        found = next((word.start() for word in words if weigh(word[0])), start)
        start = max(text.find(" ", found - LEAD_IN, found) + 1, found - LEAD_IN, start)
    # Near the end of the block there is room for the sentences before.
    start = next((each for each in starts if len(text) - room <= each < start), start)
    piece = text[start : start + room]
    if start + room < len(text):
        piece = piece[: max(piece.rfind(" "), room - 20)] + "…"
    return replace(block, text=("…" if start else "") + piece)


def properties_in(passage: StoredPassage) -> list[str]:
    """Return the properties of a passage of the frontmatter, each on one line."""
    entries = re.split(r"\n(?=[^\s-])", passage.text)
    shown = [e for e in entries if e.partition(":")[0].strip().lower() not in BOOKKEEPING_KEYS]
    return [" ".join(re.sub(r"\n\s*- ", " ", entry).split()) for entry in shown]
