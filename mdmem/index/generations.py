"""The index's files on disk, and replacing them when they are damaged.

They live in a generation folder that `current` names. A rebuild makes a new generation, so a
process that still has the old one open notices and follows.
"""

import os
import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

from mdmem.base.home import private_folder, write_state
from mdmem.index.catalog import CATALOG, VECTORS
from mdmem.index.store import Store
from mdmem.index.text import TABLES

_PARTS = (CATALOG, VECTORS, *(f"{table}/meta.json" for table in TABLES))


def current_generation(home: Path) -> Path | None:
    # Every use of the index asks, so the checks go without pathlib.
    with suppress(OSError, ValueError), open(f"{home}/current", "rb", buffering=0) as current:
        name = current.read().decode("ascii")
        if all(os.path.getsize(f"{home}/{name}/{part}") for part in _PARTS):
            return home / name
    return None


def new_generation(home: Path) -> Store:
    """Under the index lock, start afresh. Vectors that can still be read are carried over."""
    older = [entry for entry in private_folder(home).iterdir() if entry.is_dir()]
    store = Store(private_folder(home / os.urandom(6).hex()), create=True)
    # Those of other schema versions too, so that an upgrade embeds nothing again.
    for folder in {file.parent for file in home.parent.glob(f"index-*/*/{VECTORS}")} - {
        store.folder
    }:
        with suppress(sqlite3.DatabaseError):
            store.catalog.rows("ATTACH ? AS old", (folder / VECTORS).as_uri() + "?mode=rw")
            try:
                store.catalog.rows(
                    "INSERT OR IGNORE INTO v.vectors (model, hash, vector)"
                    " SELECT model, hash, vector FROM old.vectors"
                )
            finally:
                store.catalog.rows("DETACH old")
    write_state(home / "current", store.folder.name.encode())
    for folder in older:
        shutil.rmtree(folder, ignore_errors=True)
    return store
