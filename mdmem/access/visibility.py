"""Which notes are hidden from every agent, wherever it works."""

import posixpath
from collections import defaultdict
from collections.abc import Set
from itertools import starmap
from typing import NamedTuple

from mdmem.files.patterns import fold
from mdmem.index import attachment_names
from mdmem.index.store import Store
from mdmem.notes.copies import covering, original_of, possible_originals
from mdmem.notes.document import Document
from mdmem.notes.metadata import Metadata, metadata_of
from mdmem.notes.names import without_suffix
from mdmem.projects.projects import projects_in


class NoteFacts(NamedTuple):
    """What decides whether a note is hidden. It comes from a file, or from the index."""

    path: str
    private: bool
    metadata: Metadata

    @classmethod
    def of(cls, note: Document) -> "NoteFacts":
        return cls(note.path, note.private, metadata_of(note))


class Visibility:
    """The rule, over one version of the index. `hides` is its only statement."""

    def __init__(self, store: Store, patterns: tuple[str, ...], name: str = "hidden") -> None:
        """Rules with different patterns have different names, so that each stays cached."""
        self._name = name
        self._store = store
        self._patterns = patterns
        self.hides_path = covering(patterns)

    def hides(self, note: NoteFacts) -> bool:
        if self._hides_any_version(note):
            return True
        if note.metadata.derived_from is None:
            return False
        sources = [self._facts(key) for key in sources_of(self._store, note.path, note.metadata)]
        return not sources or any(map(self._hides_any_version, sources))

    def _hides_any_version(self, note: NoteFacts) -> bool:
        """A note and its conflict copies are versions of one thing, and are hidden together."""
        if note.private or self.hides_path(note.path):
            return True
        original = original_of(note.path)
        if original != note.path and self._store.catalog.key_of(original) is None:
            return True  # Its original, now gone, may have been private.
        private = self._private_versions()
        return any(
            private.get(fold(name), set()) - {note.path}
            for name in (original, *possible_originals(note.path))
        )

    def _private_versions(self) -> dict[str, set[str]]:
        """Return the paths of the private notes, under the folded path of each one's original."""

        def find() -> dict[str, set[str]]:
            paths = self._store.paths()
            found: dict[str, set[str]] = {}
            for key in self._store.column("private"):
                found.setdefault(fold(original_of(paths[key])), set()).add(paths[key])
            return found

        return self._store.cached("private versions", find)

    def _facts(self, key: int) -> NoteFacts:
        store = self._store
        return NoteFacts(store.paths()[key], key in store.column("private"), store.metadata_of(key))

    def dependants(self, note: Document, *, numbered: bool) -> set[int]:
        """Return the notes that this one can hide: its copies, and what was derived from it.

        A `numbered` copy is hidden while its original is, but not once that is gone.
        """
        store, name = self._store, fold(note.path)
        paths = store.paths()
        found = {
            key
            for key, originals in store.by_path("copies", possible_originals).items()
            if name in map(fold, originals if numbered else {original_of(paths[key])} & originals)
        }
        if note.has_type("session"):
            session = metadata_of(note).session
            for key in derived_notes(store):
                other = store.metadata_of(key)
                if fold(_source_name(other)) == fold(note.name) or session == (other.session or ""):
                    found.add(key)
        return found

    def hidden_ids(self) -> frozenset[int]:
        """Return the notes of the index that `hides` holds for."""
        return self._store.cached(("hidden", self._patterns), self._find_hidden)

    def _find_hidden(self) -> frozenset[int]:
        store = self._store
        by_path = store.by_path(f"matching {self._name}", self.hides_path, self._patterns)
        # No other note has anything that the rule looks at.
        copies = store.by_path("copies", possible_originals)
        candidates = {*store.column("private"), *derived_notes(store), *copies}
        for key in copies.keys() & store.column("private").keys():
            original = original_of(store.paths()[key])
            candidates |= store.catalog.having("path", without_suffix(original))
        hidden = {*by_path, *(key for key in candidates if self.hides(self._facts(key)))}
        return with_attachments(store, hidden | self._hidden_earlier(hidden))

    def _hidden_earlier(self, hidden: Set[int]) -> set[int]:
        """Return the attachments that a note has named, unless that note can now be seen."""
        store = self._store
        if not store.attachments():
            return set()
        earlier = attachment_names.earlier(store)

        def still_hides(path: str, was_private: bool) -> bool:
            note = store.catalog.key_of(path) or store.catalog.key_of(store.catalog.renamed(path))
            if note and not store.metadata_of(note).agent:
                return note in hidden
            return was_private or self.hides_path(path)

        return {
            key
            for key, digest in attachment_names.hashes(store).items()
            if any(starmap(still_hides, earlier.get(digest, {}).items()))
        }


def with_attachments(store: Store, notes: Set[int]) -> frozenset[int]:
    """Add the attachments that these notes name, and the copies of each hidden attachment."""
    found = set(notes)
    if not found or not store.attachments():
        return frozenset(found)

    def sources() -> dict[int, set[int]]:
        paths, hashes = store.paths(), attachment_names.hashes(store)
        by_path = {fold(paths[key]): key for key in hashes}
        twins = defaultdict(set)
        for key, digest in hashes.items():
            twins[digest].add(key)
        return {
            key: {*notes, *twins[hashes[key]]}
            | {by_path.get(fold(path), 0) for path in possible_originals(paths[key])}
            for key, notes in attachment_names.naming(store).items()
        }

    hiding = store.cached("what hides attachments", sources)
    # A canvas that is hidden so can name further ones.
    while more := {key for key, each in hiding.items() if not each.isdisjoint(found)} - found:
        found |= more
    return frozenset(found)


def derived_notes(store: Store) -> list[int]:
    """Return the notes that mdmem made from a session: handoffs, transcripts and summaries."""

    def find() -> list[int]:
        return [key for key, each in store.metadata().items() if each.derived_from is not None]

    return store.cached("derived", find)


def _source_name(metadata: Metadata) -> str:
    return without_suffix(posixpath.basename(metadata.derived_from or ""))


def sources_of(store: Store, path: str, metadata: Metadata) -> set[int]:
    """Return the session that a derived note was made from, wherever that has been moved."""
    owner = projects_in(store).owner
    name = _source_name(metadata)

    def find() -> set[int]:
        sessions = store.cached("sessions", lambda: store.catalog.having("type", "session"))
        same_id = store.catalog.having("=session", metadata.session or "") & sessions
        nearby = {key for key in same_id if owner(store.paths()[key]) == owner(path)}
        return nearby | (store.catalog.having("name", name) & sessions)

    return store.cached(("sources", name, metadata.session, owner(path)), find)
