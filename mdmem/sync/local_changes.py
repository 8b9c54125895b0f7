"""Committing what editors have saved."""

import os
import time
from pathlib import Path
from typing import NamedTuple

from mdmem.base.errors import MdmemError
from mdmem.base.git import GitError, join_z, split_z
from mdmem.base.patterns import matcher
from mdmem.notes.names import through_link
from mdmem.sync import messages, stale_buffers, unfinished
from mdmem.sync.checkout import Checkout
from mdmem.sync.policy import LOCAL_ONLY, is_safe, uncommittable
from mdmem.sync.repo import Change, as_edits

# Many editors empty a file and then write it.
EMPTY_GRACE_SECONDS = 2.0
MANY_DELETIONS, SOME_DELETIONS = 200, 20
HELD_DELETION = "it is one of many files that vanished or were emptied together"
STILL_SAVING = "it is still being saved"


class Own(NamedTuple):
    """Files that an operation has just written, to be committed in its name."""

    op: str
    title: str
    paths: set[str]


def commit_local_changes(
    checkout: Checkout, *, allow_deletes: bool = False, own: Own | None = None
) -> list[str]:
    """Under the write lock. Returns the paths committed, and records those held back."""
    repo = checkout.repo
    paths, held = _changed_paths(checkout)
    paths &= own.paths if own else paths
    held |= uncommittable(repo, checkout.settings, paths)
    drafts = unfinished.held_back(checkout)
    paths -= {*held, *(path for path, due in drafts.items() if not due)}
    saves: list[Change] = []
    if paths:
        head = repo.head()
        held |= _stage(checkout, sorted(paths))
        paths -= held.keys()
        staged = [c for c in repo.staged(head) if {c.source, c.path} & paths]
        # Half of a rename may be a path that is not ours to commit.
        saves = [c for c in staged if {c.source, c.path} <= paths]
        saves += [Change(c.path, c.path, None, c.new) for c in staged if c.source not in paths]
        saves += [Change(c.source, c.source, c.old, None) for c in staged if c.path not in paths]
        waiting = _to_hold(checkout, head, saves, allow_deletes=allow_deletes)
        repo.set_index({change.path: change.old for change in saves if change.path in waiting})
        held |= waiting
        saves = [change for change in saves if change.path not in waiting]
        if captured := [change for change in saves if change.path in drafts]:
            head = commit_saves(checkout, head, captured, unfinished.CAPTURE)
        if edited := [change for change in saves if change.path not in drafts]:
            commit_saves(checkout, head, edited, own and own.op, own and own.title)
        unfinished.release(checkout, list(as_edits(saves)))
    checkout.remember("held", {path: why for path, why in held.items() if why != LOCAL_ONLY})
    return sorted(as_edits(saves))


def commit_saves(
    checkout: Checkout,
    head: str | None,
    saves: list[Change],
    op: str | None = None,
    title: str | None = None,
) -> str:
    marks = [(messages.CONFLICT, mark) for mark in stale_buffers.overwritten(checkout, saves)]
    message = checkout.message(op or checkout.save_op, title or describe(saves), *marks)
    commit = checkout.repo.commit([head], as_edits(saves), message)
    checkout.repo.move_head(commit, head)
    return commit


def describe(changes: list[Change]) -> str:
    def verb(change: Change) -> str:
        moved = change.source != change.path
        return "Move" if moved else "Add" if not change.old else "Edit" if change.new else "Remove"

    verbs = set(map(verb, changes))
    if verbs == {"Move"} and len(changes) == 1:
        return f"Move {changes[0].source} to {changes[0].path}"
    return messages.subject(verbs.pop() if len(verbs) == 1 else "Update", [c.path for c in changes])


def unsaved_paths(checkout: Checkout) -> set[str]:
    """The files that differ from their last commit, but for those that are meant to."""
    paths, _ = _changed_paths(checkout, refresh=False)
    is_local = matcher(checkout.settings.sync_local)
    return {path for path in paths if not is_local(path)} - unfinished.held_back(checkout).keys()


def _changed_paths(checkout: Checkout, *, refresh: bool = True) -> tuple[set[str], dict[str, str]]:
    options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules")
    env = {"GIT_OPTIONAL_LOCKS": str(int(refresh))}
    withheld = checkout.recall("withheld")
    paths, held = set(), {}
    for line in split_z(checkout.git.run("status", *options, env=env)):
        state, path = line[:2], line[3:]
        file = checkout.root / path
        if "U" in state or state in ("AA", "DD"):
            hint = "resolve it and `git add` it"
            raise MdmemError("paused", f"git has left a conflict in {path}", hint)
        if path in withheld or not is_safe(path.rstrip("/")):
            continue
        if path.endswith("/"):
            held[path] = "it is a git repository of its own"
        elif "D" in state and os.path.lexists(file.with_name(f".{file.name}.icloud")):
            held[path] = "iCloud has evicted it"
        else:
            paths.add(path)
    return paths, held


def _stage(checkout: Checkout, paths: list[str], attempts_left: int = 2) -> dict[str, str]:
    """Returns the files that git refuses, with its reason. One such must not stop the rest."""
    present = {path for path in paths if _is_stageable(checkout.root, path)}
    try:
        for option, some in (("--force-remove", set(paths) - present), ("--remove", present)):
            if some:
                options = ("--add", "--replace", option, "-z", "--stdin")
                checkout.repo.locking("update-index", *options, stdin=join_z(sorted(some)))
    except GitError as error:
        if error.code == "storage" or error.timed_out or ".lock" in error.stderr:
            raise
        if half := len(paths) // 2:
            return _stage(checkout, paths[:half]) | _stage(checkout, paths[half:])
        # It may only have been saved while git was reading it.
        return (
            _stage(checkout, paths, attempts_left - 1)
            if attempts_left
            else {paths[0]: error.message}
        )
    return {}


def _is_stageable(root: Path, path: str) -> bool:
    return not through_link(root, path) and (
        os.path.islink(root / path) or os.path.isfile(root / path)
    )


def _to_hold(
    checkout: Checkout, head: str | None, saves: list[Change], *, allow_deletes: bool
) -> dict[str, str]:
    empty = checkout.repo.empty_blob
    gone = [
        change
        for change in saves
        if change.old and (not change.new or change.new.oid == empty != change.old.oid)
    ]
    held = {}
    for change in gone:
        if _is_stageable(checkout.root, change.path):
            age = abs(time.time() - _modified(checkout.root / change.path))
            if not change.new or age < EMPTY_GRACE_SECONDS:
                held[change.path] = STILL_SAVING
    if allow_deletes or len(gone) < SOME_DELETIONS:
        return held
    if len(gone) >= MANY_DELETIONS or len(gone) * 4 > len(checkout.repo.blobs(head)):
        return {change.path: HELD_DELETION for change in gone}
    return held


def _modified(file: Path) -> float:
    try:
        return file.lstat().st_mtime
    except OSError:
        return time.time()
