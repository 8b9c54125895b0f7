"""Merging another line of history into the checkout: the remote's, or a save that raced a write."""

import posixpath
from contextlib import suppress
from pathlib import PurePosixPath

from mdmem.config.settings import VAULT_CONFIG, shared_layer, team_named_in
from mdmem.errors import MdmemError
from mdmem.files.state import read_if_there
from mdmem.git.objects import blob_id
from mdmem.merge.files import merge_file
from mdmem.notes.copies import copy_name, covering
from mdmem.notes.write import ConcurrentEdit, Swap
from mdmem.sync import messages
from mdmem.sync.apply import check_out, unwritable
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import read_blob, store_blob
from mdmem.sync.disk_changes import disk_changes
from mdmem.sync.gate.excludes import ignore_rules
from mdmem.sync.gate.gate import Gate
from mdmem.sync.gate.holds import Holds
from mdmem.sync.gate.strangers import not_personal
from mdmem.sync.local_changes import commit_local_changes
from mdmem.sync.past_protections import adopt_protections, keep_lost_protections
from mdmem.sync.repo import FILE, BlobChange, Outrun
from mdmem.sync.resolutions import merge_commits
from mdmem.sync.tree_merge import common_base, merge_trees

MOST_RESCUE_ROUNDS = 5


def merged_commit(checkout: Checkout, theirs: str) -> tuple[str, list[messages.Mark]]:
    """Return a commit that holds both HEAD and `theirs`, and its conflicts. It needs no lock."""
    repo = checkout.repo
    ours = repo.head()
    if ours is None or ours == theirs:
        return theirs, []
    bases = repo.merge_bases(ours, theirs)
    if ours in bases:
        return theirs, []
    if theirs in bases:
        return ours, []
    # Theirs is the first parent, so the remote's history stays the main line of the log.
    base = common_base(repo, theirs, ours, bases)
    merge = merge_commits(repo, base, theirs, ours, covering(checkout.settings.agents_hide))
    marks = [clash.mark for clash in merge.clashes]
    title = messages.subject("Merge", merge.merged) if merge.merged else "Merge separate changes"
    message = checkout.message("merge", title, *((messages.CONFLICT, mark) for mark in marks))
    return repo.commit([theirs, ours], merge.edits, message), marks


def integrate(checkout: Checkout, theirs: str) -> tuple[list[BlobChange], list[messages.Mark]]:
    """Under the write lock, merge `theirs`. Return what changed on disk, and the conflicts."""
    ours = checkout.repo.head()
    commit, marks = merged_commit(checkout, theirs)
    if checkout.repo.head() != ours:
        raise Outrun("another tool committed at the same moment")
    return ([] if commit == ours else check_out(checkout, ours, commit)), marks


def adopt_rules(checkout: Checkout, theirs: str) -> None:
    """Before committing, take the arriving rules on what is hidden, local or encrypted."""
    repo = checkout.repo
    ours = repo.head()
    base = next(iter(repo.merge_bases(ours, theirs)), None) if ours and ours != theirs else ours
    if base == theirs:
        return
    keep_lost_protections(checkout, theirs, ours)
    changes = repo.diff(base, theirs)
    if any(change.old and posixpath.basename(change.path) == ".gitignore" for change in changes):
        _remember_ignored(checkout)
    swaps = []
    for _, path, old, new in changes:
        if not new or unwritable(path, new):
            continue
        if path == VAULT_CONFIG:
            settings = read_blob(repo, path, new.oid)
            if not checkout.location.source.is_team and team_named_in(settings) is not None:
                raise not_personal("the remote")
            with suppress(MdmemError):
                adopt_protections(checkout, shared_layer(settings)[0])
        elif PurePosixPath(path).name in (".gitattributes", ".gitignore"):
            held, arriving = read_if_there(checkout.root / path), read_blob(repo, path, new.oid)
            if held is None:
                swaps += [] if old else [Swap(path, arriving, None, ours)]
                continue
            before = read_blob(repo, path, old.oid) if old and old.is_file else None
            if (merged := merge_file(path, before, held, arriving)) and merged.data != held:
                swaps.append(Swap(path, merged.data, blob_id(held), ours))
    if swaps:
        checkout.touched |= {posixpath.dirname(swap.path) for swap in swaps}
        with suppress(OSError):  # The pull meets the same obstacle, and reports it.
            checkout.staging.write(swaps, {})


def _remember_ignored(checkout: Checkout) -> None:
    """Another machine cannot know what a rule that it removes was keeping on this one."""
    holds = Holds(checkout)
    ignored = disk_changes(checkout, refresh=False, ignored=True).ignored
    rules = ignore_rules(checkout.repo, ignored).items()
    holds.ignored |= {path for path, (file, _) in rules if posixpath.basename(file) == ".gitignore"}
    holds.save()


def merge_concurrent_edits(checkout: Checkout) -> list[messages.Mark]:
    """Under the write lock, merge in each save that raced a write, and clear old batches."""
    marks: list[messages.Mark] = []
    for _ in range(MOST_RESCUE_ROUNDS):
        found = False
        for batch in checkout.staging.batches():
            concurrent_edits = list(batch.concurrent_edits())
            for edit in concurrent_edits:
                marks += _rescue(checkout, edit)
                batch.settle(edit)
                found = True
            if batch.finished and not concurrent_edits:
                batch.discard_if_old()
        if not found:
            break
    return marks


def _rescue(checkout: Checkout, edit: ConcurrentEdit) -> list[messages.Mark]:
    """Commit the save on the version it was made from, and merge that like any other branch."""
    path, repo = edit.path, checkout.repo
    if not checkout.keeps_history:
        return _keep_as_copy(checkout, edit)
    base = edit.base and repo.resolve(edit.base)
    committed = repo.blobs(base, [path])
    old = committed.get(path)
    gate = Gate(checkout)
    if gate.judge_targets([path], committed) or gate.judge_contents([(path, edit.data)]):
        is_unchanged = old and old.is_file and read_blob(repo, path, old.oid) == edit.data
        return [] if is_unchanged else _keep_as_copy(checkout, edit)
    saved = store_blob(repo, path, edit.data, old.mode if old and old.is_file else FILE)
    if saved == old:
        return []  # It differed only by a conversion, such as of line endings.
    title = messages.subject("Edit" if old else "Add", [path])
    branch = repo.commit([base], {path: saved}, checkout.message("save", title), edit.saved_at)
    commit_local_changes(checkout)
    head = repo.head()
    if not base or not head or repo.is_ancestor(base, head):
        return integrate(checkout, branch)[1]
    # History was rewritten meanwhile, and a merge would bring the dropped commits back.
    merge = merge_trees(repo, base, head, branch)
    marks = [clash.mark for clash in merge.clashes]
    message = checkout.message("save", title, *((messages.CONFLICT, mark) for mark in marks))
    check_out(checkout, head, repo.commit([head], merge.edits, message))
    return marks


def _keep_as_copy(checkout: Checkout, edit: ConcurrentEdit) -> list[messages.Mark]:
    """Put a save that may not be committed beside its file. There is no conflict to list."""
    copy = copy_name(edit.path, blob_id(edit.data))
    # The name holds these bytes' hash, so if it is taken they were put there before a crash.
    with suppress(MdmemError):
        checkout.staging.write([Swap(copy, edit.data, None)], {})
        checkout.touched.add(copy)
    return []
