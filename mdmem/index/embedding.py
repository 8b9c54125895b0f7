"""Embedding the passages that have no vector yet, newest first."""

import json
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from mdmem.files.locks import locked
from mdmem.index.catalog import EACH
from mdmem.index.embedder import Embedder
from mdmem.index.record import embedded_text
from mdmem.index.store import Store

if TYPE_CHECKING:
    from mdmem.index.index import Index

STEP = 128
CORES = os.cpu_count() or 1
# For work that nobody asked for. It leaves a core for searches, and each one costs memory.
SPARING_CORES = 2 if CORES > 2 else 1
NEWEST = 2**62
# Vectors of old versions make an undo or a restored folder free, so a good many are kept.
SPARE_VECTORS = 20_000
_PENDING = """FROM passages p WHERE id > ?2
    AND NOT EXISTS (SELECT 1 FROM vectors WHERE model = ?1 AND hash = p.hash)"""


class Withheld(NamedTuple):
    """What a model is not given: some notes, and the secrets in the others."""

    notes: frozenset[int] = frozenset()
    redact: Callable[[str], str] | None = None


class Embedding:
    """One model's work on any of a vault's indexes."""

    def __init__(self, embedder: Embedder, from_remote: Callable[[Store], Withheld]) -> None:
        self.embedder = embedder
        self.model = embedder.name
        self._from_remote = from_remote

    def withheld(self, store: Store) -> Withheld:
        return self._from_remote(store) if self.embedder.is_remote else Withheld()

    def _watermark(self, store: Store) -> tuple[str, object]:
        """Return the model's key in `store.embedded`.

        It changes whenever any process drops vectors, which voids what was remembered.
        """
        return self.model, store.catalog.load_state("dropped")

    def count_pending(self, store: Store) -> int:
        """Count the passages that wait for a vector.

        Where they begin is remembered, so that after an edit only the newest passages are read.
        """
        first = "coalesce(min(id) - 1, (SELECT max(id) FROM passages), 0)"
        count = "count(*) FILTER (WHERE note NOT IN (SELECT value FROM json_each(?3)))"
        key, withheld = self._watermark(store), json.dumps(list(self.withheld(store).notes))
        ((pending, store.embedded[key]),) = store.catalog.rows(
            f"SELECT {count}, {first} {_PENDING}", self.model, store.embedded.get(key, 0), withheld
        )
        return int(pending)

    def _newest_pending(self, store: Store, below: int) -> tuple[list[int], dict[int, str]]:
        """Return some passages' ids, and their texts by their hashes."""
        notes, redact = self.withheld(store)
        sql = f"""SELECT id, hash, note, context, text {_PENDING} AND id < ?3 AND note NOT IN {EACH}
            ORDER BY id DESC LIMIT {STEP}"""
        start = store.embedded.get(self._watermark(store), 0)
        rows = store.catalog.rows(sql, self.model, start, below, json.dumps(list(notes)))
        texts = {
            key: _redacted(store, note, context, text, redact)
            if redact
            else embedded_text(context, text)
            for _, key, note, context, text in rows
        }
        return [row[0] for row in rows], texts

    def step(self, index: "Index", cores: int, below: int = NEWEST) -> list[int]:
        """Embed some passages with a loaded model, and return their ids. Searches go on."""
        with locked(index.folder / "embedding.lock"):
            ids, texts = index.use(lambda store: self._newest_pending(store, below))
            if texts:
                vectors = self.embedder.passages(list(texts.values()), cores)
                new = {key: each.tobytes() for key, each in zip(texts, vectors, strict=True)}
                index.use(lambda store: self._save(store, new))
        return ids

    def _save(self, store: Store, vectors: dict[int, bytes]) -> None:
        self.drop_other_lengths(store, len(next(iter(vectors.values()))))
        with store.catalog.transaction():
            sql = "INSERT OR IGNORE INTO vectors (model, hash, vector) VALUES (?, ?, ?)"
            store.catalog.db.executemany(sql, [(self.model, *each) for each in vectors.items()])

    def drop_other_lengths(self, store: Store, length: int) -> None:
        """Start again if a server or a folder now has another model under the same name."""
        sql = "SELECT length(vector) FROM vectors WHERE model = ? LIMIT 1"
        if store.catalog.column(sql, self.model) not in ([], [length]):
            _drop(store, "model = ?", self.model)

    def finish(
        self, index: "Index", progress: Callable[[int, int], None], cores: int = CORES
    ) -> int:
        """Embed all pending passages, fetching the model if it is needed, and return how many."""
        total = index.use(self.count_pending)
        if total:
            self.embedder.load(download=True)
            done = 0
            progress(done, total)
            below = NEWEST
            version = None
            while (ids := self.step(index, cores, below)) or below != NEWEST:
                done = min(done + len(ids), total)
                progress(done, total)
                # Looking from the top takes long in a large vault, and only an edit calls for it.
                previous = version
                version = index.use(lambda store: store.version)
                below = ids[-1] if ids and version == previous else NEWEST
            progress(total, total)
            index.use(self._drop_spare)
        return total

    def _drop_spare(self, store: Store) -> None:
        if store.catalog.count("vectors") > 2 * store.catalog.count("passages") + SPARE_VECTORS:
            _drop(store, "model != ? OR hash NOT IN (SELECT hash FROM passages)", self.model)


def _redacted(
    store: Store, note: int, context: str, text: str, redact: Callable[[str], str]
) -> str:
    """Redact a passage as a part of its note, since a key or a private block can span several."""

    def harmless_lines() -> set[str]:
        parts = store.catalog.column("SELECT text FROM passages WHERE note = ? ORDER BY id", note)
        return set(redact("\n".join(parts)).split("\n"))

    harmless = store.cached(("harmless lines", note), harmless_lines)
    lines = [line for line in redact(text).split("\n") if line in harmless]
    kept = "\n".join(lines)
    # The headings above it may lie inside the same private block.
    return embedded_text(redact(context) if kept == text else "…", kept)


def _drop(store: Store, condition: str, model: str) -> None:
    store.catalog.rows(f"DELETE FROM vectors WHERE {condition}", model)
    store.catalog.save_state("dropped", os.urandom(4))
