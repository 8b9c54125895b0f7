"""How rare a word is in all the sources together.

Each index scores by its own counts, and a word that fills a small source would count for little
there. A boost on each term makes the scores those that one index of all the notes would give.
"""

import math
from collections.abc import Sequence

from mdmem.index.store import Store
from mdmem.index.stores import Stores
from mdmem.index.text import Table


def _idf(having: int, total: int) -> float:
    return math.log(1 + (max(total - having, 0) + 0.5) / (having + 0.5))


class Rarity:
    """The counts of one table, `notes` or `passages`."""

    def __init__(self, stores: Stores, table: str) -> None:
        self._stores = stores
        self._table = table
        self._counts: dict[tuple[str, str], dict[Store, int]] = {}

    def table_of(self, store: Store) -> Table:
        return store.text.notes if self._table == "notes" else store.text.passages

    def _having(self, field: str, term: str) -> dict[Store, int]:
        if (field, term) not in self._counts:
            counts = {each: self.table_of(each).frequency(term, field) for each in self._stores}
            self._counts[field, term] = counts
        return self._counts[field, term]

    def _size(self, store: Store) -> int:
        return store.cached(("size", self._table), self.table_of(store).size)

    def frequency(self, term: str) -> int:
        return sum(self._having("text", term).values())

    def boost(self, store: Store, field: str, terms: Sequence[str]) -> float:
        """Return the factor for a term or a phrase in one source. It is 0 if nothing can match."""
        if len(self._stores) == 1:
            return 1.0
        counts = [self._having(field, term) for term in terms]
        if not all(each[store] for each in counts):
            return 0.0
        size, total = self._size(store), sum(map(self._size, self._stores))
        overall = sum(_idf(sum(each.values()), total) for each in counts)
        return overall / sum(_idf(each[store], size) for each in counts)
