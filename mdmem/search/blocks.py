"""Cutting passages into the pieces that a snippet shows whole or not at all."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mdmem.index.catalog import StoredPassage

PROSE, CODE, ROW, HEADING = "prose", "code", "row", "heading"
_FENCE = re.compile(r"[ \t>]*(?:[-*] )?(`{3,}(?!.*`)|~{3,})")
_RULE_OF_TABLE = re.compile(r"(?=.*\|)[ \t|:]*-[ \t|:-]*")
_STARTS_BLOCK = re.compile(r"\s*(?:[-*+] |\d+[.)] |#{1,6} )")
_HEADING = re.compile(r"#{1,6} ")
# Images, and links with no words of their own.
_BARE_LINK = re.compile(
    r"(?:!\[[^\[\]]*+|\[[^\[\]]{0,30}+)\]\([^()]*+\)|!\[\[[^\[\]]*+\]\]|<?https?://\S++"
)
_AROUND_LINKS = re.compile(
    r"(?>(?:[-*_=>.,:\s]|(?i:source|via|see|h/t)(?=:? *\0)|\0)*)|\[[^\]]+\]: \S.*"
)
# Comments, the ids of blocks, and what Logseq keeps for itself.
_BOOKKEEPING = re.compile(
    r"(?s:<!--.*?-->|%%.*?%%)|(?<=\S) \^[\w-]++$"
    r"|^[ \t]*+(?:- )?(?:id|collapsed|created-at|updated-at):: .*\n?"
    r"|^[ \t]*+(?::LOGBOOK:|CLOCK: \[|:END:).*\n?",
    re.M,
)


@dataclass(slots=True)
class Block:
    line: int
    last: int
    kind: str
    text: str
    passages: set[int]
    head: str = ""
    """For a row, the head of its table."""

    @property
    def is_noise(self) -> bool:
        if self.kind != PROSE:
            return False
        rest = _BARE_LINK.sub("\0", _BOOKKEEPING.sub("", self.text))
        return bool(_AROUND_LINKS.fullmatch(rest))

    @property
    def shown(self) -> str:
        return _BOOKKEEPING.sub("", self.text).rstrip() if self.kind == PROSE else self.text


def _lines(passages: Sequence[StoredPassage]) -> Iterator[tuple[int, str, int]]:
    for passage in passages:
        for number, text in enumerate(passage.text.split("\n"), passage.line):
            yield number, text, passage.id


def blocks_of(passages: Sequence[StoredPassage]) -> list[Block]:
    """Return the paragraphs, list items, headings, rows and blocks of code of a run of passages."""
    blocks: list[Block] = []
    first = passages[0]
    fence = head = ""
    if opened := _FENCE.match(first.opening or ""):
        fence = opened[1]
        blocks.append(Block(first.line, first.line - 1, CODE, first.opening or "", set()))
    else:
        head = first.opening or ""
    for number, text, passage in _lines(passages):
        last = blocks[-1] if blocks else None
        goes_on = last is not None and number <= last.last + 1
        if fence and last:
            _extend(last, number, text, passage)
            fence = "" if text.strip(" \t>").startswith(fence) else fence
        elif not text.strip():
            head = ""
        elif opened := _FENCE.match(text):
            fence = opened[1]
            blocks.append(Block(number, number, CODE, text, {passage}))
        elif (
            last and goes_on and "|" in text and "|" in last.text and _RULE_OF_TABLE.fullmatch(text)
        ):
            head = f"{blocks.pop().text}\n{text}"
        elif head and "|" in text:
            blocks.append(Block(number, number, ROW, text, {passage}, head))
        elif last and goes_on and last.kind == PROSE and _continues(last, text, passage):
            _extend(last, number, text, passage)
        else:
            head = ""
            blocks.append(
                Block(number, number, HEADING if _HEADING.match(text) else PROSE, text, {passage})
            )
    if fence:
        blocks[-1].text += f"\n…\n{fence}"
    return blocks


def _continues(block: Block, text: str, passage: int) -> bool:
    """A long paragraph stays in its passages' pieces, so that a part of it can be shown."""
    return passage in block.passages and not _STARTS_BLOCK.match(text)


def _extend(block: Block, number: int, text: str, passage: int) -> None:
    block.text += ("\n" * (number - block.last) or " ") + text
    block.last = number
    block.passages.add(passage)


def joined(blocks: Sequence[Block]) -> str:
    """Return the blocks as they stand in the note, with its head before a table's rows."""
    text = ""
    before = None
    for block in blocks:
        starts_table = block.head and not (before and before.head == block.head)
        if before:
            text += "\n\n" if starts_table else "\n" * min(block.line - before.last, 2) or " "
        text += f"{block.head}\n{block.text}" if starts_table else block.shown
        before = block
    return text
