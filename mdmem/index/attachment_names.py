"""Which notes name which attachments, now and before.

An attachment has no header that could make it private, so it is hidden with the notes that name it.
"""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Set
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from mdmem.files.patterns import fold
from mdmem.files.state import read_json, write_json
from mdmem.index.catalog import EACH
from mdmem.index.scan import ignored_notes
from mdmem.index.store import Store
from mdmem.notes.copies import covering
from mdmem.notes.names import DOCUMENT_SUFFIX

if TYPE_CHECKING:
    from mdmem.index.index import Index

Earlier = dict[str, dict[str, bool]]
"""For an attachment's hash, the hidden notes that have named it, and whether each was private."""


def _names_in(text: str, lengths: Set[int]) -> Iterator[str]:
    """Yield whatever could be a document's name. One may have spaces, so its start is unknown."""
    text = f" {fold(unquote(text))}"
    for suffix in re.finditer(DOCUMENT_SUFFIX, text):
        starts = (suffix.end() - length for length in lengths)
        yield from (
            text[at : suffix.end()] for at in starts if at > 0 and not text[at - 1].isalnum()
        )


def naming(store: Store) -> dict[int, set[int]]:
    """Return, for each attachment, the notes that have its name in a link or anywhere else."""

    def find() -> dict[int, set[int]]:
        by_name = defaultdict(list)
        for key in store.attachments():
            by_name[fold(posixpath.basename(store.paths()[key]))].append(key)
        notes = {name: store.catalog.having("link", name) for name in by_name}
        lengths = set(map(len, by_name))
        sql = f"SELECT note, text FROM passages WHERE note IN {EACH} AND text LIKE '%.%'"
        candidates = [
            k for k in store.catalog.having("has", "document") if k not in store.attachments()
        ]
        for note, text in store.catalog.rows(sql, json.dumps(candidates)):
            for name in notes.keys() & _names_in(text, lengths):
                notes[name].add(note)
        return {key: notes[name] for name, keys in by_name.items() for key in keys}

    return store.cached("naming", find) if store.attachments() else {}


def named_by_ignored(root: Path, paths: Set[str]) -> set[str]:
    """Return the attachments that a note outside the index names. This reads the disk."""
    names = {path: fold(posixpath.basename(path)) for path in paths}
    lengths = set(map(len, names.values()))
    found: set[str] = set()
    for file in filter(Path.is_file, ignored_notes(root)):
        try:
            found.update(_names_in(file.read_text("utf-8", "replace"), lengths))
        except OSError:
            return set(paths)  # What cannot be read may name any.
    return {path for path, name in names.items() if name in found}


def hashes(store: Store) -> dict[int, str]:
    def find() -> dict[int, str]:
        sql = f"SELECT id, hash FROM notes JOIN files USING (path) WHERE id IN {EACH}"
        return dict(store.catalog.rows(sql, json.dumps(list(store.attachments()))))

    return store.cached("hashes", find)


def _file(store: Store) -> Path:
    """It lies beside the index, and outlasts it."""
    return store.folder.parent.parent / "hidden-attachments.json"


def earlier(store: Store) -> Earlier:
    return read_json(_file(store))


def remember_naming(index: "Index", store: Store) -> None:
    """Record hidden notes' attachments, which stay hidden when a note goes or a name changes."""

    def remember() -> None:
        private, paths = store.column("private"), store.paths()
        is_covered = covering(patterns)
        known = earlier(store)
        found = {digest: dict(notes) for digest, notes in known.items()}
        for key, notes in naming(store).items():
            for note in (each for each in notes if each in private or is_covered(paths[each])):
                found.setdefault(hashes(store)[key], {})[paths[note]] = note in private
        if found != known:
            write_json(_file(store), found)

    patterns = (*index.settings.agents_hide, *index.settings.sync_local)
    if store.attachments():
        store.cached(("remembered", patterns), remember)
