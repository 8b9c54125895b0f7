"""The one way that mdmem changes a file in a vault.

An editor can save at any moment, and takes no lock. So a file is never overwritten: the new
version is written to a staging area and exchanged with it. What lands in the staging area is
compared with what was expected, then and for some minutes after, since an editor may still have it
open. Anything else there is a *concurrent edit*: a save that raced the write, which the caller
merges back in.
"""

import os
import shutil
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from mdmem.errors import MdmemError
from mdmem.files.in_use import when_free
from mdmem.files.state import private_folder, read_if_there, read_json, write_json
from mdmem.git.objects import blob_id
from mdmem.notes.exchange import exchange, rename_without_replacing
from mdmem.notes.names import through_link

KEEP_SECONDS = 600
FLUSH_SINGLY_UP_TO = 64


class Swap(NamedTuple):
    """An order to put `data` at `path`, or with None to remove the file.

    `expected` is the blob id that the file has now.
    """

    path: str
    data: bytes | None
    expected: str | None
    base: str | None = None
    """The commit that holds the expected version, to merge a concurrent edit against."""
    executable: bool | None = None
    moved_from: str | None = None


class ConcurrentEdit(NamedTuple):
    """A save by another program that raced a write, and ended up in the staging area."""

    path: str
    data: bytes
    base: str | None
    saved_at: float
    slot: int


class Batch:
    """Swaps that are staged and recorded before any is made, so a crash can be finished."""

    def __init__(self, root: Path, folder: Path, plan: dict[str, Any]) -> None:
        self.root = root
        self.folder = folder
        self.plan = plan

    @property
    def purpose(self) -> dict[str, Any]:
        return dict(self.plan["purpose"])

    @property
    def finished(self) -> bool:
        return (self.folder / "finished").exists()

    def run(self, *, only_begun: bool = False) -> dict[str, OSError]:
        """Make the swaps not yet made. Return the errors of those that were refused, by path."""
        refused = {}
        steps = list(enumerate(self.plan["swaps"]))
        # Removals go first: they may free a name for a folder, or for another case.
        for slot, swap in sorted(steps, key=lambda step: step[1]["new"] is not None):
            aside = self.folder / f"{slot}.old0"
            try:
                if swap["new"] is None:
                    if not only_begun and not os.path.lexists(aside):
                        self._remove(self.root / swap["path"], aside)
                elif not only_begun or aside.exists():
                    staged = read_if_there(self.folder / f"{slot}.new")
                    if staged is not None and blob_id(staged) == swap["new"]:
                        self._replace(self.root / swap["path"], slot)
            except OSError as error:
                refused[swap["path"]] = error
        _flush({(self.root / swap["path"]).parent for _, swap in steps})
        return refused

    def _check(self, target: Path) -> None:
        if through_link(self.root, target.relative_to(self.root).as_posix()):
            raise OSError(0, "a folder above it is a symbolic link", str(target))

    def _remove(self, target: Path, aside: Path) -> None:
        self._check(target)
        with suppress(FileNotFoundError, NotADirectoryError):
            if not stat.S_ISDIR(target.lstat().st_mode):
                when_free(target, partial(os.rename, target, aside))
        with suppress(OSError):
            for folder in target.relative_to(self.root).parents[:-1]:
                (self.root / folder).rmdir()

    def _replace(self, target: Path, slot: int) -> None:
        self._check(target)
        staged = self.folder / f"{slot}.new"
        if target.is_dir() and not target.is_symlink():
            target.rmdir()
        while True:
            target.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError, FileExistsError):
                if os.path.lexists(target):
                    if exchange(staged, target):
                        return
                    earlier = len(list(self.folder.glob(f"{slot}.old*")))
                    aside = self.folder / f"{slot}.old{earlier}"
                    when_free(target, partial(os.rename, target, aside))
                when_free(target, partial(rename_without_replacing, staged, target))
                return
            # The name changed hands meanwhile. Try again, unless the staged file is gone.
            staged.lstat()

    def finish(self) -> None:
        (self.folder / "finished").touch()

    def concurrent_edits(self) -> Iterator[ConcurrentEdit]:
        for entry in sorted(os.scandir(self.folder), key=lambda entry: entry.name):
            number = entry.name.partition(".")[0]
            if not number.isdecimal() or not entry.is_file(follow_symlinks=False):
                continue
            swap = self.plan["swaps"][int(number)]
            data = Path(entry).read_bytes()
            # An empty file is an editor halfway through its save; its text arrives later.
            if data and blob_id(data) not in (swap["new"], *swap["known"]):
                yield ConcurrentEdit(
                    swap["path"], data, swap["base"], entry.stat().st_mtime, int(number)
                )

    def settle(self, edit: ConcurrentEdit) -> None:
        """Record that a concurrent edit is safe elsewhere."""
        self.plan["swaps"][edit.slot]["known"].append(blob_id(edit.data))
        write_json(self.folder / "plan.json", self.plan)

    def discard_if_old(self) -> None:
        if abs(time.time() - (self.folder / "finished").stat().st_mtime) > KEEP_SECONDS:
            self.discard()

    def discard(self) -> None:
        (self.folder / "plan.json").unlink()
        shutil.rmtree(self.folder, ignore_errors=True)


class StagingArea:
    """A folder on the vault's file system, where new versions wait and replaced ones land.

    Its user holds the vault's write lock.
    """

    def __init__(self, root: Path, folder: Path) -> None:
        self.root = root
        self.folder = folder

    def stage(self, swaps: Iterable[Swap], purpose: dict[str, Any]) -> Batch:
        """Write the new versions and the plan to disk. Nothing in the vault changes yet."""
        folder = private_folder(self.folder / f"{time.time_ns():020}-{os.urandom(2).hex()}")
        plan: dict[str, Any] = {"purpose": purpose, "swaps": []}
        staged = set()
        try:
            for slot, (path, data, expected, base, executable, source) in enumerate(swaps):
                new = None if data is None else blob_id(data)
                plan["swaps"].append({"path": path, "new": new, "known": [expected], "base": base})
                if data is not None:
                    file = folder / f"{slot}.new"
                    staged.add(file)
                    file.write_bytes(data)
                    _copy_mode(self.root / (source or path), file, executable)
            _flush(staged)
            write_json(folder / "plan.json", plan)
            _flush({folder})
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        return Batch(self.root, folder, plan)

    def write(self, swaps: list[Swap], purpose: dict[str, Any]) -> Batch:
        """Make the swaps atomically, or refuse them all if a file is not as expected."""
        for swap in swaps:
            current = read_if_there(self.root / swap.path)
            # Where case is ignored, a new spelling of a name is the same file.
            if (
                current is not None
                and swap.moved_from
                and os.path.samefile(self.root / swap.path, self.root / swap.moved_from)
            ):
                current = None
            current_id = None if current is None else blob_id(current)
            if current_id != swap.expected:
                hint = "read it again, then repeat the edit"
                raise MdmemError("changed", f"{swap.path} changed since it was read", hint)
            if swap.data is not None:
                # Now, so that a move whose target cannot be made keeps its source.
                (self.root / swap.path).parent.mkdir(parents=True, exist_ok=True)
        batch = self.stage(swaps, purpose)
        refused = batch.run()
        if refused:
            self._put_back(batch)
        batch.finish()
        if refused:
            raise next(iter(refused.values()))
        return batch

    def _put_back(self, batch: Batch) -> None:
        for slot, swap in enumerate(batch.plan["swaps"]):
            with suppress(OSError):
                aside = batch.folder / f"{slot}.old0"
                target = self.root / swap["path"]
                if aside.exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    rename_without_replacing(aside, target)

    def batches(self) -> list[Batch]:
        """Return the batches, oldest first.

        A folder with no plan was cut short while staging, and is removed.
        """
        found = []
        for folder in sorted(self.folder.glob("[0-9]*")):
            if plan := read_json(folder / "plan.json"):
                found.append(Batch(self.root, folder, plan))
            else:
                shutil.rmtree(folder, ignore_errors=True)
        return found


def _copy_mode(original: Path, staged: Path, executable: bool | None) -> None:
    mode = (original if os.path.isfile(original) else staged).stat().st_mode & 0o777
    if executable:
        mode |= (mode & 0o444) >> 2  # Whoever may read it may run it.
    elif executable is not None:
        mode &= ~0o111
    staged.chmod(mode)


def _flush(paths: set[Path]) -> None:
    if sys.platform != "win32" and len(paths) > FLUSH_SINGLY_UP_TO:
        os.sync()
        return
    for path in paths:
        # Windows cannot open a folder, and a folder may have just been emptied and removed.
        with suppress(PermissionError, FileNotFoundError, NotADirectoryError):
            descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
