"""Embedding the passages that have no vector yet, newest first."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from mdmem.files.locks import locked
from mdmem.index.catalog import Catalog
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


def _watermark(store: Store, model: str) -> tuple[str, object]:
    """Return the model's key in `store.embedded`.

    It changes whenever any process drops vectors, which voids what was remembered.
    """
    return model, store.catalog.load_state("dropped")


def count_pending(store: Store, model: str) -> int:
    """Count the passages that have no vector.

    Where they begin is remembered, so that after an edit only the newest passages are read.
    """
    sql = f"SELECT count(*), coalesce(min(id) - 1, (SELECT max(id) FROM passages), 0) {_PENDING}"
    key = _watermark(store, model)
    ((count, store.embedded[key]),) = store.catalog.rows(sql, model, store.embedded.get(key, 0))
    return int(count)


def _newest_pending(store: Store, model: str, below: int) -> list[tuple[int, int, str, str]]:
    sql = f"SELECT id, hash, context, text {_PENDING} AND id < ?3 ORDER BY id DESC LIMIT {STEP}"
    return store.catalog.rows(sql, model, store.embedded.get(_watermark(store, model), 0), below)


def embed_step(index: "Index", embedder: Embedder, cores: int, below: int = NEWEST) -> list[int]:
    """Embed some passages with a loaded model, and return their ids. Searches go on meanwhile."""
    model = embedder.name
    with locked(index.folder / "embedding.lock"):
        rows = index.use(lambda store: _newest_pending(store, model, below))
        texts = {key: embedded_text(context, text) for _, key, context, text in rows}
        if texts:
            vectors = embedder.passages(list(texts.values()), cores)
            new = [(model, k, v.tobytes()) for k, v in zip(texts, vectors, strict=True)]
            index.use(lambda store: _save(store.catalog, new))
    return [row[0] for row in rows]


def _save(catalog: Catalog, rows: list[tuple[str, int, bytes]]) -> None:
    with catalog.transaction():
        sql = "INSERT OR IGNORE INTO vectors (model, hash, vector) VALUES (?, ?, ?)"
        catalog.db.executemany(sql, rows)


def embed_pending(
    index: "Index", embedder: Embedder, progress: Callable[[int, int], None], cores: int = CORES
) -> int:
    """Embed all pending passages, fetching the model if it is needed, and return how many."""
    total = index.use(lambda store: count_pending(store, embedder.name))
    if total:
        embedder.load(download=True)
        done = 0
        progress(done, total)
        below = NEWEST
        version = None
        while (ids := embed_step(index, embedder, cores, below)) or below != NEWEST:
            done = min(done + len(ids), total)
            progress(done, total)
            # Looking from the top takes long in a large vault, and only an edit calls for it.
            previous = version
            version = index.use(lambda store: store.version)
            below = ids[-1] if ids and version == previous else NEWEST
        progress(total, total)
        index.use(lambda store: _drop_spare(store, embedder.name))
    return total


def _drop_spare(store: Store, model: str) -> None:
    catalog = store.catalog
    if catalog.count("vectors") > 2 * catalog.count("passages") + SPARE_VECTORS:
        sql = "DELETE FROM vectors WHERE model != ? OR hash NOT IN (SELECT hash FROM passages)"
        catalog.rows(sql, model)
        catalog.save_state("dropped", os.urandom(4))
