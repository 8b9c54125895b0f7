"""One version of the index, without the notes that are hidden from the caller."""

import glob
import json
import posixpath
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from mdmem.access.lifecycle import Lifecycle
from mdmem.access.visibility import derived_notes, sources_of
from mdmem.config.settings import Settings
from mdmem.config.sources import REPO_DOCS
from mdmem.files.patterns import matcher
from mdmem.index.store import Store
from mdmem.index.stores import Stores
from mdmem.notes.metadata import NO_METADATA, Metadata
from mdmem.projects.projects import GLOBAL_FOLDER, Project
from mdmem.projects.scope import Scope
from mdmem.projects.staleness import is_about_here, stale_files
from mdmem.results.listing import Entry
from mdmem.results.projects import StaleFile
from mdmem.search.exclusions import excluded_ids
from mdmem.search.filters import Filters, Selection, select, split_commas
from mdmem.search.graphs import Graphs

T = TypeVar("T")


class Snapshot:
    """Notes are known by ids, which hold only for this snapshot. Change nothing that it returns."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        root: Path,
        scope: Scope,
        hidden: frozenset[int],
        unapproved: frozenset[int] = frozenset(),
    ) -> None:
        self.scope = scope
        self.source = store.source
        self.unapproved = unapproved
        """A team's directives whose text the user has not approved."""
        self._store = store
        self._root = root
        self._stores = Stores([store])
        self._settings = settings
        self._forbidden = hidden
        """What the caller may not see."""
        # Only a search knows attachments. To everything else they are no notes.
        attachments = store.attachments()
        self._hidden = (
            store.cached(("with attachments", hidden), lambda: hidden | attachments)
            if attachments
            else hidden
        )

    def _visible(self, values: dict[int, T]) -> Mapping[int, T]:
        if not self._hidden:
            return values

        def without_hidden() -> tuple[object, dict[int, T]]:
            visible = values.copy()
            for key in self._hidden:
                visible.pop(key, None)
            return values, visible  # Keeping `values` keeps its id from being used again.

        return self._store.cached(("visible", id(values), self._hidden), without_hidden)[1]

    def cached(self, key: object, compute: Callable[[], T]) -> T:
        """Return `compute()`, which is remembered for those who see the same notes."""
        return self._store.cached((key, self._hidden), compute)

    def paths(self) -> Mapping[int, str]:
        return self._visible(self._store.paths())

    def entries(self) -> Mapping[int, Entry]:
        return self._visible(self._store.entries())

    def entries_of(self, notes: Iterable[int]) -> dict[int, Entry]:
        """Return the entries of a few notes, without reading those of all."""
        return self._store.catalog.entries(key for key in notes if key not in self._hidden)

    def written(self) -> Mapping[int, str]:
        """Return when each note says that it was last written."""
        return self._visible(self._store.written())

    def metadata(self) -> Mapping[int, Metadata]:
        """Return the metadata of the notes that have any."""
        return self._visible(self._store.metadata())

    def metadata_of(self, note: int) -> Metadata:
        return NO_METADATA if note in self._hidden else self._store.metadata_of(note)

    def id_of(self, path: str) -> int | None:
        key = self._store.catalog.key_of(path)
        return None if key in self._hidden else key

    def renamed(self, path: str) -> str:
        """Return where git has seen a note of this source go, or else `path`."""
        now = self._store.catalog.renamed(path)
        return now if self.id_of(now) else path

    def having(self, kind: str, value: str) -> set[int]:
        """Return the notes with a facet, such as a `title`, or `=key` for a frontmatter key."""
        return self._store.catalog.having(kind, value) - self._hidden

    def of_type(self, *names: str) -> set[int]:
        return {key for name in names for key in self.having("type", name)}

    def rules(self) -> set[int]:
        """Return the directives that are in force. Every other note is data."""
        directives = self.of_type("directive") - self.unapproved
        if self.source.is_team:
            return directives
        return {key for key in directives if not self.metadata_of(key).proposed}

    def facets(self, *kinds: str) -> list[tuple[str, int]]:
        """Return each value that a note has for these kinds of facet, with that note."""
        sql = "SELECT value, note FROM facets WHERE kind IN (SELECT value FROM json_each(?))"
        rows = self._store.catalog.rows(sql, json.dumps(kinds))
        return [(value, note) for value, note in rows if note not in self._hidden]

    def in_order(self, order: str) -> Iterator[int]:
        """Yield the notes by `path`, or newest first by `created` or `updated`."""
        columns = {
            "path": "path",
            "created": "created DESC, id DESC",
            "updated": "updated DESC, id DESC",
        }
        sql = f"SELECT id FROM dated ORDER BY {columns[order]}"
        ordered = self._store.dated(sql, lambda: self._store.catalog.column(sql))
        return (key for key in ordered if key not in self._hidden)

    def projects(self) -> list[Project]:
        """Return the projects whose own notes the caller can see."""
        every = self.scope.projects.all
        return [each for each in every if all(map(self.id_of, each.notes))]

    def members(self, project: Project | None) -> Set[int]:
        members = self.scope.projects.members.get(project, set()) if project else set()
        return members - self._hidden if self._hidden else members

    def of_this_project(self) -> Set[int]:
        return self.members(self.scope.project)

    def project_of(self, note: int) -> frozenset[str] | None:
        """Return the repositories of a note's project, or None for a global note."""
        project = self.scope.projects.owner(self._store.paths()[note])
        return frozenset(project.repos) if project else None

    def is_about_here(self, note: int) -> bool:
        """Say whether the files that a note names are those of the caller's repository."""
        return is_about_here(self.scope, self._store.paths()[note], self.metadata_of(note))

    def stale(self, note: int, metadata: Metadata | None = None) -> list[StaleFile]:
        """Return a note's code that has been rewritten. `metadata` may be newer than the index."""
        path = self._store.paths().get(note)
        if path is None or self.source == REPO_DOCS:
            return []
        return stale_files(self.scope, path, metadata or self.metadata_of(note))

    def derived_from(self, sessions: Set[int]) -> dict[int, set[int]]:
        """Return the notes that mdmem made from these sessions alone, each with its sessions."""
        store, found = self._store, {}
        for key in derived_notes(store):
            sources = sources_of(store, store.paths()[key], store.metadata_of(key))
            if key not in self._hidden and sources and sources <= sessions:
                found[key] = sources
        return found

    @cached_property
    def lifecycle(self) -> Lifecycle:
        return Lifecycle(self._store, self.scope, self._hidden, self.unapproved)

    def select(self, filters: Filters, *, attachments: bool = False) -> Selection:
        """Return the current notes in the caller's scope that pass the filters."""
        selection = select(self._store, filters, self._left_out(filters, attachments=attachments))
        return selection._replace(slots=self._slots(filters), attachments=attachments)

    def _left_out(self, filters: Filters, *, attachments: bool) -> frozenset[int]:
        left_out = self.lifecycle.left_out(inactive=bool(filters.get("inactive")))
        return left_out - self._attachments_in_scope() if attachments else left_out

    def _attachments_in_scope(self) -> frozenset[int]:
        scope = self.scope
        found = self._store.attachments() - self._forbidden
        if found and not scope.everywhere:
            members = scope.projects.members.items()
            return found.difference(*(keys for each, keys in members if not scope.shows(each)))
        return found

    def attachments(self) -> list[str]:
        """Return the paths of the attachments that the caller can see, in this source."""
        return [self._store.paths()[key] for key in self._store.attachments() - self._forbidden]

    def excluded(self) -> frozenset[int]:
        """Return the notes that `search.exclude`, or Obsidian's settings, keep out of searches."""
        return excluded_ids(self._store, self._root, self._settings.search_exclude)

    def _search(
        self, select: Callable[["Snapshot"], Selection], work: Callable[[Stores, Selection], T]
    ) -> T:
        """Run a step of `VaultView.search` on what `select` picks, less the hidden notes."""
        selection = select(self)
        hidden = self._forbidden if selection.attachments else self._hidden
        if not hidden <= selection.without:
            selection = selection._replace(without=selection.without | hidden)
        return work(self._stores, selection)

    def _slots(self, filters: Filters) -> frozenset[int] | None:
        names = [name.lower().removesuffix(":") for name in split_commas(filters.get("source"))]
        if not names:
            return None
        sources = (store.source for store in self._stores)
        return frozenset(each.slot for each in sources if any(map(each.goes_by, names)))

    def graph(self, moved: Mapping[int, str] | None = None) -> Graphs:
        """Return the links between notes; with `moved`, as they would be at those paths."""
        return Graphs(self._stores, self._hidden, moved)

    def related(
        self, note: int, without: Collection[int], limit: int
    ) -> list[tuple[int, list[str]]]:
        """Return the notes most like one, each with what the two share."""
        from mdmem.search.related import related_notes

        model = self._settings.search_model
        return related_notes(self._stores, note, model, self._hidden.union(without), limit)

    def cosines(self, notes: Sequence[int]) -> dict[tuple[int, int], float]:
        """Return how alike in meaning each two of these notes are, if both are embedded."""
        from mdmem.search.related import pair_cosines

        visible = [key for key in notes if key not in self._hidden]
        return pair_cosines(self._stores, visible, self._settings.search_model)

    def injectable(self) -> frozenset[int]:
        """Return what briefings and recall draw on: this project's folder, and `agents.inject`."""
        store, settings = self._store, self._settings
        if self.source == REPO_DOCS:
            return self.cached("every doc", lambda: frozenset(self.paths())) - self.excluded()
        given = (settings.agents_inject, settings.notes_root)

        def find() -> frozenset[int]:
            # Years of imported chats are as personal as a diary.
            chats = store.catalog.having("type", "conversation")
            unpinned_chats = {key for key in chats if not store.metadata_of(key).pinned}
            listed = store.by_path("injectable", inject_matcher(settings), given)
            return frozenset(listed) - unpinned_chats - self._hidden

        listed = store.cached(("injectable notes", given, self._hidden), find)
        found = listed.union(self.members(self.scope.project)) if self.scope.project else listed
        # A directive is no search result, and is followed wherever it lies.
        return found - (excluded - self.rules()) if (excluded := self.excluded()) else found


def inject_matcher(settings: Settings) -> Callable[[str], bool]:
    own = "/" + posixpath.join(glob.escape(settings.notes_root), GLOBAL_FOLDER)
    return matcher(tuple(own if each == GLOBAL_FOLDER else each for each in settings.agents_inject))
