"""The index's files on disk, and replacing them when they are damaged.

They live in a generation folder that `current` names. A rebuild makes a new generation, so a
process that still has the old one open notices and follows.
"""

import os
import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

from mdmem.config.sources import Source
from mdmem.files.state import private_folder, write_state
from mdmem.index.catalog import CATALOG, VECTORS
from mdmem.index.store import Store
from mdmem.index.text import TABLES

_PARTS = (CATALOG, VECTORS, *(f"{table}/meta.json" for table in TABLES))


def current_generation(top: Path) -> Path | None:
    name = _current_name(top)
    return top / name if name else None


def is_current(top: Path, store: Store) -> bool:
    """Say whether an open index is still the one in use, and no writer has left it half done."""
    return _current_name(top) == store.folder.name and not os.access(store.marker, os.F_OK)


def _current_name(top: Path) -> str | None:
    # Every use of the index asks, so the checks go without pathlib.
    with suppress(OSError, ValueError), open(f"{top}/current", "rb", buffering=0) as current:
        name = current.read().decode("ascii")
        if all(os.path.getsize(f"{top}/{name}/{part}") for part in _PARTS):
            return name
    return None


def new_generation(top: Path, source: Source) -> Store:
    """Start an empty index, carrying over the vectors that can still be read.

    The caller holds the index lock.
    """
    older = [entry for entry in private_folder(top).iterdir() if entry.is_dir()]
    store = Store(private_folder(top / os.urandom(6).hex()), source, create=True)
    # Those of other schema versions and worktrees too, so that nothing is embedded again.
    with_vectors = {file.parent for file in top.parent.glob(f"index-*/*/{VECTORS}")}
    for folder in with_vectors - {store.folder}:
        with suppress(sqlite3.DatabaseError):
            store.catalog.rows("ATTACH ? AS old", (folder / VECTORS).as_uri() + "?mode=rw")
            try:
                store.catalog.rows(
                    "INSERT OR IGNORE INTO v.vectors (model, hash, vector)"
                    " SELECT model, hash, vector FROM old.vectors"
                )
            finally:
                store.catalog.rows("DETACH old")
    write_state(top / "current", store.folder.name.encode())
    for folder in older:
        shutil.rmtree(folder, ignore_errors=True)
    return store
