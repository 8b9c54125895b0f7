"""Keeping the index of a checkout's docs current, so that no hook has to."""

import os
import posixpath
import threading
from collections.abc import Callable
from pathlib import Path

from mdmem.daemon.file_events import file_events
from mdmem.daemon.watcher import POLL_SECONDS, Watcher
from mdmem.index.catch_up import EVERYTHING
from mdmem.index.repo_index import RepoIndex

DATING_SECONDS = 60.0


class RepoWatcher(Watcher):
    """It watches only the folders that hold docs: a checkout may have a million other files."""

    index: RepoIndex

    def __init__(
        self, index: RepoIndex, stopping: threading.Event, on_indexed: Callable[[], None]
    ) -> None:
        super().__init__(index, stopping, lambda: None, on_indexed)

    def _watch(self) -> None:
        index = self.index
        docs = index.docs
        names = () if index.is_too_large else {posixpath.dirname(path) for path in docs}
        folders = [self.root / name for name in names if os.access(self.root / name, os.R_OK)]
        if not folders:
            while index.docs is docs and not self.stopping.wait(POLL_SECONDS):
                pass
            return
        unseen = {EVERYTHING}
        for events in file_events(folders, self.stopping):
            paths = {Path(path) for _, path in events}
            if index.docs is not docs or not paths.isdisjoint(folders):
                return
            hints = {path.relative_to(self.root).as_posix() for path in paths} & docs | unseen
            if hints:
                self._catch_up(hints)
            index.watched = True
            if unseen:
                index.date_docs(DATING_SECONDS)
            unseen = set()
