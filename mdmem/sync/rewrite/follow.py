"""Following a remote whose history was rewritten.

This machine's unsent work becomes one commit on the new history, and the dropped commits are
never sent again. Text that the rewrite lost stays on this disk, held, until the user decides.
"""

import time
from collections.abc import Sequence

from mdmem.git.runner import split_z
from mdmem.merge.files import merge_file
from mdmem.notes.copies import covering
from mdmem.sync import messages, unversioned
from mdmem.sync.apply import check_out
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import read_blob, read_blobs, store_blob
from mdmem.sync.gate.fingerprints import Purged, fingerprint
from mdmem.sync.gate.gate import Gate
from mdmem.sync.gate.holds import Hold, Holds, on_disk
from mdmem.sync.gate.leaks import as_text
from mdmem.sync.gate.verdicts import DROPPED
from mdmem.sync.history import log
from mdmem.sync.push.replay import versions_in
from mdmem.sync.repo import Blob, BlobChange, Repo
from mdmem.sync.rewrite.cleanup import PURGE, request_cleanup
from mdmem.sync.rewrite.dropped import (
    MARKER,
    add_purged_past,
    find_dropped,
    purged_names,
    replaced_texts,
)
from mdmem.sync.tree_merge import TreeMerge, common_base, merge_trees

MOST_EARLIER_HEADS = 20


def dropped_commits(
    checkout: Checkout, tracking: str, theirs: str, synced: str | None
) -> list[str]:
    """Return the newest commits of this branch that the remote once had, and has no longer."""
    repo, head = checkout.repo, checkout.repo.head()
    if head is None or theirs in (head, synced):
        return []
    # Another tool may have pulled or pushed since the last sync. Git's own log knows of that.
    logged = checkout.git.text("rev-list", "-g", f"-{MOST_EARLIER_HEADS}", tracking, "--").split()
    earlier = {*logged, *filter(None, [synced])} - {theirs}
    bases = repo.merge_bases(head, *sorted(earlier)) if earlier else []
    return [base for base in bases if not repo.is_ancestor(base, theirs)]


def follow_rewrite(
    checkout: Checkout, theirs: str, dropped: Sequence[str]
) -> tuple[list[BlobChange], list[messages.Mark]]:
    """Under the write lock, move to `theirs`. Return what changed on disk, and the conflicts."""
    repo = checkout.repo
    ours = repo.head()
    assert ours
    old = common_base(repo, ours, theirs, list(dropped))
    assert old
    commits = log(repo, theirs, f"^{old}")
    taken_out = find_dropped(repo, old, theirs, commits)
    if any(commit.op == PURGE for commit in commits):
        add_purged_past(repo, taken_out, old, commits)
        request_cleanup(checkout, purged_names(commits))
    notes = {*taken_out.notes.values(), *taken_out.earlier_notes}
    Purged(checkout).remember(taken_out.texts, sorted(notes))
    _keep_unsent_versions(checkout, ours, [*dropped, theirs])

    merge = merge_trees(repo, old, theirs, ours, covering(checkout.settings.agents_hide))
    unsent = {c.source: c for c in repo.diff(old, ours, renames=True) if c.old}
    at_risk = taken_out.lost | (taken_out.notes.keys() & unsent.keys())
    # Each is held under the name that it has here. One that was removed here needs no keeping.
    names = {
        unsent[path].path if path in unsent else path: path
        for path in at_risk
        if path not in unsent or unsent[path].new
    }
    marks = _withdraw_clashes(merge, names)
    new = theirs
    if merge.edits:
        title = "Carry unsent work over to the rewritten history"
        message = checkout.message("merge", title, *((messages.CONFLICT, mark) for mark in marks))
        new = repo.commit([theirs], merge.edits, message)
    kept = _hold_lost(checkout, ours, new, next(iter(repo.merge_bases(old, theirs)), None), names)
    # A file that is meant to stay on this machine leaves history, and not the disk.
    local = Gate(checkout).local_among(taken_out.notes)
    changes = check_out(checkout, ours, new, kept, leave=local)
    return [change for change in changes if change.path not in {*kept, *local}], marks


def _keep_unsent_versions(checkout: Checkout, ours: str, pushed: Sequence[str]) -> None:
    """Copy the versions that only the unsent commits hold, since those become one."""
    repo = checkout.repo
    current = {blob.oid for blob in repo.blobs(ours).values()}
    versions = [
        (path, oid)
        for commit in reversed(log(repo, ours, "--not", *pushed))
        for path, oid in sorted(versions_in([commit]))
        if oid not in current
    ]
    for (path, _), data in zip(versions, read_blobs(repo, versions), strict=True):
        unversioned.keep(checkout.location, path, data)


def learn_earlier_purges(checkout: Checkout, theirs: str) -> None:
    """Before joining a remote, recognise what was purged there in the files that are here."""
    repo = checkout.repo
    purges = log(repo, f"--grep=^{messages.OP}: {PURGE}$", theirs, diffs=False)
    if not purges:
        return
    names, there = purged_names(purges), repo.blobs(theirs)
    texts, notes = set(), []
    for path in split_z(checkout.git.run("ls-files", "-z", "--cached", "--others")):
        if path not in there and fingerprint(path) in names:
            notes.append(as_text(path, on_disk(checkout, path) or b""))
    listed = checkout.git.run("grep", "-lz", "--fixed-strings", MARKER, theirs, "--", ok=(0, 1))
    for path in (name.partition(":")[2] for name in split_z(listed)):
        lines = as_text(path, read_blob(repo, path, there[path].oid)).splitlines()
        own = as_text(path, on_disk(checkout, path) or b"")
        texts |= replaced_texts(own, set(lines))
    Purged(checkout).remember(texts, notes)


def _withdraw_clashes(merge: TreeMerge, names: dict[str, str]) -> list[messages.Mark]:
    """Undo each clash in those files, since keeping both sides would send the dropped text."""
    marks = []
    for clash in merge.clashes:
        if clash.mark.path in names:
            for path in (clash.mark.path, names[clash.mark.path], clash.mark.detail):
                merge.edits.pop(path or "", None)
        else:
            marks.append(clash.mark)
    return marks


def _hold_lost(
    checkout: Checkout, ours: str, new: str, fork: str | None, names: dict[str, str]
) -> dict[str, Blob]:
    """Hold the files that lost text, and return for each a version with that text and the new."""
    repo = checkout.repo
    mine, committed = repo.blobs(ours, names), repo.blobs(new, names)
    at_fork = repo.blobs(fork, names.values())
    holds = Holds(checkout)
    kept = {}
    for path, blob in mine.items():
        kept[path] = _combined(repo, path, at_fork.get(names[path]), blob, committed.get(path))
        holds.files[path] = Hold(DROPPED, time.time(), committed.get(path), kept[path])
    holds.save()
    return kept


def _combined(repo: Repo, path: str, base: Blob | None, ours: Blob, theirs: Blob | None) -> Blob:
    if not theirs or not theirs.is_file:
        return ours
    before = read_blob(repo, path, base.oid) if base and base.is_file else None
    one, other = (read_blob(repo, path, blob.oid) for blob in (ours, theirs))
    merged = merge_file(path, before, one, other)
    return store_blob(repo, path, merged.data, ours.mode) if merged else ours
