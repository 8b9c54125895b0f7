"""Keeping the index current. File events are only hints, so the disk is also rescanned."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

import watchfiles

from mdmem.daemon.file_events import file_events, is_on_windows_drive
from mdmem.errors import MdmemError, storage_errors
from mdmem.index.catch_up import EVERYTHING
from mdmem.index.index import Index
from mdmem.index.scan import note_folders

log = logging.getLogger("mdmem")

# Without events, as when the system has run out of watches, the disk is polled this often.
POLL_SECONDS = 2.0
POLLS_BEFORE_RETRY = 30
# Linux needs a watch for each folder, and has only so many. Others watch a tree with one.
_BY_FOLDER = sys.platform == "linux"


def _identity(root: Path) -> tuple[int, int] | None:
    try:
        status = root.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


class Watcher:
    def __init__(
        self,
        index: Index,
        stopping: threading.Event,
        on_edit: Callable[[], None],
        on_indexed: Callable[[], None],
    ) -> None:
        self.index = index
        self.root = index.root
        self.stopping = stopping
        self.on_edit, self.on_indexed = on_edit, on_indexed
        self.last_fault = ""
        self.fault: str | None = None
        """Why the disk is polled, if it is."""

    def run(self) -> None:
        self._catch_up({EVERYTHING})
        while not self.stopping.is_set():
            try:
                self._watch()
            except Exception as error:  # watchfiles raises anything from OSError to RuntimeError.
                self.index.watched = False
                # A folder that has just gone, or one odd file name, is no reason to wait long.
                is_lasting = isinstance(error, OSError) and not isinstance(error, FileNotFoundError)
                self._poll(error, POLLS_BEFORE_RETRY if is_lasting else 1)
            self.index.watched = False

    def _poll(self, error: Exception, times: int) -> None:
        self.fault = str(error).partition(" about [")[0]
        if "watch limit" in self.fault:
            self.fault = "the system is out of file watches; raise fs.inotify.max_user_watches"
        self._report(f"polling {self.root}, since {self.fault}")
        for _ in range(times):
            self._catch_up({EVERYTHING})
            if self.stopping.wait(POLL_SECONDS):
                return

    def rescan(self) -> None:
        """Wait until a check of the whole disk is due, and make it.

        This runs in a thread of its own, so that no event waits.
        """
        start = time.monotonic()
        while not self.stopping.wait(1):
            if time.monotonic() - start >= self.index.settings.daemon_rescan:
                self._catch_up(None)
                return

    def _watch(self) -> None:
        """Index changes as they are reported, until the watch must be set up again."""
        if is_on_windows_drive(self.root):
            raise OSError("a drive of Windows sends WSL no events")
        identity = _identity(self.root)
        unseen = {EVERYTHING}
        folders = self._folders()
        for events in file_events(folders, self.stopping, recursive=not _BY_FOLDER):
            gone = {Path(path) for change, path in events if change == watchfiles.Change.deleted}
            if self.root in gone or _identity(self.root) != identity:
                return
            hints = {hint for _, path in events if (hint := self._hint(path)) is not None}
            if hints:
                self.on_edit()
            if hints or unseen:
                self._catch_up(hints | unseen)
            # A folder may have come, also while the watches were set, or be no longer ignored.
            may_differ = unseen or any(os.path.isdir(self.root / hint) for hint in hints)
            if not gone.isdisjoint(folders) or (may_differ and self._folders() != folders):
                return
            unseen = set()
            self.fault = None
            self.index.watched = True

    def _folders(self) -> set[Path]:
        if not _BY_FOLDER:
            return {self.root}
        names = note_folders(self.root) or [""]
        own = (name for name in note_folders(self.root / ".mdmem") if not name.startswith("shelf/"))
        return {self.root / name for name in (*names, *(f".mdmem/{name}" for name in own))}

    def _hint(self, path: str) -> str | None:
        """Return the vault path to check after an event at `path`, or None to ignore it."""
        parts = Path(path).relative_to(self.root).parts
        if parts[:1] == (".mdmem",) and parts[1:2] != ("shelf",):
            return "/".join(parts)
        if parts[-1:] == (".gitignore",) and not any(p.startswith(".") for p in parts[:-1]):
            return "/".join(parts[:-1])
        if any(part.startswith(".") for part in parts[:-1]) or parts[-1:] == (".git",):
            return None
        return "/".join(parts)

    def _catch_up(self, hints: set[str] | None) -> None:
        """Index what the hints name. Without hints, check the whole disk while queries go on."""
        try:
            with storage_errors():
                before = self.index.use(lambda store: (store.folder, store.version))
                self.index.catch_up(self.index.survey() if hints is None else hints)
                changed = self.index.use(lambda store: (store.folder, store.version)) != before
        except MdmemError as error:
            self._report(f"cannot index: {error}")
        else:
            self.on_indexed()
            if changed:
                self.on_edit()

    def _report(self, fault: str) -> None:
        if fault != self.last_fault:
            log.warning(fault)
        self.last_fault = fault
