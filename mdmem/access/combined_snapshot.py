"""The snapshots of several sources as one. Its paths have their sources' prefixes."""

# ruff: noqa: SLF001 (It is made of other snapshots.)

import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, TypeVar

from mdmem.access.lifecycle import Lifecycle, may_replace
from mdmem.access.snapshot import Snapshot
from mdmem.config.sources import REPO_DOCS, slot_of, split_source
from mdmem.index.stores import Stores, with_prefix
from mdmem.notes.metadata import NO_METADATA, Metadata
from mdmem.results.listing import Entry
from mdmem.results.projects import StaleFile
from mdmem.search.filters import Filters, Selection, select

T = TypeVar("T")
MOST_CACHED_COMBINATIONS = 8


class CombinedSnapshot(Snapshot):
    """`scope`, `projects` and `members` are those of the user's own vault, which comes first."""

    def __init__(self, parts: Sequence[Snapshot]) -> None:
        own = parts[0]
        self._parts = {part.source.slot: part for part in parts}
        state = tuple(
            (
                p._store.folder,
                p._store.version,
                p._store.catalog.redated,
                p._forbidden,
                p.unapproved,
            )
            for p in parts
        )
        caches: dict[object, dict[object, Any]] = own._store.cached("combinations", dict)
        self._cache = caches[state] = caches.pop(state, {})
        if len(caches) > MOST_CACHED_COMBINATIONS:
            del caches[next(iter(caches))]
        forbidden = self.cached("forbidden", lambda: _union(part._forbidden for part in parts))
        unapproved = _union(part.unapproved for part in parts)
        super().__init__(own._store, own._settings, own._root, own.scope, forbidden, unapproved)
        self._hidden = self.cached("hidden", lambda: _union(part._hidden for part in parts))
        self._stores = Stores(part._store for part in parts)

    def cached(self, key: object, compute: Callable[[], T]) -> T:
        if key not in self._cache:
            self._cache[key] = compute()
        value: T = self._cache[key]
        return value

    def _part(self, note: int) -> Snapshot:
        return self._parts[slot_of(note)]

    def _merged(self, name: str, of: Callable[[Snapshot], Mapping[int, T]]) -> dict[int, T]:
        def merge() -> dict[int, T]:
            merged: dict[int, T] = {}
            for part in self._parts.values():
                merged.update(of(part))
            return merged

        return self.cached(name, merge)

    def paths(self) -> Mapping[int, str]:
        def prefixed(part: Snapshot) -> Mapping[int, str]:
            if not (prefix := part.source.prefix):
                return part.paths()
            return part.cached("prefixed", lambda: {k: prefix + p for k, p in part.paths().items()})

        return self._merged("paths", prefixed)

    def entries(self) -> Mapping[int, Entry]:
        def labelled(part: Snapshot) -> Mapping[int, Entry]:
            if not part.source.prefix:
                return part.entries()
            key = ("labelled", part._store.catalog.redated, part.unapproved)
            return part.cached(key, lambda: self.entries_of(part.paths()))

        return self._merged("entries", labelled)

    def entries_of(self, notes: Iterable[int]) -> dict[int, Entry]:
        found = {
            key: with_prefix(entry, store.source)
            for store, keys in self._stores.split(notes)
            for key, entry in self._parts[store.source.slot].entries_of(keys).items()
        }
        return found | {k: replace(found[k], unapproved=True) for k in self.unapproved & {*found}}

    def written(self) -> Mapping[int, str]:
        return self._merged("written", Snapshot.written)

    def metadata(self) -> Mapping[int, Metadata]:
        return self._merged("metadata", Snapshot.metadata)

    def metadata_of(self, note: int) -> Metadata:
        part = self._parts.get(slot_of(note))
        return part.metadata_of(note) if part else NO_METADATA

    def id_of(self, path: str) -> int | None:
        parts = (p for p in self._parts.values() if path.startswith(p.source.prefix))
        return next(
            filter(None, (p.id_of(path.removeprefix(p.source.prefix)) for p in parts)), None
        )

    def having(self, kind: str, value: str) -> set[int]:
        return set[int]().union(*(part.having(kind, value) for part in self._parts.values()))

    def rules(self) -> set[int]:
        return set[int]().union(*(part.rules() for part in self._parts.values()))

    def facets(self, *kinds: str) -> list[tuple[str, int]]:
        return [row for part in self._parts.values() for row in part.facets(*kinds)]

    def in_order(self, order: str) -> Iterator[int]:
        each = [part.in_order(order) for part in self._parts.values()]
        if order == "path":
            return chain(*each)
        entries = self.entries()
        return heapq.merge(*each, key=lambda key: getattr(entries[key], order), reverse=True)

    def of_this_project(self) -> Set[int]:
        return _union(part.of_this_project() for part in self._parts.values())

    def project_of(self, note: int) -> frozenset[str] | None:
        return self._part(note).project_of(note)

    def is_about_here(self, note: int) -> bool:
        return self._part(note).is_about_here(note)

    def stale(self, note: int, metadata: Metadata | None = None) -> list[StaleFile]:
        return self._part(note).stale(note, metadata)

    def excluded(self) -> frozenset[int]:
        return _union(part.excluded() for part in self._parts.values())

    def injectable(self) -> frozenset[int]:
        return _union(part.injectable() for part in self._parts.values())

    @cached_property
    def lifecycle(self) -> Lifecycle:
        return _CombinedLifecycle([part.lifecycle for part in self._parts.values()], self._across)

    def _across(self) -> Iterator[tuple[int, int]]:
        """Yield each old note with a new one from another source, for this user alone.

        A team's note can put only its own project's docs out of date, and never a personal note.
        """
        pairs = self.cached("across", lambda: list(self._named_across()))
        rules = self.rules() if pairs else set()
        for old, new in pairs:
            if slot_of(old) == REPO_DOCS.slot and new not in self._part(new).of_this_project():
                continue  # Another repository may have a doc of that name.
            if may_replace(old, new, rules, self.metadata_of):
                yield old, new

    def _named_across(self) -> Iterator[tuple[int, int]]:
        graph = self.graph()
        for part in self._parts.values():
            for key, ref, is_older in part.cached("across", partial(_refs_across, part)):
                other = graph.resolve(self._stores.path(key), ref)
                if not other or slot_of(other.note) == part.source.slot:
                    continue
                if not part.source.is_team or slot_of(other.note) == REPO_DOCS.slot:
                    yield (key, other.note) if is_older else (other.note, key)

    def _attachments_in_scope(self) -> frozenset[int]:
        return _union(part._attachments_in_scope() for part in self._parts.values())

    def select(self, filters: Filters, *, attachments: bool = False) -> Selection:
        left_out = self._left_out(filters, attachments=attachments)
        name, under = split_source(filters.get("under") or "")
        named = [part for part in self._parts.values() if part.source.prefix == f"{name}:"]
        if named:
            filters = {**filters, "under": under or "."}
        parts = [select(p._store, filters, left_out).only for p in named or self._parts.values()]
        only = None if None in parts else _union(filter(None, parts))
        return Selection(only, left_out, self._slots(filters), attachments)


def _union(sets: Iterable[Set[int]]) -> frozenset[int]:
    first, *others = [each for each in sets if each] or [frozenset[int]()]
    return frozenset(first).union(*others) if others else frozenset(first)


def _refs_across(part: Snapshot) -> list[tuple[int, str, bool]]:
    """Return each note with a ref that names a source, and whether the note is the older one."""
    found = []
    for key, metadata in part.metadata().items():
        if (metadata.supersedes or metadata.superseded_by) and not metadata.proposed:
            found += [(key, ref, False) for ref in metadata.supersedes if split_source(ref)[0]]
            if not part.source.is_team:
                found += [(key, r, True) for r in metadata.superseded_by if split_source(r)[0]]
    return found


class _CombinedLifecycle(Lifecycle):
    def __init__(
        self, parts: list[Lifecycle], across: Callable[[], Iterable[tuple[int, int]]]
    ) -> None:
        self._parts = parts
        self._across = across

    @cached_property
    def out_of_scope(self) -> frozenset[int]:
        return _union(part.out_of_scope for part in self._parts)

    @cached_property
    def successors(self) -> dict[int, list[int]]:
        found = {old: new for part in self._parts for old, new in part.successors.items()}
        for old, new in self._across():
            if new not in self.out_of_scope:
                found[old] = [*found.get(old, ()), new]
        return found

    @cached_property
    def expired(self) -> set[int]:
        return set(_union(part.expired for part in self._parts))

    @cached_property
    def ended(self) -> dict[int, str]:
        return {key: status for part in self._parts for key, status in part.ended.items()}

    @cached_property
    def closed_handoffs(self) -> set[int]:
        return set(_union(part.closed_handoffs for part in self._parts))
