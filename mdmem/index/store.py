"""An open index, and what stays in memory so that a query need not read every note's row."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cached_property
from itertools import filterfalse, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from mdmem.config.sources import Source
from mdmem.index.catalog import Catalog
from mdmem.index.record import ATTACHMENT
from mdmem.index.text import DamagedIndex, TextIndex, TextWriter
from mdmem.notes.metadata import NO_METADATA, Metadata, from_stored
from mdmem.results.listing import Entry

if TYPE_CHECKING:
    from mdmem.index.vectors import Matrix

T = TypeVar("T")


class _Kept(NamedTuple):
    given: object
    version: int
    ids: dict[int, None]
    values: dict[int, Any]


class Store:
    """One generation of the index. What it returns is shared, and is never changed afterwards."""

    def __init__(self, folder: Path, source: Source, *, create: bool = False) -> None:
        self.folder = folder
        self.source = source
        self.text = TextIndex(folder, create=create)
        self.catalog = Catalog(folder, source, create=create)
        self.version = -1
        self.embedded: dict[object, int] = {}
        """For each model, a passage up to which all are known to have a vector."""
        self._cached: dict[object, Any] = {}
        self._kept: dict[str, _Kept] = {}
        self._matrix: Matrix | None = None
        self._dropped: object = None

    @cached_property
    def marker(self) -> Path:
        """Return the marker file, which exists while Tantivy and SQLite may disagree.

        That is the time between their commits.
        """
        return self.folder / "writing"

    def follow(self) -> None:
        """Pick up what other processes have written."""
        if (version := self.catalog.version) != self.version:
            self.text.reload()
            self._cached.clear()
            self.version = version

    def matrix(self, model: str) -> "Matrix":
        from mdmem.index.vectors import Matrix

        dropped = self.catalog.load_state("dropped")
        if self._matrix is None or (self._matrix.model, self._dropped) != (model, dropped):
            self._matrix, self._dropped = Matrix(model), dropped
        self._matrix.follow(self.catalog, self.ids())
        return self._matrix

    def cached(self, key: object, compute: Callable[[], T]) -> T:
        """Return `compute()`, which is remembered until a note changes."""
        if key not in self._cached:
            self._cached[key] = compute()
        value: T = self._cached[key]
        return value

    def dated(self, key: str, compute: Callable[[], T]) -> T:
        """Cache a value that depends on dates, since a commit can date an unchanged note."""
        return self.cached((key, self.catalog.redated), compute)

    def ids(self) -> dict[int, None]:
        """Return the id of every note, in order."""
        return self.cached("ids", lambda: dict.fromkeys(self.catalog.note_ids()))

    def _per_note(
        self, name: str, derive: Callable[[int], dict[int, T]], given: object = None
    ) -> dict[int, T]:
        """Return a value for each note, cached for as long as the note and `given` are unchanged.

        A changed note gets a new id, so `derive` is asked only for the notes above an id.
        """

        def current() -> dict[int, T]:
            ids = self.ids()
            kept = self._kept.get(name)
            if not kept or kept.given != given:
                kept = _Kept(given, -1, {}, {})
            new = derive(next(reversed(kept.ids), 0))
            values = kept.values | new
            gone = self.cached(("gone since", kept.version), lambda: kept.ids.keys() - ids.keys())
            # Another process may have added notes since the ids were read.
            for key in (*gone, *filterfalse(ids.__contains__, new)):
                values.pop(key, None)
            self._kept[name] = _Kept(given, self.version, ids, values)
            return values

        return self.cached((name, given), current)

    def column(self, name: str) -> dict[int, Any]:
        """Return a column of the table of notes, without the notes where it is null or false."""
        sql = f"SELECT id, {name} FROM notes WHERE id > ? AND {name} != 0 ORDER BY id"
        return self._per_note(name, lambda last: dict(self.catalog.rows(sql, last)))

    def paths(self) -> dict[int, str]:
        return self.column("path")

    def attachments(self) -> frozenset[int]:
        """Return the PDFs and other documents, which have rows and ids as notes do."""
        return self.cached("attachments", lambda: frozenset(self.catalog.having(ATTACHMENT, "")))

    def by_path(
        self, name: str, value_of: Callable[[str], T | None], given: object = None
    ) -> dict[int, T]:
        """Return `value_of(path)` for each note, without those for which it is None or false."""

        def derive(last: int) -> dict[int, T]:
            paths = self.paths()
            new = takewhile(last.__lt__, reversed(paths))
            return {key: value for key in new if (value := value_of(paths[key]))}

        return self._per_note(name, derive, given)

    def metadata(self) -> dict[int, Metadata]:
        """Return the metadata of the notes that have any."""
        sql = "SELECT id, metadata FROM notes WHERE id > ? AND metadata IS NOT NULL"
        return self._per_note(
            "metadata", lambda last: {k: from_stored(m) for k, m in self.catalog.rows(sql, last)}
        )

    def metadata_of(self, note: int) -> Metadata:
        return self.metadata().get(note, NO_METADATA)

    def entries(self) -> dict[int, Entry]:
        def derive(last: int) -> dict[int, Entry]:
            return self.catalog.entries(takewhile(last.__lt__, reversed(self.ids())))

        return self._per_note("entries", derive, self.catalog.redated)

    def written(self) -> dict[int, str]:
        """Return when each note says it was last written. File times differ between machines."""
        sql = "SELECT id, written FROM dated WHERE id > ?"
        return self._per_note(
            "written", lambda last: dict(self.catalog.rows(sql, last)), self.catalog.redated
        )

    @contextmanager
    def writing(
        self, size: int, committing: AbstractContextManager[None] | None = None
    ) -> Iterator[TextWriter]:
        """`committing` is held only while the two parts may disagree."""
        with ExitStack() as stack:
            with self.catalog.transaction(), self.text.writing(size) as writer:
                yield writer
                self.catalog.save_state("version", self.catalog.version + 1)
                stack.enter_context(committing or nullcontext())
                self.marker.touch()  # Until now, a crash left both as they were.
            self.marker.unlink()
        self.follow()

    def verify(self) -> None:
        """Under the index lock, check that the parts agree."""
        self.follow()
        if self.marker.exists() or self.text.notes.searcher.num_docs != self.catalog.count("notes"):
            raise DamagedIndex("the catalog and the keyword index disagree")
