"""What the index keeps of one note."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from mdmem.base.patterns import fold
from mdmem.index.analysis import analyse
from mdmem.index.languages import detect_language
from mdmem.notes.document import Document
from mdmem.notes.names import without_suffix
from mdmem.notes.passages import split_passages
from mdmem.notes.yaml_values import as_text

LONGEST_FACET = 500


class PassageRecord(NamedTuple):
    line: int
    headings: tuple[str, ...]
    context: str
    """The title and headings, which go before the text when it is embedded."""
    text: str
    hash: int
    terms: str


@dataclass(frozen=True)
class Record:
    note: Document
    language: str
    name_terms: str
    terms: str
    passages: list[PassageRecord]
    facets: set[tuple[str, str]]


def embedded_text(context: str, text: str) -> str:
    return f"{context}\n{text}"


def make_record(note: Document) -> Record:
    language = detect_language(note.body)
    spelled = note.name if fold(note.name) != fold(note.title) else ""
    names = analyse(" ".join((note.title, *note.aliases, spelled)), language)
    labels = analyse(" ".join(note.tags), language)
    passages, main, extra = [], [], []
    for line, headings, text in split_passages(note):
        context = " > ".join(dict.fromkeys((note.title, *headings)))
        digest = hashlib.blake2b(embedded_text(context, text).encode(), digest_size=8).digest()
        terms = analyse(text, language)
        main.append(terms.main)
        extra.append(terms.extra)
        indexed = f"{analyse(context, language).both} {terms.both}"
        key = int.from_bytes(digest, signed=True)
        passages.append(PassageRecord(line, headings, context, text, key, indexed))
    every = " ".join((names.both, labels.both, *main, *extra))
    facets = {(kind, fold(value)) for kind, value in _facets(note) if len(value) <= LONGEST_FACET}
    return Record(note, language, f"{names.both} {labels.both}", every, passages, facets)


def _facets(note: Document) -> Iterator[tuple[str, str]]:
    """What refs and filters look up. A key of the header has `=` before it."""
    yield "path", without_suffix(note.path)
    yield "name", note.name
    yield "title", note.title
    if note.id:
        yield "id", note.id
    yield from (("alias", alias) for alias in note.aliases)
    yield from (("type", name) for name in note.types)
    for tag in note.tags:
        parts = tag.split("/")[:8]
        yield from (("tag", "/".join(parts[:depth])) for depth in range(1, len(parts)))
        yield "tag", tag
    for key, value in note.header.values.items():
        yield from _values("=" + fold(key), value)


def _values(kind: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _values(f"{kind}.{fold(key)}", item)
    elif isinstance(value, list):
        for item in value:
            yield from _values(kind, item)
    else:
        text = as_text(value)
        yield kind, text
        if text.startswith("[[") and text.endswith("]]"):
            yield kind, text[2:-2]
