"""Committing what editors have saved, as far as the gate lets it through."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from mdmem.files.state import read_if_there
from mdmem.git.runner import GitError, join_z
from mdmem.notes.names import through_link
from mdmem.sync import messages, stale_buffers, unfinished
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import read_blobs
from mdmem.sync.disk_changes import disk_changes
from mdmem.sync.gate.gate import Gate
from mdmem.sync.gate.losses import resembles
from mdmem.sync.gate.mass_changes import hold_mass_change, take_back_committed
from mdmem.sync.gate.notice import record_verdicts
from mdmem.sync.gate.verdicts import BLOCKED, REFUSED, SECRET, STILL_SAVING, Verdict, moved_to_held
from mdmem.sync.repo import BlobChange, as_edits

# Many editors empty a file and then write it.
EMPTY_GRACE_SECONDS = 2.0
ALLOW, REVERT = "allow", "revert"


class Own(NamedTuple):
    """The files of one operation. They are committed in its name, and are no accident."""

    op: str
    title: str | None
    paths: set[str]


def commit_local_changes(checkout: Checkout, own: Own | None = None) -> list[str]:
    """Under the write lock, commit all that may be, or only `own`. Return the paths committed."""
    gate = Gate(checkout)
    take_back_committed(checkout, gate.holds)
    changed = disk_changes(checkout, refresh=True)
    gate.holds.end_returned({*changed.paths, *changed.blocked, *checkout.load_state("withheld")})
    paths = changed.paths & own.paths if own else changed.paths
    if own and own.op == ALLOW:
        paths |= own.paths & gate.holds.allowed_paths  # Git was told to ignore them.
    held = changed.blocked | gate.judge_files(paths, changed.untracked)
    held |= _origins_of_held(checkout, paths - held.keys(), held)
    drafts = unfinished.held_back(checkout)
    paths -= {*held, *(path for path, due in drafts.items() if not due)}
    saves: list[BlobChange] = []
    if paths:
        held |= _stage(checkout, sorted(paths))
        saves = _staged(checkout, paths - held.keys())
        if not own:
            hold_mass_change(checkout, gate.holds, saves)
            waiting = _being_saved(checkout, saves) | gate.holds.verdicts(as_edits(saves))
            saves = _unstage(checkout, saves, waiting)
            held |= waiting
        head = checkout.repo.head()
        if captured := [change for change in saves if change.path in drafts]:
            head = commit_saves(checkout, head, captured, unfinished.CAPTURE)
        if edited := [change for change in saves if change.path not in drafts]:
            commit_saves(checkout, head, edited, own and own.op, own and own.title)
        unfinished.release(checkout, list(as_edits(saves)))
    if own:
        record_verdicts(checkout, held, own.paths)
    else:
        record_verdicts(checkout, held | _held_elsewhere(gate, held))
    return sorted(as_edits(saves))


def _held_elsewhere(gate: Gate, known: Mapping[str, Verdict]) -> dict[str, Verdict]:
    """Judge the files that `git status` left out: those just put back, and those not written."""
    withheld = [path for path in gate.checkout.load_state("withheld") if path not in known]
    present = [path for path in withheld if os.path.isfile(gate.checkout.root / path)]
    return gate.judge_files(present, ()) | gate.holds.verdicts(gate.holds.files)


def commit_saves(
    checkout: Checkout,
    head: str | None,
    saves: list[BlobChange],
    op: str | None = None,
    title: str | None = None,
) -> str:
    stale = [] if op == REVERT else stale_buffers.overwritten(checkout, saves)
    marks = [(messages.CONFLICT, mark) for mark in stale]
    message = checkout.message(op or checkout.save_op, title or messages.describe(saves), *marks)
    commit = checkout.repo.commit([head], as_edits(saves), message)
    checkout.repo.move_head(commit, head)
    return commit


def _origins_of_held(
    checkout: Checkout, paths: set[str], held: Mapping[str, Verdict]
) -> dict[str, Verdict]:
    """Hold the removal of a file that was moved and is held, or the other machines lose it."""
    root, repo = checkout.root, checkout.repo
    targets = [path for path, verdict in held.items() if verdict.kind in (SECRET, REFUSED)]
    missing = [path for path in paths if not os.path.lexists(root / path)] if targets else []
    if not missing:
        return {}
    committed = repo.blobs(repo.head(), [*missing, *targets])
    new = {path: read_if_there(root / path) or b"" for path in targets if path not in committed}
    gone = [(path, committed[path].oid) for path in missing if path in committed and new]
    found = {}
    for (path, _), old in zip(gone, read_blobs(repo, gone), strict=True):
        lines = set(old.splitlines())
        for target, data in new.items():
            if old.strip() and (resembles(old, data) or lines <= set(data.splitlines())):
                found[path] = moved_to_held(target, held[target])
    return found


def _stage(checkout: Checkout, paths: list[str], attempts_left: int = 2) -> dict[str, Verdict]:
    """Return the files that git refuses, with its reason. One of them must not stop the rest."""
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
        if attempts_left:  # It may only have been saved while git was reading it.
            return _stage(checkout, paths, attempts_left - 1)
        return {paths[0]: Verdict(BLOCKED, error.message, "correct that, or move the file out")}
    return {}


def _is_stageable(root: Path, path: str) -> bool:
    is_there = os.path.islink(root / path) or os.path.isfile(root / path)
    return is_there and not through_link(root, path)


def _staged(checkout: Checkout, paths: set[str]) -> list[BlobChange]:
    """Return the staged changes to these paths. The other half of a rename may not be ours."""
    changes = []
    for change in checkout.repo.staged(checkout.repo.head()):
        source, path, old, new = change
        if source in paths and path in paths:
            changes.append(change)
        elif path in paths:
            changes.append(BlobChange(path, path, None, new))
        elif source in paths:
            changes.append(BlobChange(source, source, old, None))
    return changes


def _unstage(
    checkout: Checkout, saves: list[BlobChange], waiting: Mapping[str, Verdict]
) -> list[BlobChange]:
    """Take the waiting changes out of git's index again, and return the others."""
    held = {change for change in saves if change.source in waiting or change.path in waiting}
    checkout.repo.set_index(as_edits(change.reversed for change in held))
    return [change for change in saves if change not in held]


def _being_saved(checkout: Checkout, saves: list[BlobChange]) -> dict[str, Verdict]:
    """Return the files that look removed or emptied only because an editor is saving them."""
    repo = checkout.repo
    found = {}
    for _, path, old, new in saves:
        is_gone = old and (not new or (repo.is_blank(new) and not repo.is_blank(old)))
        if is_gone and _is_stageable(checkout.root, path):
            age = abs(time.time() - _modified(checkout.root / path))
            if not new or age < EMPTY_GRACE_SECONDS:
                found[path] = STILL_SAVING
    return found


def _modified(file: Path) -> float:
    try:
        return file.lstat().st_mtime
    except OSError:
        return time.time()
