"""What the index keeps of one note."""

import hashlib
import json
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from mdmem.base.patterns import fold
from mdmem.index.analysis import analyse
from mdmem.index.catalog import embedded_text
from mdmem.index.languages import detect_language
from mdmem.notes.dates import timestamp
from mdmem.notes.document import Document
from mdmem.notes.marks import marks_of, to_stored
from mdmem.notes.names import without_suffix
from mdmem.notes.note import tokens_in
from mdmem.notes.passages import split_passages
from mdmem.notes.yaml_values import as_text

LONGEST_FACET = 500
# A term that no query has, so that a phrase cannot run from the title into the text.
BETWEEN_PARTS = "|"


_as_json = lru_cache(maxsize=16)(json.dumps)


class Record(NamedTuple):
    """Plain values, which pass cheaply between processes. Rows follow the catalog's columns."""

    row: tuple[object, ...]
    facets: list[tuple[str, str]]
    passages: list[tuple[int, int, str, str, str]]
    links: list[tuple[str, str, str | None, bool, int]]
    language: str
    name_terms: str
    terms: str
    passage_terms: list[str]


def make_record(note: Document, modified: float) -> Record:
    language = detect_language(note.body)
    spelled = note.name if fold(note.name) != fold(note.title) else ""
    names = analyse(" ".join((note.title, *note.aliases, spelled, *note.tags)), language).both
    passages, passage_terms, main, extra = [], [], [], []
    contexts: dict[str, str] = {}
    for line, headings, text in split_passages(note):
        context = " > ".join(dict.fromkeys((note.title, *(text for _, text in headings or ()))))
        digest = hashlib.blake2b(embedded_text(context, text).encode(), digest_size=8).digest()
        passages.append(
            (int.from_bytes(digest, signed=True), line, _as_json(headings), context, text)
        )
        if context not in contexts:
            contexts[context] = analyse(context, language).both
        terms = analyse(text, language)
        passage_terms.append(f"{contexts[context]} {terms.both}")
        main.append(terms.main)
        extra.append(terms.extra)
    passage_terms[0] += f" {names}"  # So that an alias or a tag, too, has a passage to match.
    dates = (date and timestamp(date) for date in (note.created, note.updated))
    row = (
        *(note.path, note.id, note.title, note.types[0], _as_json(note.tags), *dates),
        *(timestamp(modified), note.private, language, tokens_in(note.raw)),
        to_stored(marks_of(note)),
    )
    facets = {(kind, fold(value)) for kind, value in _facets(note) if len(value) <= LONGEST_FACET}
    headings_again = " ".join(h.text for h in note.structure.headings if h.text != note.title)
    parts = (names, " ".join(main), " ".join(extra), analyse(headings_again, language).main)
    every = f" {BETWEEN_PARTS} ".join(parts)
    return Record(
        row, sorted(facets), passages, list(_links(note)), language, names, every, passage_terms
    )


def _links(note: Document) -> Iterator[tuple[str, str, str | None, bool, int]]:
    line, counted = 1, 0
    for link in note.links:
        line, counted = line + note.text.count("\n", counted, link.start), link.start
        yield link.kind, link.target, link.after_bar and link.after_bar.target, link.is_path, line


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
    for link in note.links:
        for each in filter(None, (link, link.after_bar)):
            # Every name that the target may go by, so that backlinks can be looked up.
            yield "link", without_suffix(each.target.rpartition("/")[2])
            yield from [("link", each.target)] if not each.is_path else ()
    yield from (("defines", symbol) for symbol in note.structure.defines)
    yield from (("mentions", symbol) for symbol in note.structure.mentions)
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
