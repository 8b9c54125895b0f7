"""The index and the checkout behind one call. Only `access` and its runners may import this."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Protocol, TypeVar

from mdmem.config.location import VaultLocation
from mdmem.config.settings import VAULT_CONFIG, Settings
from mdmem.config.sources import REPO_DOCS, Source
from mdmem.config.teams import joined_teams, settings_for, team_settings
from mdmem.errors import MdmemError
from mdmem.git.repository import Repository
from mdmem.index.attachments import forget_texts
from mdmem.index.catch_up import EVERYTHING
from mdmem.index.index import Index, Progress
from mdmem.index.indexes import Indexes
from mdmem.index.store import Store

if TYPE_CHECKING:
    from mdmem.sync.checkout import Checkout
    from mdmem.sync.writer import Writer

T = TypeVar("T")
SyncNow = Callable[[float, bool], bool]
"""Has the daemon sync now, perhaps the teams too, and says whether the user's own vault was
synced within so many seconds."""
# After a longer wait for the write lock, a pull may have changed what the call has seen.
SHORT_WAIT_SECONDS = 0.05


class Backend:
    """It lasts for one call, and so knows what that call has already compared with the disk."""

    def __init__(
        self,
        location: VaultLocation,
        index: Index,
        load_settings: Callable[[], Settings],
        sync_now: SyncNow | None = None,
        git_env: Mapping[str, str] | None = None,
        indexes: Indexes | None = None,
    ) -> None:
        self.location = location
        self.source = index.source
        self.root = index.root
        self.indexes = indexes or Indexes(index)
        self.sync_now = sync_now
        self.git_env = git_env
        self.indexed_share = 1.0
        self._wrote = False
        self._index = index
        self._load_settings = load_settings
        self._caught_up = False
        self._compared: set[str] = set()
        self._reading: Store | None = None
        self._repositories: dict[Repository, Backend] = {}

    @cached_property
    def settings(self) -> Settings:
        """The settings, loaded on first use so that `config` can correct what stops that."""
        return self._load_settings()

    def current_settings(self, source: Source) -> Settings:
        """Return the settings of any of this vault's sources, as the files have them now."""
        own = self._load_settings()
        if source == self.source:
            return own
        team = next((each for each in joined_teams(self.location) if each.source == source), None)
        return team_settings(team, own) if team else settings_for(source, own)

    @property
    def index(self) -> Index:
        _ = self.settings  # Loading them also gives the index its limits.
        return self._index

    @cached_property
    def teams(self) -> list["Backend"]:
        return [] if self.source.is_team else list(map(self.of_team, joined_teams(self.location)))

    @property
    def has_written(self) -> bool:
        return self._wrote or any(team.has_written for team in vars(self).get("teams", ()))

    def of_team(self, team: VaultLocation) -> "Backend":
        _ = self.settings
        index = self.indexes.of_team(team)
        return Backend(team, index, lambda: team_settings(team, self.settings), None, self.git_env)

    def of_repository(self, repository: Repository) -> "Backend":
        if repository not in self._repositories:
            settings = partial(settings_for, REPO_DOCS, self.settings)
            index = self.indexes.of_repository(repository, self.settings.sources_repo)
            self._repositories[repository] = Backend(self.location, index, settings)
        return self._repositories[repository]

    def catch_up(self, paths: Iterable[str] = (), progress: Progress | None = None) -> None:
        """Bring the index up to date, with a look at `paths` in case the watcher is behind."""
        wanted = set(paths) if self.index.watched else {EVERYTHING}
        due = set() if EVERYTHING in self._compared else wanted - self._compared
        if due or not self._caught_up:
            self.index.catch_up(due, progress)
            self._caught_up = True
            self._compared |= due

    def accept_part(self) -> None:
        """If another is building the first index, go by as much as there is."""
        self.indexed_share = self.index.await_part()
        if self.indexed_share < 1:
            self._caught_up = True
            self._compared.add(EVERYTHING)

    def forget(self) -> None:
        """Take nothing for known of the disk or the settings, as a pull may have changed them."""
        self._caught_up = False
        self._compared.clear()
        vars(self).pop("settings", None)
        for team in vars(self).get("teams", ()):
            team.forget()

    def read(self, work: Callable[[Store], T]) -> T:
        """Run `work` on a current index. A read inside another sees the same version."""
        if self._reading:
            return work(self._reading)
        self.catch_up()
        return self.index.use(lambda store: self._holding(store, work))

    def _holding(self, store: Store, work: Callable[[Store], T]) -> T:
        self._reading = store
        try:
            return work(store)
        finally:
            self._reading = None

    def checkout(self, agent: str | None = None) -> "Checkout":
        from mdmem.sync.checkout import Checkout

        checkout = Checkout(self.location, self.settings, agent)
        if self.settings.sync_mode == "history" and not (checkout.has_git or checkout.read_only()):
            from mdmem.sync.create import create_repository

            create_repository(self.location, "history")  # `config` has changed the mode.
        return checkout

    def index_written(self, checkout: "Checkout") -> None:
        """Make what was written through `checkout` searchable."""
        paths, checkout.touched = checkout.touched, set()
        if checkout.purged:
            # The index's files keep the text of removed notes for a while.
            checkout.purged = False
            self.index.rebuild()
            forget_texts(self.index)
            paths.add(EVERYTHING)
        if not paths:
            return
        self._wrote = True
        if VAULT_CONFIG in paths:
            # Rules that have just arrived hold for the rest of this call, and are now seen.
            vars(self).pop("settings", None)
        try:
            self.index.catch_up(paths)
            self._compared |= paths
        except MdmemError:
            # The note is saved. The index keeps the paths, and the next read reports the fault.
            self._caught_up = False

    @contextmanager
    def writer(self, agent: str | None) -> Iterator["Writer"]:
        """Hold the write lock, and yield the raw write."""
        from mdmem.sync.writer import writing

        with suppress(MdmemError):  # A first index is long, and other writers must not wait on it.
            self.catch_up()
        checkout = self.checkout(agent)
        try:
            with writing(checkout) as writer:
                if writer.waited > SHORT_WAIT_SECONDS or checkout.touched:
                    self.forget()
                yield writer
        finally:
            self.index_written(checkout)


class _HasBackend(Protocol):
    @property
    def _backend(self) -> Backend: ...


def backend_of(view: _HasBackend) -> Backend:
    """Return what lies behind a view, for the modules of `access` that filter it."""
    return view._backend  # noqa: SLF001
