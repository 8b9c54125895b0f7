"""Turning a file into its record."""

import gc
import hashlib
import json
import os
import pickle
import posixpath
import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from mdmem.config.sources import REPO_DOCS, Source
from mdmem.files.patterns import fold
from mdmem.index.analysis import analyse
from mdmem.index.languages import detect_language
from mdmem.index.record import ATTACHMENT, PassageRow, Reading, ReadOptions, Record, embedded_text
from mdmem.index.scan import FileState, Seen, is_racy, stamp_of
from mdmem.notes import repo_doc
from mdmem.notes.dates import timestamp
from mdmem.notes.document import Document, parse_note, unbracketed
from mdmem.notes.links import files_in_header
from mdmem.notes.markdown import Structure
from mdmem.notes.metadata import author_of, metadata_of, to_stored
from mdmem.notes.names import DOCUMENT_SUFFIX, is_document, without_suffix
from mdmem.notes.note import tokens_in
from mdmem.notes.passages import split_passages
from mdmem.notes.tasks import tasks_in
from mdmem.notes.yaml_values import as_text

LONGEST_FACET = 500
# A term that no query has, so that a phrase cannot run from the title into the text.
BETWEEN_PARTS = "|"


_DOCUMENT = re.compile(DOCUMENT_SUFFIX)
_as_json = lru_cache(maxsize=16)(json.dumps)


class _File(NamedTuple):
    state: FileState
    problem: str | None = None
    raw: bytes | None = None
    modified: float = 0.0


def read_chunk(root: str, chunk: list[Seen], options: ReadOptions) -> dict[str, Reading]:
    """Return the reading of each file by its path, without the files that have gone.

    Each step is taken for every note before the next, as that keeps its code and tables in the
    processor's cache. Note by note takes a quarter longer.
    """
    files = {seen.path: file for seen in chunk if (file := _read(root, seen, options))}
    limit, source = options.frontmatter_limit, options.source
    notes = [parse_note(p, f.raw, limit) for p, f in files.items() if f.raw is not None]
    if source == REPO_DOCS:
        notes = [note for note in notes if not repo_doc.is_generated(note)]
    structures = [note.structure for note in notes]
    languages = [detect_language(note.body) for note in notes]
    facets = [_distinct_facets(note, source) for note in notes]
    links = [list(_links(note)) for note in notes]
    rows = [
        _row(note, language, files[note.path].modified, options)
        for note, language in zip(notes, languages, strict=True)
    ]
    passages = [list(_passages(note, note.title)) for note in notes]
    terms = list(map(_terms, notes, structures, languages, passages))
    readings = {path: Reading(file.state, None, file.problem) for path, file in files.items()}
    for at, note in enumerate(notes):
        record = Record(rows[at], facets[at], passages[at], links[at], languages[at], *terms[at])
        state = files[note.path].state._replace(hash=note.hash)
        readings[note.path] = Reading(state, record, note.problem)
    return readings


def attachment_record(path: str, text: bytes, modified: float) -> Record:
    """Return the record of a document's text. No ref, link or rule can mean it."""
    note = parse_note(path, text)
    name, suffix = posixpath.splitext(posixpath.basename(path))
    language = detect_language(note.body)
    row = (path, None, name, ATTACHMENT, "[]", None, None, timestamp(modified), note.private)
    facets = {(ATTACHMENT, ""), ("type", ATTACHMENT), ("type", fold(suffix[1:]))}
    facets |= {
        (kind, fold(value))
        for kind, value in _facets(note)
        if kind in ("link", "has") and value != "task"
    }
    passages = list(_passages(note, name))
    terms = _terms(note, note.structure, language, passages)
    return Record(
        (*row, language, tokens_in(text), None, None), [*facets], passages, [], language, *terms
    )


def _read(root: str, seen: Seen, options: ReadOptions) -> _File | None:
    """An attachment is only listed here."""
    problem = seen.problem
    is_attachment = is_document(seen.path)
    limit = options.document_limit if is_attachment else options.note_limit
    if seen.size > limit:
        setting = "limits.document" if is_attachment else "limits.note"
        problem = f"it is over the limit of {limit:,} bytes ({setting})"
    if not problem and not is_attachment:
        try:
            with open(os.path.join(root, seen.path), "rb") as stream:
                status = os.fstat(stream.fileno())
                racy = is_racy(status.st_mtime)
                raw = stream.read(min(status.st_size, limit))
        except FileNotFoundError:
            return None
        except OSError as error:
            problem = error.strerror
        else:
            state = FileState(stamp_of(status), None, racy)
            return _File(state, None, raw, status.st_mtime)
    return _File(FileState(seen.stamp, None, False), problem)


def _types(note: Document, source: Source) -> tuple[str, ...]:
    return (repo_doc.type_of(note),) if source == REPO_DOCS else note.types


def _row(
    note: Document, language: str, modified: float, options: ReadOptions
) -> tuple[object, ...]:
    source, daily = options.source, options.daily
    created = note.created or (daily.day_of(note.path) if daily else None)
    dates = (timestamp(date) if date else None for date in (created, note.updated))
    return (
        *(note.path, note.id, note.title, _types(note, source)[0], _as_json(note.tags), *dates),
        *(timestamp(modified), note.private, language, tokens_in(note.raw)),
        to_stored(repo_doc.doc_metadata(note) if source == REPO_DOCS else metadata_of(note)),
        author_of(note) if source.is_team else None,
    )


def _passages(note: Document, title: str) -> Iterator[PassageRow]:
    for line, headings, text, opening in split_passages(note):
        context = " > ".join(dict.fromkeys((title, *(text for _, text in headings or ()))))
        digest = hashlib.blake2b(embedded_text(context, text).encode(), digest_size=8).digest()
        yield int.from_bytes(digest, signed=True), line, _as_json(headings), context, text, opening


def _terms(
    note: Document, structure: Structure, language: str, passages: list[PassageRow]
) -> tuple[str, str, list[str]]:
    """Return the terms of the note's names, of the whole note, and of each passage."""
    spelled = note.name if fold(note.name) != fold(note.title) else ""
    names = analyse(" ".join((note.title, *note.aliases, spelled, *note.tags)), language).both
    of_passages = []
    main = []
    extra = []
    contexts: dict[str, str] = {}
    for _, _, _, context, text, opening in passages:
        if context not in contexts:
            contexts[context] = analyse(context, language).both
        terms = analyse(text, language)
        # A row far down a table is still under the words of its head.
        head = analyse(opening, language).main if opening and "|" in opening else ""
        of_passages.append(f"{contexts[context]} {head} {terms.both}")
        main.append(terms.main)
        extra.append(terms.extra)
    of_passages[0] += f" {names}"  # So that an alias or a tag, too, has a passage to match.
    headings_again = " ".join(h.text for h in structure.headings if h.text != note.title)
    parts = (names, " ".join(main), " ".join(extra), analyse(headings_again, language).main)
    return names, f" {BETWEEN_PARTS} ".join(parts), of_passages


def _distinct_facets(note: Document, source: Source) -> list[tuple[str, str]]:
    facets = [*_facets(note), *(("type", name) for name in _types(note, source))]
    if source == REPO_DOCS:
        facets += [("names file", name) for name in repo_doc.doc_metadata(note).files]
    return sorted({(kind, fold(text)) for kind, text in facets if len(text) <= LONGEST_FACET})


def _links(note: Document) -> Iterator[tuple[str, str, str | None, bool, int, str]]:
    line = 1
    counted = 0
    for link in note.links:
        line += note.text.count("\n", counted, link.start)
        counted = link.start
        after_bar = link.after_bar.target if link.after_bar else None
        anchor = link.anchor or (link.after_bar.anchor if link.after_bar else "")
        yield link.kind, link.target, after_bar, link.is_path, line, anchor


def _facets(note: Document) -> Iterator[tuple[str, str]]:
    """Yield the facets that refs and filters look up. A key of the header has `=` before it."""
    yield "path", without_suffix(note.path)
    yield "name", note.name
    yield from (("title", title) for title in note.titles)
    if note.id:
        yield "id", note.id
    yield from (("alias", alias) for alias in note.aliases)
    for tag in note.tags:
        parts = tag.split("/")[:8]
        yield from (("tag", "/".join(parts[:depth])) for depth in range(1, len(parts)))
        yield "tag", tag
    for link in (*note.links, *files_in_header(note.header)):
        for each in filter(None, (link, link.after_bar)):
            # Every name that the target may go by, so that backlinks can be looked up.
            yield "link", without_suffix(each.target.rpartition("/")[2])
            if not each.is_path:
                yield "link", each.target
    if any(tasks_in(note)):
        yield "has", "task"
    if _DOCUMENT.search(note.text):
        yield "has", "document"
    if "template::" in note.text:
        yield "has", "template"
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
        if (inside := unbracketed(text)) != text:
            yield kind, inside


if __name__ == "__main__":
    # A child of `readers`. It makes millions of small objects and no cycles, for one batch.
    gc.disable()
    _root, _chunks, _options = pickle.load(sys.stdin.buffer)
    if _options.source == REPO_DOCS and sys.platform != "win32":
        os.nice(10)  # An agent is at work there, and its hooks come first.
    for _chunk in _chunks:
        sys.stdout.buffer.write(pickle.dumps(read_chunk(_root, _chunk, _options)))
        sys.stdout.buffer.flush()
    os._exit(0)  # The parent waits, and freeing those objects one by one takes a while.
