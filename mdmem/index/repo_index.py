"""The index of a checkout's docs. It lies in local state, and reads them where they are."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress

from mdmem.config.location import VaultLocation
from mdmem.config.settings import Settings
from mdmem.config.sources import REPO_DOCS
from mdmem.files.state import read_json, short_hash, write_json
from mdmem.git.repository import Repository
from mdmem.git.runner import Git
from mdmem.index import catch_up
from mdmem.index.catch_up import EVERYTHING
from mdmem.index.commit_dates import read_log, record_commits, unread_commits
from mdmem.index.index import SCHEMA_VERSION, Index, Progress
from mdmem.index.repo_files import PATHSPECS, docs_among, tracked_markdown
from mdmem.index.scan import Seen, stamp_of
from mdmem.index.store import Store

# Indexing this many takes less time than starting a hook's process does.
FEW_DOCS = 40
BUSY_SECONDS = 0.05
_LISTING = "listing.json"


class RepoIndex(Index):
    def __init__(self, location: VaultLocation, settings: Settings, repository: Repository) -> None:
        """`location` is the user's vault."""
        super().__init__(location, settings)
        self.repository = repository
        self.root = repository.root
        self.source = REPO_DOCS
        # Worktrees lie side by side, so that a new one starts with the others' vectors.
        whole, own = (short_hash(os.fsencode(p)) for p in (repository.common_dir, repository.root))
        self.folder = location.state / "repos" / whole / f"index-{SCHEMA_VERSION}-{own}"
        self.patterns = settings.sources_repo
        """`sources.repo`, as its latest caller has it."""
        self._listed: tuple[object, frozenset[str]] = (None, frozenset())
        self._indexed: frozenset[str] | None = None

    @property
    def docs(self) -> frozenset[str]:
        """The paths of the docs. Every commit, `git add` and checkout replaces git's index."""
        try:
            stamp = stamp_of(os.stat(f"{self.repository.git_dir}/index"))
        except OSError:
            return frozenset()
        patterns = self.patterns
        if self._listed[0] != (stamp, patterns):
            docs = docs_among(self._tracked(stamp), self.root, patterns, self.location.root)
            self._listed = (stamp, patterns), docs
        return self._listed[1]

    def _tracked(self, stamp: str) -> list[str]:
        listing = read_json(self.folder / _LISTING)
        if listing.get("stamp") != stamp:
            paths = tracked_markdown(self.repository)
            listing = {"root": str(self.root), "stamp": stamp, "paths": paths}
            with suppress(OSError):
                write_json(self.folder / _LISTING, listing, durable=False)
        return list(listing["paths"])

    @property
    def is_too_large(self) -> bool:
        return len(self.docs) > self.settings.limits_docs

    def scan(self, under: str) -> Iterator[Seen]:
        docs = frozenset() if self.is_too_large else self.docs
        if under != EVERYTHING:
            docs = frozenset(path for path in docs if f"{path}/".startswith(f"{under}/"))
        for path in docs:
            with suppress(OSError):
                status = os.lstat(f"{self.root}/{path}")
                if stat.S_ISREG(status.st_mode):
                    yield Seen(path, stamp_of(status), status.st_mtime, status.st_size)

    def is_nearly_current(self) -> bool:
        """Say whether catching up is little enough work for a hook to wait for."""
        docs = self.docs
        if len(docs) <= FEW_DOCS:
            return True
        if not self._mutex.acquire(timeout=BUSY_SECONDS):
            return False
        try:
            if self.watched and docs is self._indexed and len(self._hints) <= FEW_DOCS:
                return True
            changes = self.use(lambda s: catch_up.compare(self.root, self.scan, s, [EVERYTHING]))
            return len(changes) <= FEW_DOCS
        finally:
            self._mutex.release()

    def _catch_up(self, store: Store, progress: Progress | None) -> None:
        docs = self.docs
        if docs is not self._indexed:
            self.hint([EVERYTHING])
        super()._catch_up(store, progress)
        self._indexed = docs

    def _new_store(self) -> Store:
        store = super()._new_store()
        for listing in self.folder.parent.parent.glob(f"*/index-*/{_LISTING}"):
            is_outdated = not listing.parent.name.startswith(f"index-{SCHEMA_VERSION}-")
            if is_outdated or not os.path.isdir(read_json(listing).get("root", "")):
                shutil.rmtree(listing.parent, ignore_errors=True)
        return store

    def _read_commits(self, store: Store) -> None:
        """Leave that to `date_docs`, as the log of a large repository takes long to read."""

    def date_docs(self, seconds: float) -> None:
        """Date the docs by their first commits. Queries go on meanwhile."""
        git = Git(self.root, self.repository.git_dir)
        if unread := self.use(lambda store: unread_commits(store.catalog, git)):
            log = read_log(git, unread, *PATHSPECS, seconds=seconds)
            self.use(lambda store: record_commits(store.catalog, unread, log))
