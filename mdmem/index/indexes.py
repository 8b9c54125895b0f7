"""The indexes that one process keeps open for a vault: its own, its teams' and repositories'."""

import threading
from collections.abc import Callable
from pathlib import Path

from mdmem.config.location import VaultLocation
from mdmem.config.teams import settings_for
from mdmem.git.repository import Repository
from mdmem.index.index import Index
from mdmem.index.repo_index import RepoIndex

MOST_REPOSITORIES = 8


class Indexes:
    def __init__(self, own: Index, on_opened: Callable[[], None] = lambda: None) -> None:
        self.own = own
        self._on_opened = on_opened
        self._teams: dict[Path, Index] = {}
        self._repositories: dict[Repository, RepoIndex] = {}
        self._mutex = threading.Lock()

    def of_team(self, team: VaultLocation) -> Index:
        settings = settings_for(team.source, self.own.settings)
        with self._mutex:
            index = self._teams.get(team.root)
            if not index or index.source != team.source:
                index = self._teams[team.root] = Index(team, settings)
            index.settings = settings
            return index

    def of_repository(self, repository: Repository, patterns: tuple[str, ...]) -> RepoIndex:
        """Return its index. The one that has gone unused for longest makes room."""
        settings = self.own.settings
        with self._mutex:
            known = self._repositories.pop(repository, None)
            index = known or RepoIndex(self.own.location, settings, repository)
            index.settings, index.patterns = settings, patterns
            self._repositories[repository] = index
            if len(self._repositories) > MOST_REPOSITORIES:
                del self._repositories[next(iter(self._repositories))]
        if not known:
            self._on_opened()
        return index

    def repositories(self) -> list[RepoIndex]:
        with self._mutex:
            for index in self._repositories.values():
                index.settings = self.own.settings
            return list(self._repositories.values())

    def forget(self, index: Index) -> None:
        """Drop a team's index. It closes once its last user lets go of it."""
        with self._mutex:
            if self._teams.get(index.root) is index:
                del self._teams[index.root]

    def all(self) -> list[Index]:
        with self._mutex:
            return [self.own, *self._teams.values(), *reversed(self._repositories.values())]

    def close(self) -> None:
        for index in self.all():
            index.close()
