"""The index's files on disk, and replacing them when they are damaged.

They live in a generation folder that `current` names. A rebuild makes a new generation, so a
process that still has the old one open notices and follows.
"""

import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from mdmem.base.home import private_folder, write_state
from mdmem.index.catalog import CATALOG, VECTORS, Catalog, Entry
from mdmem.index.text import TABLES, DamagedIndex, TextIndex, TextWriter
from mdmem.notes.marks import UNMARKED, Marks, from_stored

if TYPE_CHECKING:
    from mdmem.index.vectors import Matrix

T = TypeVar("T")
_PARTS = (CATALOG, VECTORS, *(f"{table}/meta.json" for table in TABLES))


def current_generation(home: Path) -> Path | None:
    # Every use of the index asks, so the checks go without pathlib.
    with suppress(OSError, ValueError), open(f"{home}/current", "rb", buffering=0) as current:
        name = current.read().decode("ascii")
        if all(os.path.getsize(f"{home}/{name}/{part}") for part in _PARTS):
            return home / name
    return None


class Store:
    """One open generation."""

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        self.folder = folder
        self.text = TextIndex(folder, create=create)
        self.catalog = Catalog(folder, create=create)
        self.version = -1
        self.derived: dict[object, Any] = {}
        self._entries: dict[int, Entry] = {}
        self._matrix: Matrix | None = None

    @property
    def marker(self) -> Path:
        """It exists while Tantivy and SQLite may disagree: during a write, or after a crash."""
        return self.folder / "writing"

    def follow(self) -> None:
        """See what other processes have written."""
        if (version := self.catalog.version) != self.version:
            self.text.reload()
            self.derived.clear()
            self.version = version

    def matrix(self, model: str) -> "Matrix":
        from mdmem.index.vectors import Matrix

        if self._matrix is None or self._matrix.model != model:
            self._matrix = Matrix(model)
        self._matrix.follow(self.catalog)
        return self._matrix

    def cached(self, key: object, compute: Callable[[], T]) -> T:
        """`compute()`, remembered until a note changes."""
        if key not in self.derived:
            self.derived[key] = compute()
        value: T = self.derived[key]
        return value

    def paths(self) -> dict[int, str]:
        return self.cached("paths", lambda: dict(self.catalog.rows("SELECT id, path FROM notes")))

    def marks(self) -> dict[int, Marks]:
        """Only of the notes that have any."""
        sql = "SELECT id, marks FROM notes WHERE marks IS NOT NULL"
        return self.cached("marks", lambda: {k: from_stored(m) for k, m in self.catalog.rows(sql)})

    def marks_of(self, note: int) -> Marks:
        return self.marks().get(note, UNMARKED)

    def entries(self) -> dict[int, Entry]:
        def current() -> dict[int, Entry]:
            # A changed note gets a new id, so only a commit's date can outdate an entry.
            held, dates = self._entries, self.catalog.rows("SELECT id, created FROM dated")
            kept = {k: held[k] for k, created in dates if k in held and held[k].created == created}
            self._entries = kept | self.catalog.entries(k for k, _ in dates if k not in kept)
            return self._entries

        return self.dated("entries", current)

    def written(self) -> dict[int, str]:
        """When each note says it was last written. A file's time differs between machines."""
        return self.dated(
            "written", lambda: dict(self.catalog.rows("SELECT id, written FROM dated"))
        )

    def dated(self, key: str, compute: Callable[[], T]) -> T:
        """Like `cached`, for what depends on dates: a commit can date an unchanged note."""
        if self.derived.get((key, "as of")) != (head := self.catalog.recall("head")):
            self.derived.pop(key, None)
            self.derived[key, "as of"] = head
        return self.cached(key, compute)

    @contextmanager
    def writing(self) -> Iterator[TextWriter]:
        self.marker.touch()
        with self.catalog.transaction(), self.text.writing() as writer:
            yield writer
            self.catalog.remember("version", self.catalog.version + 1)
        self.marker.unlink()
        self.follow()

    def verify(self) -> None:
        """Under the index lock, check that the parts agree."""
        self.follow()
        if self.marker.exists() or self.text.notes.searcher.num_docs != self.catalog.count("notes"):
            raise DamagedIndex("the catalog and the keyword index disagree")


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
