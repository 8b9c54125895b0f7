"""A vault's index, shared by the threads of one process and kept in step with other processes."""

import json
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import TypeVar

from mdmem.config.location import VaultLocation
from mdmem.config.settings import Settings
from mdmem.config.sources import OWN_VAULT
from mdmem.errors import MdmemError
from mdmem.files.locks import is_locked, locked
from mdmem.git.runner import Git
from mdmem.index import catch_up
from mdmem.index.attachment_names import remember_naming
from mdmem.index.catch_up import EVERYTHING
from mdmem.index.commit_dates import read_log, record_commits, unread_commits
from mdmem.index.first_index import FIRST_BATCH, MANY_NOTES, in_safe_order
from mdmem.index.generations import current_generation, is_current, new_generation
from mdmem.index.record import Reading, ReadOptions
from mdmem.index.scan import FileState, Seen, scan
from mdmem.index.store import Store
from mdmem.index.text import DamagedIndex
from mdmem.notes.daily import USUAL_FORMAT, in_obsidian
from mdmem.notes.names import is_document, is_note

# Raise it with any change to the tables, the terms or the passages.
SCHEMA_VERSION = 5
MOST_HINTS = 200
MOST_TRIES = 20
SURVEY_ROWS, SURVEY_FILES = 2000, 50
POLL_SECONDS = 0.05
_FIRST_LOCK = "first-index.lock"
_DAMAGE = (DamagedIndex, sqlite3.DatabaseError, json.JSONDecodeError)
_ENVIRONMENT_FAULTS = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_READONLY)

T = TypeVar("T")
Progress = Callable[[int, int], None]


class Index:
    def __init__(self, location: VaultLocation, settings: Settings) -> None:
        self.location = location
        self.root = location.root
        self.source = location.source
        self.settings = settings
        self.folder = location.state / f"index-{SCHEMA_VERSION}-{self.source.slot}"
        self.watched = False
        """Whether a watcher supplies hints, so that a query need not check the whole disk."""
        self._store: Store | None = None
        self._filled: Store | None = None
        self._mutex = threading.RLock()
        self._hints = {EVERYTHING}
        self._hints_mutex = threading.Lock()

    def close(self) -> None:
        with self._mutex:
            if self._store:
                self._store.catalog.close()
            self._store = None

    def hint(self, paths: Iterable[str]) -> None:
        """Say that something may have changed at or below these paths."""
        with self._hints_mutex:
            self._hints.update(paths)

    def scan(self, under: str) -> Iterator[Seen]:
        return scan(self.root, under, lambda path: is_note(path) or is_document(path))

    def survey(self) -> set[str]:
        """Return hints for whatever differs on the whole disk.

        Unlike a catch-up, this holds up no query.
        """
        stamps: dict[str, str | None] = {}
        while more := self.use(lambda s: s.catalog.stamps(next(reversed(stamps), ""), SURVEY_ROWS)):
            stamps.update(more)
            time.sleep(0)
        return catch_up.suspects(self._scan_in_pauses, stamps)

    def _scan_in_pauses(self, under: str) -> Iterator[Seen]:
        """Scan while nobody uses the index. Two busy threads slow each other several times."""
        for count, seen in enumerate(self.scan(under)):
            if not count % SURVEY_FILES:
                with self._mutex:
                    pass
            yield seen

    def catch_up(self, paths: Iterable[str] = (), progress: Progress | None = None) -> None:
        self.hint(paths)
        if self.is_new():
            self._build(progress)
        self.use(lambda store: self._catch_up(store, progress))

    def use(self, work: Callable[[Store], T]) -> T:
        """Run `work` on the index as it is. If that proves damaged, rebuild it and run it again."""
        with self._mutex:
            try:
                return self._on_one_version(work)
            except _DAMAGE as error:
                _raise_unless_damage(error)
            try:
                self._catch_up(self.rebuild(), None)
                return self._on_one_version(work)
            except _DAMAGE as error:
                _raise_unless_damage(error)
                message = f"the index in {self.folder} cannot be rebuilt: {error}"
                raise MdmemError("storage", message, "check that disk") from error

    def _on_one_version(self, work: Callable[[Store], T]) -> T:
        """Run `work`, and repeat it if the index changed meanwhile.

        A note that another process added would be missing from the set of hidden notes.
        """
        for _ in range(MOST_TRIES):
            store = self._opened()
            result = work(store)
            if store is not self._store or store.catalog.version == store.version:
                return result
        raise MdmemError(
            "busy", "another process keeps changing the index", "try again in a moment"
        )

    def rebuild(self) -> Store:
        """Start an empty index. The next catch-up fills it."""
        with self._mutex, self._lock():
            return self._adopt(self._new_store())

    def _new_store(self) -> Store:
        self.close()  # Windows would not let its files be removed.
        return new_generation(self.folder, self.source)

    def _lock(self) -> AbstractContextManager[None]:
        return locked(self.folder / "index.lock")

    def _adopt(self, store: Store) -> Store:
        self.close()
        self._store = store
        self.hint([EVERYTHING])
        return store

    def _opened(self) -> Store:
        store = self._store
        if not store or not is_current(self.folder, store):
            with self._lock():
                folder = current_generation(self.folder)
                if not store or store.folder != folder:
                    store = self._adopt(Store(folder, self.source) if folder else self._new_store())
                store.verify()
        store.follow()
        return store

    def _catch_up(self, store: Store, progress: Progress | None) -> None:
        self._follow_limits(store)
        with self._hints_mutex:
            hints, self._hints = self._hints, set()
        if EVERYTHING in hints or len(hints) > MOST_HINTS:
            hints = {EVERYTHING}
        try:
            changes = catch_up.compare(self.root, self.scan, store, hints)
            tick = _ticker(changes, progress)
            for batch in catch_up.in_batches(changes):
                with self._lock():
                    self._require_current(store)
                    catch_up.apply(self.root, self.scan, store, batch, self._options, tick)
        except BaseException:
            self.hint(hints)
            raise
        store.follow()
        self._read_commits(store)
        remember_naming(self, store)

    @property
    def _options(self) -> ReadOptions:
        settings = self.settings
        sizes = (settings.limits_note, settings.limits_frontmatter, settings.limits_document)
        return ReadOptions(*sizes, self.source, in_obsidian(self.root))

    def _follow_limits(self, store: Store) -> None:
        """Have what was over a limit read again when the limits change, and so with dates."""
        limits = f"{self._options[:3]} {self.settings.limits_seconds}"
        if store.catalog.load_state("limits") != limits:
            sql = "UPDATE files SET stamp = '' WHERE problem LIKE '%over the limit%'"
            store.catalog.rows(sql)
            store.catalog.save_state("limits", limits)
        daily = self._options.daily
        # The usual format is a date in any name.
        naming = (
            f"{daily.folder} {daily.format}" if daily and USUAL_FORMAT not in daily.format else ""
        )
        if (store.catalog.load_state("daily") or "") != naming:
            store.catalog.rows("UPDATE files SET stamp = '', hash = NULL WHERE path GLOB '*[0-9]*'")
            store.catalog.save_state("daily", naming)
            self.hint([EVERYTHING])

    def is_new(self) -> bool:
        """Say whether this is the user's own index, and its first build has not ended."""
        if self.source != OWN_VAULT or (self._store and self._store is self._filled):
            return False
        with self._mutex:
            if self.use(lambda store: store.catalog.load_state("built")):
                self._filled = self._store
            return self._filled is not self._store

    def _build(self, progress: Progress | None) -> None:
        """Make the first index through a connection of its own, so that searches go on here."""
        with locked(self.folder / _FIRST_LOCK):
            if not self.is_new():
                return
            builder = Index(self.location, self.settings)
            with self._hints_mutex:
                self._hints.discard(EVERYTHING)
            try:
                builder.use(lambda store: builder._fill(store, progress))
            except BaseException:
                self.hint([EVERYTHING])
                raise
            finally:
                builder.close()

    def _fill(self, store: Store, progress: Progress | None) -> None:
        store.catalog.save_state("share", None)  # What an interrupted build left may be outdated.
        changes = catch_up.compare(self.root, self.scan, store, [EVERYTHING])
        first, needed = catch_up.BATCH_NOTES, len(changes)
        if len(changes) > MANY_NOTES:
            first = FIRST_BATCH
            changes, needed = in_safe_order(self.root, changes, self.settings.limits_frontmatter)
        tick, done = _ticker(changes, progress), 0
        for batch in catch_up.in_batches(changes, first):
            self._require_current(store)
            catch_up.apply(self.root, self.scan, store, batch, self._options, tick, self._lock())
            done += len(batch)
            if needed <= done < len(changes):
                store.catalog.save_state("share", done / len(changes))
        self._follow_limits(store)
        store.catalog.save_state("built", True)

    def await_part(self) -> float:
        """Return the share of the notes that is there, once a first index can be searched.

        It is 1 if none is being built, and the caller is to catch up as usual.
        """
        while self.is_new() and is_locked(self.folder / _FIRST_LOCK):
            if share := self.use(lambda store: store.catalog.load_state("share")):
                return float(share)
            time.sleep(POLL_SECONDS)
        return 1.0

    def _require_current(self, store: Store) -> None:
        if not is_current(self.folder, store):
            raise DamagedIndex("another process replaced it, or died writing it")

    def replace(self, path: str, listed: FileState, reading: Reading) -> None:
        """Put in what was read of a file, if the index still has it as it was `listed`."""

        def work(store: Store) -> None:
            with self._lock():
                self._require_current(store)
                if store.catalog.files_at([path]).get(path) == listed:
                    with store.writing(0) as text:
                        catch_up.put(store, text, [path], {path: reading})

        self.use(work)

    def _read_commits(self, store: Store) -> None:
        git = Git(self.root, self.location.git_dir(self.settings.sync_mode))
        if unread := unread_commits(store.catalog, git):
            record_commits(store.catalog, unread, read_log(git, unread))


def _ticker(
    changes: list[catch_up.PendingFile], progress: Progress | None
) -> Callable[[int], None]:
    done = 0
    total = sum(1 for change in changes if change.seen)

    def tick(more: int) -> None:
        nonlocal done
        if progress:
            done += more
            progress(done, total)

    return tick


def _raise_unless_damage(error: Exception) -> None:
    if isinstance(error, sqlite3.ProgrammingError | sqlite3.IntegrityError):
        raise error
    if getattr(error, "sqlite_errorcode", 0) & 0xFF in _ENVIRONMENT_FAULTS:
        hint = "free some disk space, or try again in a moment"
        raise MdmemError("storage", f"the index cannot be written: {error}", hint) from error
