"""Turning a file into its record."""

import gc
import hashlib
import json
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from mdmem.base.patterns import fold
from mdmem.index.analysis import analyse
from mdmem.index.languages import detect_language
from mdmem.index.record import Limits, Reading, Record, embedded_text
from mdmem.index.scan import FileState, Seen, is_racy, stamp_of
from mdmem.notes.dates import timestamp
from mdmem.notes.document import Document, parse_note
from mdmem.notes.marks import marks_of, to_stored
from mdmem.notes.names import without_suffix
from mdmem.notes.note import tokens_in
from mdmem.notes.passages import split_passages
from mdmem.notes.yaml_values import as_text

LONGEST_FACET = 500
# A term that no query has, so that a phrase cannot run from the title into the text.
BETWEEN_PARTS = "|"


_as_json = lru_cache(maxsize=16)(json.dumps)


def read_chunk(root: str, chunk: list[Seen], limits: Limits) -> list[Reading | None]:
    return [_read_file(root, seen, limits) for seen in chunk]


def _read_file(root: str, seen: Seen, limits: Limits) -> Reading | None:
    """None if the file has gone."""
    problem = seen.problem
    if seen.size > limits.note:
        problem = f"it is over the limit of {limits.note:,} bytes (limits.note)"
    if not problem:
        try:
            with open(os.path.join(root, seen.path), "rb") as stream:
                status = os.fstat(stream.fileno())
                racy = is_racy(status.st_mtime)
                raw = stream.read(min(status.st_size, limits.note))
        except FileNotFoundError:
            return None
        except OSError as error:
            problem = error.strerror
        else:
            note = parse_note(seen.path, raw, limits.frontmatter)
            state = FileState(stamp_of(status), note.hash, racy)
            return Reading(state, make_record(note, status.st_mtime), note.problem)
    return Reading(FileState(seen.stamp, None, False), None, problem)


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


if __name__ == "__main__":
    # A child of `readers`. It makes millions of small objects and no cycles, for one batch.
    gc.disable()
    with suppress(EOFError):
        while True:
            pickle.dump(read_chunk(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()
    os._exit(0)  # The parent waits, and freeing those objects one by one takes a while.
