"""A vault as git's working tree: its locks, its state, and whether it may be committed to."""

import os
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any

from mdmem.config.location import VaultLocation
from mdmem.config.settings import FORMAT, Settings
from mdmem.errors import MdmemError
from mdmem.files.locks import locked
from mdmem.files.state import private_folder, read_json, short_hash, write_json
from mdmem.git.runner import Git
from mdmem.notes.write import StagingArea
from mdmem.sync import messages
from mdmem.sync.git_locks import blocking_lock
from mdmem.sync.repo import Repo

REMOTE = "origin"
_USERS_WORK = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class Checkout:
    """A `Checkout` lasts for one operation or one sync cycle."""

    def __init__(
        self, location: VaultLocation, settings: Settings, agent: str | None = None
    ) -> None:
        self.location, self.settings, self.agent = location, settings, agent
        self.root = location.root
        self.git = Git(location.root, location.git_dir(settings.sync_mode))
        self.save_op = "save"
        """The operation that commits of editors' saves are recorded as."""
        self.touched: set[str] = set()
        """The paths written to disk so far, for the index to catch up with."""
        self.screened: set[tuple[str, str]] = set()
        """The paths and blob ids in which the gate has found no secret."""
        self.purged = False
        """History was purged, so the index must forget what it has read."""

    @cached_property
    def repo(self) -> Repo:
        return Repo(self.git, self.location.device)

    @property
    def has_git(self) -> bool:
        return (self.git.git_dir / "HEAD").exists()

    @property
    def keeps_history(self) -> bool:
        return self.settings.sync_mode != "off" and self.has_git

    @cached_property
    def folder(self) -> Path:
        return self.git.git_dir / "mdmem" if self.has_git else self.location.state

    @cached_property
    def staging(self) -> StagingArea:
        # A file can only be exchanged with another on the same file system.
        near = private_folder(self.folder).stat().st_dev == self.root.stat().st_dev
        if near:
            return StagingArea(self.root, self.folder / "shelf")
        folder = private_folder(self.root / ".mdmem" / "shelf")
        if not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_text("*\n")
        return StagingArea(self.root, folder / self.location.dirs.device)

    def write_lock(self) -> AbstractContextManager[None]:
        """Return the lock that guards the notes. It is never held across the network."""
        return locked(self.folder / "write.lock")

    def sync_lock(self) -> AbstractContextManager[None]:
        return locked(self.folder / "sync.lock")

    def load_state(self, name: str) -> dict[str, Any]:
        return read_json(self.folder / f"{name}.json")

    def save_state(self, name: str, value: dict[str, Any], *, durable: bool = True) -> None:
        if value != self.load_state(name):
            write_json(self.folder / f"{name}.json", value, durable=durable)

    @property
    def upstream(self) -> str | None:
        """The branch of the remote that the current branch follows."""
        config, branch = self.repo.config, self.repo.branch
        if config.get(f"branch.{branch}.remote") != REMOTE:
            return None
        return config.get(f"branch.{branch}.merge", "").removeprefix("refs/heads/") or None

    def published(self) -> str | None:
        """Return the remote's head as last fetched, or with no remote the local one."""
        if f"remote.{REMOTE}.url" not in self.repo.config:
            return self.repo.head()
        return self.upstream and self.repo.ref(f"refs/remotes/{REMOTE}/{self.upstream}")

    def remote_state(self) -> dict[str, Any]:
        """Return what syncs have learned of the remote's branch, if it is still the same one."""
        state = self.load_state("remote")
        return state if state and state.get("of") == self._remote_name else {}

    def update_remote_state(self, **values: object) -> None:
        state = self.remote_state() | values | {"of": self._remote_name}
        self.save_state("remote", state, durable=False)

    @property
    def _remote_name(self) -> str:
        url = self.repo.config.get(f"remote.{REMOTE}.url", "")
        return short_hash(os.fsencode(f"{url} {self.upstream}"))

    def message(self, op: str, title: str, *trailers: tuple[str, object]) -> str:
        own = [(messages.OP, op), (messages.DEVICE, self.repo.device)]
        # What an editor saved, or a merge, is not the work of the agent that came upon it.
        agent = None if op in ("save", "merge") else self.agent
        return messages.message(title, [*own, (messages.AGENT, agent), *trailers])

    def read_only(self) -> MdmemError | None:
        """Return why mdmem may not change this vault at all, if it may not."""
        if not self.location.init_record:
            hint = f"run `mdmem init {self.root}`; it changes no note"
            return MdmemError("not_initialised", f"{self.root} is not set up on this machine", hint)
        if self.settings.format > FORMAT:
            message = f"this vault has format {self.settings.format}, so it is read-only here"
            return MdmemError("read_only", message, "upgrade mdmem")
        if not (self.root / ".mdmem").is_dir():
            hint = "if its disk is not mounted, mount it; otherwise run `mdmem init`"
            return MdmemError("paused", f"{self.root / '.mdmem'} has vanished", hint)
        return None

    def pause(self) -> MdmemError | None:
        """Return why nothing can be committed just now, if that is so."""
        if refusal := self.read_only():
            return refusal
        if self.settings.sync_mode == "off":
            return MdmemError("sync_off", "sync.mode is off", "`mdmem init --sync git` turns it on")
        if not self.has_git:
            return MdmemError("paused", f"{self.git.git_dir} is missing", "run `mdmem init`")
        for name, work in _USERS_WORK.items():
            if (self.git.git_dir / name).exists():
                hint = f"finish it, or run `git {work} --abort` and let mdmem merge"
                return MdmemError("paused", f"a git {work} is in progress", hint)
        if self.repo.branch is None:
            return MdmemError("paused", "git's HEAD is detached", "`git switch` back to the branch")
        return blocking_lock(self.git)
