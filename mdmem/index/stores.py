"""The open indexes of the sources that one query reads. A note's id tells which has it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from mdmem.config.sources import Source, slot_of
from mdmem.index.catalog import StoredPassage
from mdmem.index.store import Store
from mdmem.results.listing import Entry


def with_prefix(entry: Entry, source: Source) -> Entry:
    return replace(entry, path=source.prefix + entry.path) if source.slot else entry


class Stores:
    """The paths that it returns have their sources' prefixes."""

    def __init__(self, stores: Iterable[Store]) -> None:
        self._by_slot = {s.source.slot: s for s in sorted(stores, key=lambda s: s.source.slot)}

    def __iter__(self) -> Iterator[Store]:
        """Yield them in the order of their ids."""
        return iter(self._by_slot.values())

    def __len__(self) -> int:
        return len(self._by_slot)

    def of(self, key: int) -> Store:
        return self._by_slot[slot_of(key)]

    def split(self, keys: Iterable[int]) -> Iterator[tuple[Store, list[int]]]:
        by_slot: dict[int, list[int]] = defaultdict(list)
        for key in keys:
            by_slot[slot_of(key)].append(key)
        return ((self._by_slot[s], some) for s, some in by_slot.items() if s in self._by_slot)

    def path(self, note: int) -> str:
        store = self.of(note)
        return store.source.prefix + store.paths()[note]

    def entries(self, notes: Iterable[int]) -> dict[int, Entry]:
        return {
            key: with_prefix(entry, store.source)
            for store, keys in self.split(notes)
            for key, entry in store.catalog.entries(keys).items()
        }

    def passage(self, note: int, passage: int | None) -> StoredPassage | None:
        return self.of(note).catalog.passage(note, passage)
