"""The daemon's jobs for the other sources. Each has its own threads, so none waits for another."""

import threading
import time
from collections.abc import Callable
from concurrent import futures
from typing import NamedTuple

from mdmem.access.combined_view import team_view
from mdmem.access.view import VaultView
from mdmem.config.teams import joined_teams
from mdmem.daemon.repo_watcher import RepoWatcher
from mdmem.daemon.syncer import Syncer
from mdmem.daemon.watcher import Watcher
from mdmem.index.index import Index
from mdmem.index.indexes import Indexes

Start = Callable[[Callable[[], None], threading.Event], threading.Thread]
"""Repeats a job in a thread until the event is set."""


class _Jobs(NamedTuple):
    stopping: threading.Event
    syncer: Syncer | None = None
    syncing: threading.Thread | None = None

    def stop(self) -> None:
        self.stopping.set()
        if self.syncer:
            self.syncer.wake.set()


class SourceJobs:
    def __init__(
        self,
        indexes: Indexes,
        view: Callable[[], VaultView],
        start: Start,
        on_indexed: Callable[[], None],
    ) -> None:
        self._indexes, self._view, self._start = indexes, view, start
        self._on_indexed = on_indexed
        self._jobs: dict[Index, _Jobs] = {}
        self._mutex = threading.Lock()
        self._has_stopped = False

    def follow(self) -> None:
        """Start and stop jobs, so that each joined team and each open repository has them."""
        indexes = self._indexes
        with self._mutex:
            teams = [indexes.of_team(team) for team in joined_teams(indexes.own.location)]
            repositories = indexes.repositories()
            for index in self._jobs.keys() - {*teams, *repositories}:
                self._jobs.pop(index).stop()
                indexes.forget(index)
            if self._has_stopped:
                return
            for index in (each for each in teams if each not in self._jobs):
                self._jobs[index] = self._for_team(index)
            for repository in (each for each in repositories if each not in self._jobs):
                jobs = self._jobs[repository] = _Jobs(threading.Event())
                self._watch(RepoWatcher(repository, jobs.stopping, self._on_indexed))

    def _watch(self, watcher: Watcher) -> None:
        for work in (watcher.run, watcher.rescan):
            self._start(work, watcher.stopping)

    def _for_team(self, index: Index) -> _Jobs:
        stopping = threading.Event()
        syncer = Syncer(lambda: team_view(self._view(), index.source.name), stopping)
        self._watch(Watcher(index, stopping, syncer.edited, self._on_indexed))
        return _Jobs(stopping, syncer, self._start(syncer.run, stopping))

    @property
    def syncers(self) -> list[Syncer]:
        with self._mutex:
            return [jobs.syncer for jobs in self._jobs.values() if jobs.syncer]

    def sync_beside(self, own: Syncer, patience: float) -> bool:
        """Sync every vault at once. A team that was failing is tried, and not waited for."""
        deadline = time.monotonic() + patience
        outcomes = [(each.is_healthy, each.request()) for each in self.syncers]
        synced = own.sync_now(patience)
        awaited = [outcome for is_healthy, outcome in outcomes if is_healthy]
        futures.wait(awaited, max(deadline - time.monotonic(), 0))
        return synced

    def stop(self, seconds: float) -> None:
        """End the jobs, and give a sync that is under way this long to finish."""
        deadline = time.monotonic() + seconds
        with self._mutex:
            self._has_stopped = True
            every = list(self._jobs.values())
        for jobs in every:
            jobs.stop()
        for thread in filter(None, (jobs.syncing for jobs in every)):
            thread.join(max(deadline - time.monotonic(), 0))
