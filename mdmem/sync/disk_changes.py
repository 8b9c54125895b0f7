"""Asking git which files differ from their last commit."""

import os
from typing import NamedTuple

from mdmem.errors import MdmemError
from mdmem.git.runner import join_z, split_z
from mdmem.notes.copies import covering
from mdmem.notes.names import is_safe
from mdmem.sync import unfinished
from mdmem.sync.checkout import Checkout
from mdmem.sync.gate import verdicts
from mdmem.sync.gate.verdicts import Verdict


class DiskChanges(NamedTuple):
    paths: set[str]
    untracked: set[str]
    """Those of the paths that git has never held."""
    blocked: dict[str, Verdict]
    """The changes that git cannot take as they are."""
    ignored: list[str]
    """The files and folders that git ignores, if they were asked for."""


def disk_changes(checkout: Checkout, *, refresh: bool, ignored: bool = False) -> DiskChanges:
    """With `refresh`, which needs the write lock, git's index may be updated on the way."""
    if refresh and checkout.repo.is_on_anywhere("core.ignorestat"):
        _stop_assuming_unchanged(checkout)
    options = ["--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules"]
    options += ["--ignored=matching"] if ignored else []
    env = {"GIT_OPTIONAL_LOCKS": str(int(refresh))}
    withheld = checkout.load_state("withheld")
    found = DiskChanges(set(), set(), {}, [])
    for line in split_z(checkout.git.run("status", *options, env=env)):
        state, path = line[:2], line[3:]
        file = checkout.root / path
        if "U" in state or state in ("AA", "DD"):
            hint = "resolve it and `git add` it"
            raise MdmemError("paused", f"git has left a conflict in {path}", hint)
        if path in withheld:
            continue
        if state == "!!":
            found.ignored.append(path)
        elif not is_safe(path.rstrip("/")):
            found.blocked.update({path: verdicts.UNSAFE_NAME} if state == "??" else {})
        elif path.endswith("/"):
            found.blocked[path] = verdicts.in_repository(path[:-1])
        elif "D" in state and os.path.lexists(file.with_name(f".{file.name}.icloud")):
            found.blocked[path] = verdicts.EVICTED
        else:
            found.paths.add(path)
            if state == "??":
                found.untracked.add(path)
    return found


def _stop_assuming_unchanged(checkout: Checkout) -> None:
    """With `core.ignoreStat`, git marks each file that it touches as never to be looked at.

    Entering them again clears the mark, and makes git read each once more.
    """
    entries = split_z(checkout.git.run("ls-files", "-vz", "--stage"))
    if marked := [line[2:] for line in entries if line[0] == "h"]:
        checkout.repo.locking("update-index", "-z", "--index-info", stdin=join_z(marked))


def unsaved_paths(checkout: Checkout) -> set[str]:
    """Return the files that differ from their last commit, but for those that are meant to."""
    paths = disk_changes(checkout, refresh=False).paths
    is_local = covering(checkout.settings.sync_local)
    return {path for path in paths if not is_local(path)} - unfinished.held_back(checkout).keys()
