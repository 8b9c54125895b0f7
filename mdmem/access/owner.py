"""What only the owner does, on git itself and not note by note: undo, and whole-vault recovery."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from mdmem.access.backend import backend_of
from mdmem.access.history import require_history
from mdmem.access.transaction import worded
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError
from mdmem.notes.names import displayable
from mdmem.results.history import UndoResult
from mdmem.sync import history, messages, undo
from mdmem.sync.checkout import Checkout
from mdmem.sync.local_changes import commit_local_changes
from mdmem.sync.unshare import drop_unsent
from mdmem.sync.writer import Writer


@contextmanager
def owners_writer(view: VaultView, action: str) -> Iterator[Writer]:
    """Yield the raw write, which is the owner's alone."""
    view.policy.require_owner(action)
    with backend_of(view).writer(view.agent) as writer:
        yield writer


class Undoable(NamedTuple):
    rev: str
    seconds: int
    op: str | None
    pair: str | None


def _undoable(commit: history.Commit) -> Undoable:
    return Undoable(commit.id, commit.seconds, commit.op, commit.trailer(messages.PAIR))


def change_to_undo(view: VaultView, rev: str | None) -> Undoable:
    """Return what `undo_commit` would take back."""
    require_history(view)
    return _undoable(_target(backend_of(view).checkout(), rev))


def other_half(view: VaultView, pair: str) -> Undoable | None:
    """Return this vault's commit of an operation that changed two, unless that is undone."""
    checkout = backend_of(view).checkout()
    if not checkout.keeps_history:
        return None
    patterns = (f"--grep=^{messages.PAIR}: {pair}$", f"--grep=^{messages.UNDOES}: ")
    commits = history.log(checkout.repo, *patterns, "HEAD", diffs=False)
    undone = {commit.trailer(messages.UNDOES) for commit in commits}
    own = (c for c in commits if c.trailer(messages.PAIR) == pair and c.id not in undone)
    return next((_undoable(c) for c in own if c.op != "found"), None)


def unshare(team: VaultView, change: Undoable) -> UndoResult | None:
    """Drop a share that has not reached the team's main branch. Return None if it has."""
    checkout = backend_of(team).checkout()
    with checkout.sync_lock(), owners_writer(team, "undo commits") as writer:
        if writer.pause:
            raise writer.pause
        commit_local_changes(writer.checkout)
        subject = _target(writer.checkout, change.rev).subject
        paths = drop_unsent(writer.checkout, change.pair or "")
    return None if paths is None else UndoResult(change.rev, subject, tuple(paths), ())


def _target(checkout: Checkout, rev: str | None) -> history.Commit:
    if rev is None:
        return undo.latest_operation(checkout)
    if not (commit := checkout.repo.resolve(rev)):
        raise MdmemError("not_found", f"there is no commit {rev}", "see `mdmem history`")
    return history.log(checkout.repo, "-1", commit, diffs=False)[0]


def undo_commit(view: VaultView, rev: str | None) -> UndoResult:
    require_history(view)
    with owners_writer(view, "undo commits") as writer:
        checkout = writer.checkout
        if writer.pause:
            raise writer.pause
        target = _target(checkout, rev)
        skipped_settings = rev is None and undo.settings_changed_since(checkout, target)
        changes, marks = undo.undo(checkout, target)
        writer.warn({})
    warnings = [f"{mark.path} was edited since, so both versions are kept" for mark in marks]
    if skipped_settings:
        warnings.append("a later change of settings stays; `mdmem config` changes those")
    warnings += worded(writer.warnings, view.policy)
    paths = tuple(displayable(change.path) for change in changes)
    return UndoResult(target.id, target.subject, paths, tuple(warnings))


@contextmanager
def bundled_history(view: VaultView, bundle: Path) -> Iterator[bool]:
    """Write the history to `bundle`, yield whether there is any, and hold off other writers."""
    view.policy.require_owner("back the vault up")
    checkout = backend_of(view).checkout()
    with checkout.write_lock():
        if not checkout.pause():
            commit_local_changes(checkout)
        has_history = bool(checkout.has_git and checkout.repo.head())
        if has_history:
            checkout.git.run("bundle", "create", "--quiet", str(bundle), "HEAD", timeout=3600)
        yield has_history
