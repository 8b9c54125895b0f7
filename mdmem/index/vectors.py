"""Passages' vectors in memory, and an exact scan over them."""

from collections.abc import Collection, Set

import numkong
import numpy as np
from numpy.typing import NDArray

from mdmem.index.catalog import Catalog
from mdmem.index.text import DamagedIndex

_Ids = NDArray[np.int64]
# Vectors are kept in blocks, so that adding one never copies them all.
BLOCK_ROWS = 8192


def _ids(values: Collection[int]) -> _Ids:
    return np.fromiter(values, np.int64, len(values))


def _lengths(vectors: NDArray[np.int8]) -> NDArray[np.float32]:
    squares = np.einsum("ij,ij->i", vectors, vectors, dtype=np.int32)
    lengths: NDArray[np.float32] = np.sqrt(np.maximum(squares, 1), dtype=np.float32)
    return lengths


class Similarities:
    """The cosine between a query and each passage that a search may return."""

    def __init__(self, passages: _Ids, notes: _Ids, cosines: NDArray[np.float32]) -> None:
        self.passages, self.notes, self.cosines = passages, notes, cosines

    @classmethod
    def joined(cls, parts: "list[Similarities]") -> "Similarities":
        """Join those of several sources, which are in the order of their ids."""
        if len(parts) == 1:
            return parts[0]
        columns = zip(*((each.passages, each.notes, each.cosines) for each in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.cosines)

    def _rows(self, at: NDArray[np.intp]) -> list[tuple[float, int, int]]:
        columns = (self.cosines[at].tolist(), self.notes[at].tolist(), self.passages[at].tolist())
        return list(zip(*columns, strict=True))

    def best(self, limit: int) -> list[tuple[float, int, int]]:
        """Return the cosine, note and passage of the closest passages, in no order."""
        if limit >= len(self):
            return self._rows(np.arange(len(self)))
        return self._rows(np.argpartition(self.cosines, -limit)[-limit:])

    def best_in(self, notes: Collection[int]) -> list[tuple[float, int, int]]:
        """Return the closest passage of each of these notes."""
        wanted = _ids(notes)
        starts = np.searchsorted(self.notes, wanted).tolist()
        ends = np.searchsorted(self.notes, wanted, "right").tolist()
        spans = zip(starts, ends, strict=True)
        return self._rows(_ids([a + int(self.cosines[a:b].argmax()) for a, b in spans if a < b]))

    def of(self, passages: Collection[int]) -> list[tuple[float, int, int]]:
        """Return the cosine, note and passage of those given passages that have a cosine."""
        wanted = _ids(passages)
        at = np.minimum(np.searchsorted(self.passages, wanted), len(self) - 1)
        return self._rows(at[self.passages[at] == wanted])


class Matrix:
    """One model's vectors. It follows the catalog by reading only the rows that are new."""

    def __init__(self, model: str) -> None:
        self.model = model
        self.notes: Collection[int] = ()
        self.last_vector = self.last_passage = 0
        self.blocks: list[NDArray[np.int8]] = []
        self.lengths = np.empty(0, np.float32)
        self.vector_hashes = _ids([])
        self.table = np.empty((3, 0), np.int64)  # Passages in order, their notes, their hashes.
        self.rows = _ids([])  # Each passage's row among the vectors, or -1.
        self._last_among: tuple[object, tuple[_Ids, _Ids, _Ids]] | None = None

    def pending(self, ignored: Collection[int] = ()) -> int:
        """Count the passages that have no vector, but for those of the `ignored` notes."""
        notes = self.table[1, self.rows < 0]
        return len(notes) - int(np.isin(notes, _ids(ignored)).sum() if len(notes) else 0)

    def coverage(self, ignored: Collection[int]) -> float:
        """Return the share of passages that have a vector. The `ignored` notes need none."""
        embedded = int(np.count_nonzero(self.rows >= 0))
        return embedded / max(embedded + self.pending(ignored), 1)

    def follow(self, catalog: Catalog, notes: Collection[int]) -> None:
        """Catch up with the catalog, as far as `notes`.

        They are the catalog's notes at one moment: another process may be adding more.
        """
        searched = len(self.vector_hashes)
        self._load_vectors(catalog)
        if notes is not self.notes:
            sql = "SELECT id, note, hash FROM passages WHERE id > ? AND +note <= ? ORDER BY id"
            rows = catalog.rows(sql, self.last_passage, max(notes, default=0))
            new = np.array(rows, np.int64).reshape(-1, 3)
            if len(new):
                self.last_passage = int(new[-1, 0])
            alive = np.isin(self.table[1], _ids(notes))
            self.table = np.ascontiguousarray(
                np.hstack([self.table.compress(alive, axis=1), new.T])
            )
            self.rows = np.concatenate([self.rows[alive], np.full(len(new), -1)])
            self.notes = notes
            self._last_among = None
            searched = 0
        if searched < len(self.vector_hashes) and self.pending():
            self._last_among = None
            self._find_vectors(np.arange(searched, len(self.vector_hashes)))

    def _find_vectors(self, among: _Ids) -> None:
        missing = np.flatnonzero(self.rows < 0)
        wanted = self.table[2, missing]
        if len(wanted) < len(among):  # After an edit, this spares sorting them all.
            among = among[np.isin(self.vector_hashes[among], wanted)]
        if len(among):
            among = among[np.argsort(self.vector_hashes[among])]
            hashes = self.vector_hashes[among]
            at = np.minimum(np.searchsorted(hashes, wanted), len(among) - 1)
            self.rows[missing] = np.where(hashes[at] == wanted, among[at], -1)

    def _load_vectors(self, catalog: Catalog) -> None:
        sql = "SELECT id, hash, vector FROM vectors WHERE id > ? AND +model = ? ORDER BY id LIMIT ?"
        while rows := catalog.rows(sql, self.last_vector, self.model, BLOCK_ROWS):
            width = self.blocks[0].shape[1] if self.blocks else len(rows[0][2])
            if any(len(row[2]) != width for row in rows):
                raise DamagedIndex("a vector has the wrong length")
            block = np.frombuffer(b"".join(row[2] for row in rows), np.int8).reshape(-1, width)
            self.lengths = np.concatenate([self.lengths, _lengths(block)])
            if self.blocks and len(self.blocks[-1]) < BLOCK_ROWS:
                block = np.concatenate([self.blocks.pop(), block])
            self.blocks.append(block)
            self.vector_hashes = np.concatenate([self.vector_hashes, _ids([r[1] for r in rows])])
            self.last_vector = rows[-1][0]

    def _at(self, rows: _Ids) -> NDArray[np.int8]:
        starts = np.cumsum([0, *map(len, self.blocks)])
        blocks = np.searchsorted(starts, rows, "right") - 1
        places = zip(blocks.tolist(), (rows - starts[blocks]).tolist(), strict=True)
        return np.array([self.blocks[block][row] for block, row in places], np.int8)

    def of(self, passages: Collection[int]) -> dict[int, NDArray[np.int8]]:
        """Return the vector of each of these passages that has one."""
        if not len(self.rows):
            return {}
        wanted = _ids(passages)
        at = np.minimum(np.searchsorted(self.table[0], wanted), len(self.rows) - 1)
        has_one = (self.table[0, at] == wanted) & (self.rows[at] >= 0)
        return dict(zip(wanted[has_one].tolist(), self._at(self.rows[at[has_one]]), strict=True))

    def centre_of(self, note: int) -> NDArray[np.int8] | None:
        """Return the mean of a note's passage vectors, or None if it has none."""
        rows = self.rows[(self.table[1] == note) & (self.rows >= 0)]
        if not len(rows):
            return None
        centre: NDArray[np.int8] = self._at(rows).mean(0, keepdims=True).round().astype(np.int8)
        return centre

    def _among(self, only: Set[int] | None, without: Set[int]) -> tuple[_Ids, _Ids, _Ids]:
        """Return the passages that may be found, their notes and their rows.

        One search after another mostly leaves out the same notes.
        """
        if not self._last_among or self._last_among[0] != (only, without):
            keep = self.rows >= 0
            if only is not None:
                keep &= np.isin(self.table[1], _ids(only))
            if without:
                keep &= ~np.isin(self.table[1], _ids(without))
            at = slice(None) if keep.all() else keep  # A slice copies nothing.
            self._last_among = (
                (only, without),
                (self.table[0][at], self.table[1][at], self.rows[at]),
            )
        return self._last_among[1]

    def similarities(
        self, query: NDArray[np.int8], only: Set[int] | None, without: Set[int]
    ) -> Similarities:
        # With the lengths known, a dot product is three times as fast as numkong's cosine.
        products = [
            np.asarray(numkong.cdist(query, block, metric="dot", out_dtype="float32")).ravel()
            for block in self.blocks
        ]
        cosines = np.concatenate([*products, np.empty(0, np.float32)])
        cosines /= self.lengths * _lengths(query)
        passages, notes, rows = self._among(only, without)
        return Similarities(passages, notes, cosines.take(rows))
