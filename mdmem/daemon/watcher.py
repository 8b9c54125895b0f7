"""Keeping the index current. File events are only hints, so the disk is also rescanned."""

import logging
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path

import watchfiles

from mdmem.errors import MdmemError, storage_errors
from mdmem.index.catch_up import EVERYTHING
from mdmem.index.index import Index

log = logging.getLogger("mdmem")

QUIET_MILLISECONDS = 30
LONGEST_BURST_MILLISECONDS = 400
TICK_MILLISECONDS = 500
# Without events, as when the system has run out of watches, the disk is polled this often.
POLL_SECONDS = 2.0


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

    def run(self) -> None:
        while not self.stopping.is_set():
            self._catch_up({EVERYTHING})
            try:
                self._watch()
            except Exception as error:  # watchfiles raises anything from OSError to RuntimeError.
                self._report(f"polling the vault, since it cannot be watched: {error}")
                self.index.watched = False
                self.stopping.wait(POLL_SECONDS)
            self.index.watched = False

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
        identity = _identity(self.root)
        new_folders = {EVERYTHING}
        for events in watchfiles.watch(
            self.root,
            watch_filter=None,
            debounce=LONGEST_BURST_MILLISECONDS,
            step=QUIET_MILLISECONDS,
            stop_event=self.stopping,
            rust_timeout=TICK_MILLISECONDS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        ):
            root_removed = (watchfiles.Change.deleted, str(self.root)) in events
            if root_removed or _identity(self.root) != identity:
                return
            hints = {hint for _, path in events if (hint := self._hint(path)) is not None}
            if hints:
                self.on_edit()
            if hints or new_folders:
                self._catch_up(hints | new_folders)
            # Files can land in a new folder before it is watched, so it is looked at once more.
            new_folders = {hint for hint in hints if os.path.isdir(self.root / hint)}
            self.index.watched = True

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
