"""Cutting a note into the passages that are ranked, embedded and quoted."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from semantic_text_splitter import MarkdownSplitter

from mdmem.config.choices import FINGERPRINT_KEYS
from mdmem.notes.document import ALIAS_KEYS, CREATED_KEYS, TAG_KEYS, UPDATED_KEYS, Document
from mdmem.notes.markdown import Heading, Span

_SPLITTER = MarkdownSplitter((300, 600))
# The splitter's time grows with the square of an unbroken stretch: a 5 MB line takes minutes.
WINDOW = 16_000
# These keys are indexed as fields, or say nothing that anyone would search for.
_NOT_PROSE = frozenset(
    ("id", "title", "type", "agent", "private", "proposed", "pinned", "importance")
    + ("repo", "repos", "forget_after", "accepted", "supersedes", *FINGERPRINT_KEYS)
    + (TAG_KEYS + ALIAS_KEYS + CREATED_KEYS + UPDATED_KEYS)
)
LEAST_ENCODED = 200
_BASE64 = re.compile(r"[A-Za-z0-9+/=]{60,}")
_OPENING = re.compile(r" *(?:`{3,}|~{3,}).{0,40}|.{0,500}\|.{0,500}\n[ |:-]{3,500}")
_DRAWING = re.compile(r"(?m)^(?:%%\s+)?#+ Drawing\s*$")
_NO_LABEL = re.compile(r"(?m)^==⚠.*|^#+ (?:Excalidraw Data|Text Elements).*| \^\w{8}\b|^%%")

# In a person's note these may well be prose.
_NOT_PROSE_FROM_AGENTS = _NOT_PROSE | {"session", "scope", "auto", "machine"}


class Passage(NamedTuple):
    line: int
    headings: tuple[tuple[int, str], ...] | None
    """The level and text of each heading above it. None for a passage of the frontmatter."""
    text: str
    opening: str | None = None
    """If it starts inside a block of code or a table: that one's fence, or its head."""


def split_passages(note: Document) -> list[Passage]:
    """Split a note into at least one passage, so that a note with only a title is found too."""
    passages = list(_of_header(note))
    body = note.body
    upcoming = note.structure.headings[::-1]
    trail: list[Heading] = []
    line = note.body_line
    counted = 0
    blocks = sorted((*note.structure.code, *note.structure.tables), reverse=True)
    for start, text in _chunks(_without_drawing(note)):
        if _is_encoded(text):
            continue
        while blocks and blocks[-1].end <= start:
            blocks.pop()
        opening = _opening(body, blocks[-1], start) if blocks else None
        while upcoming and upcoming[-1].start <= start:
            heading = upcoming.pop()
            trail = [*(above for above in trail if above.level < heading.level), heading]
        line += body.count("\n", counted, start)
        counted = start
        passages.append(
            Passage(line, tuple(h[:2] for h in trail), text.replace("\r\n", "\n"), opening)
        )
    return passages or [Passage(1, (), "")]


def _opening(body: str, block: Span, start: int) -> str | None:
    found = _OPENING.match(body, block.start, block.end) if block.start < start else None
    return found[0].replace("\r", "") if found and found.end() <= start else None


def _without_drawing(note: Document) -> str:
    """Return the body, but of an Excalidraw drawing only its labels. Lines stay where they are."""
    if not note.key("excalidraw-plugin"):
        return note.body
    labels = _DRAWING.split(note.body, 1)[0]
    return _NO_LABEL.sub(lambda found: " " * len(found[0]), labels)


def _is_encoded(text: str) -> bool:
    """Say whether a chunk is a piece of base64, as of a pasted image."""
    is_unbroken = len(text) > LEAST_ENCODED and text.count(" ") * 100 < len(text)
    return is_unbroken and sum(map(len, _BASE64.findall(text))) > 0.8 * len(text)


def _of_header(note: Document) -> Iterator[Passage]:
    header = note.header
    skipped = _NOT_PROSE_FROM_AGENTS if note.key("agent") else _NOT_PROSE
    text = "".join(
        source.replace("\r\n", "\n")
        if key and key.lower() not in skipped and _has_words(header.values.get(key, source))
        else "\n" * source.count("\n")
        for key, source in header.entries()
    )
    line = header.first_line
    counted = 0
    for start, chunk in _chunks(text):
        line += text.count("\n", counted, start)
        counted = start
        yield Passage(line, None, chunk)


def _has_words(value: object) -> bool:
    return bool(value) and not isinstance(value, bool)


def _chunks(text: str) -> Iterator[tuple[int, str]]:
    start = 0
    while start < len(text):
        end = start + WINDOW
        if end < len(text):
            breaks = (
                text.rfind(mark, start + WINDOW // 2, end) for mark in ("\n#", "\n\n", "\n", " ")
            )
            end = next((at + 1 for at in breaks if at > 0), end)
        for offset, chunk in _SPLITTER.chunk_indices(text[start:end]):
            yield start + offset, chunk
        start = end
