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
from mdmem.sync import history, undo
from mdmem.sync.local_changes import commit_local_changes
from mdmem.sync.writer import Writer


@contextmanager
def owners_writer(view: VaultView, action: str) -> Iterator[Writer]:
    """Yield the raw write, which is the owner's alone."""
    view.policy.require_owner(action)
    with backend_of(view).writer(view.agent) as writer:
        yield writer


class LatestChange(NamedTuple):
    seconds: int
    op: str | None
    subject: str


def latest_change(view: VaultView) -> LatestChange:
    """Return what `undo_commit` would take back by default."""
    require_history(view)
    commit = undo.latest_operation(backend_of(view).checkout())
    return LatestChange(commit.seconds, commit.op, commit.subject)


def undo_commit(view: VaultView, rev: str | None) -> UndoResult:
    require_history(view)
    with owners_writer(view, "undo commits") as writer:
        checkout = writer.checkout
        if writer.pause:
            raise writer.pause
        if rev is None:
            target = undo.latest_operation(checkout)
        elif commit := checkout.repo.resolve(rev):
            (target,) = history.log(checkout.repo, "-1", commit, diffs=False)
        else:
            raise MdmemError("not_found", f"there is no commit {rev}", "see `mdmem history`")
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
