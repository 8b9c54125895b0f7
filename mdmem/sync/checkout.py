"""A vault as git's working tree: its locks, its shelf, and whether it may be committed to."""

from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any

from mdmem.base.errors import MdmemError
from mdmem.base.git import Git
from mdmem.base.home import private_folder, read_json, write_json
from mdmem.base.locks import locked
from mdmem.base.place import Place
from mdmem.base.settings import FORMAT, Settings
from mdmem.notes.write import Shelf
from mdmem.sync import messages
from mdmem.sync.git_locks import blocking_lock
from mdmem.sync.repo import Repo

_USERS_WORK = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class Checkout:
    """Made for one operation or one sync cycle."""

    def __init__(self, place: Place, settings: Settings, agent: str | None = None) -> None:
        self.place, self.settings, self.agent = place, settings, agent
        self.root = place.root
        self.git = Git(place.root, place.git_dir(settings.sync_mode))
        self.save_op = "save"
        """The operation that commits of editors' saves are recorded as."""
        self.touched: set[str] = set()
        """The paths written to disk so far, for the index to catch up with."""

    @cached_property
    def repo(self) -> Repo:
        return Repo(self.git, self.place.home.device)

    @property
    def has_git(self) -> bool:
        return (self.git.git_dir / "HEAD").exists()

    @property
    def keeps_history(self) -> bool:
        return self.settings.sync_mode != "off" and self.has_git

    @cached_property
    def folder(self) -> Path:
        return self.git.git_dir / "mdmem" if self.has_git else self.place.state

    @cached_property
    def shelf(self) -> Shelf:
        # A file can only be exchanged with another on the same file system.
        near = private_folder(self.folder).stat().st_dev == self.root.stat().st_dev
        if near:
            return Shelf(self.root, self.folder / "shelf")
        folder = private_folder(self.root / ".mdmem" / "shelf")
        if not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_text("*\n")
        return Shelf(self.root, folder / self.place.home.device)

    def write_lock(self) -> AbstractContextManager[None]:
        """Guards the notes. It is never held across the network."""
        return locked(self.folder / "write.lock")

    def sync_lock(self) -> AbstractContextManager[None]:
        return locked(self.folder / "sync.lock")

    def recall(self, name: str) -> dict[str, Any]:
        return read_json(self.folder / f"{name}.json")

    def remember(self, name: str, value: dict[str, Any], *, durable: bool = True) -> None:
        if value != self.recall(name):
            write_json(self.folder / f"{name}.json", value, durable=durable)

    def message(self, op: str, title: str, *trailers: tuple[str, object]) -> str:
        own = [(messages.OP, op), (messages.DEVICE, self.repo.device)]
        # What an editor saved, or a merge, is not the work of the agent that came upon it.
        agent = None if op in ("save", "merge") else self.agent
        return messages.message(title, [*own, (messages.AGENT, agent), *trailers])

    def read_only(self) -> MdmemError | None:
        """Why mdmem may not change this vault at all."""
        if not self.place.enrolment:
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
        """Why nothing can be committed just now."""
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
