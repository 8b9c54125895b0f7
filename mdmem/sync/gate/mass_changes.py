"""Counting losses over time: holding a mass change made here, and flagging one that arrives."""

import os
import posixpath
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import Any

from mdmem.merge.kinds import DELETE_EDIT
from mdmem.notes.names import through_link
from mdmem.sync import messages
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import read_blob, read_blobs
from mdmem.sync.gate.holds import PUT_BACK, Holds, holds_for
from mdmem.sync.gate.losses import SPAN_SECONDS, Loss, LossCount, possible_losses, resembles
from mdmem.sync.gate.verdicts import DROPPED, LINKED, MASS_KINDS, REMOVED, ROLLED_BACK
from mdmem.sync.history import Commit, log
from mdmem.sync.repo import Blob, BlobChange, Repo, as_edits

_MADE_HERE, _ARRIVED = "losses", "arrived-losses"
_RESTORING = (PUT_BACK, "revert", "restore", "undo")


def hold_mass_change(checkout: Checkout, holds: Holds, changes: Sequence[BlobChange]) -> None:
    """Under the write lock, count changes that are about to be committed. Hold them if many."""
    now = time.time()
    _hold_links(checkout, holds, changes)
    _release_moved(holds, changes)
    _hold_copies(checkout, holds, changes)
    changes = [change for change in changes if change.source not in holds.files]
    added = [change.path for change in changes if not change.old]
    count = LossCount(checkout, checkout.repo.head(), as_edits(changes), added)
    fresh = possible_losses(checkout, changes, now)
    if fresh or _is_under_way(holds):
        _hold(checkout, holds, count, fresh, changes)
    holds.save()


def hold_committed_losses(checkout: Checkout, pushed: str, commits: Sequence[Commit]) -> None:
    """Under the write lock, do the same for the `commits` that other tools made since `pushed`."""
    head = checkout.repo.head()
    fresh, added = _losses_in(checkout, pushed, head, commits, lambda each: each.is_foreign)
    if fresh:
        holds = Holds(checkout)
        changes = [change for each in commits if each.is_foreign for change in each.changes]
        _hold_links(checkout, holds, changes)
        _hold(checkout, holds, LossCount(checkout, head, {}, added), fresh, [])
        holds.save()
        take_back_committed(checkout, holds)


def take_back_committed(checkout: Checkout, holds: Holds) -> None:
    """Under the write lock, undo what another tool has committed of the held changes."""
    repo = checkout.repo
    head = repo.head() if holds.files else None
    pushed = checkout.published() if head else None
    if not head or not pushed or head == pushed:
        return
    commits = log(repo, "--first-parent", head, f"^{pushed}", diffs=False)
    if foreign := list(takewhile(lambda commit: commit.is_foreign, commits)):
        # After a `git pull`, going back further would undo what that brought.
        has_pulled = any(len(commit.parents) > 1 for commit in foreign)
        before = repo.merge_bases(head, pushed) if has_pulled else foreign[-1].parents
        changes = repo.diff(next(iter(before), None), head)
        _put_back(checkout, [change for change in changes if change.path in holds.files])


def flag_arrivals(checkout: Checkout, old: str, new: str, commits: Sequence[Commit]) -> None:
    """Under the write lock, flag a mass change that took the remote from `old` to `new`."""
    holds = Holds(checkout)
    fresh, added = _losses_in(checkout, old, new, commits, _was_not_asked_for)
    if not fresh and not holds.arrived:
        return
    for commit in (each for each in commits if each.op in _RESTORING):
        for path in as_edits(commit.changes):
            holds.arrived.pop(path, None)
    repo = checkout.repo
    survivors = _survivors(repo, [*log(repo, "HEAD", f"^{new}", diffs=False), *commits])
    if fresh:
        gone = dict.fromkeys([*survivors, *_succeeded(repo, new, fresh)])
        count = LossCount(checkout, new, gone, added)
        losses = count.confirmed(_with_earlier(checkout, _ARRIVED, fresh))
        for loss in count.accidents(losses):
            holds.arrived |= holds_for(loss.change, str(loss.kind))
        _remember(checkout, _ARRIVED, losses)
    # A file that an edit has kept lacks what it had gained since the version that was edited.
    for path in survivors.keys() & holds.arrived.keys():
        holds.arrived[path] = holds.arrived[path]._replace(found=survivors[path], checked=None)
    holds.end_returned()


def _succeeded(repo: Repo, commit: str, losses: Sequence[Loss]) -> Iterator[str]:
    """Yield the removed files whose names have since gone to other notes."""
    removed = {loss.change.path: loss.change.old for loss in losses if loss.kind == REMOVED}
    for path, now in repo.blobs(commit, removed).items():
        if (old := removed[path]) and now.is_file and now != old:
            one, other = read_blobs(repo, [(path, old.oid), (path, now.oid)])
            if not resembles(one, other):
                yield path


def _survivors(repo: Repo, commits: Sequence[Commit]) -> dict[str, Blob]:
    """Return the files that one side of a merge removed and the other edited, as they began."""
    found: dict[str, Blob] = {}
    for commit in reversed(commits):
        paths = _kept_by_an_edit(commit)
        if paths and len(commit.parents) > 1:
            found |= repo.blobs(next(iter(repo.merge_bases(*commit.parents)), None), paths)
    return found


def _kept_by_an_edit(commit: Commit) -> list[str]:
    return [mark.path for mark in commit.marks(messages.CONFLICT) if mark.word == DELETE_EDIT]


def forget_arrivals(checkout: Checkout) -> None:
    checkout.save_state(_ARRIVED, {}, durable=False)


def _was_not_asked_for(commit: Commit) -> bool:
    """Say whether a commit is anything but a person's own command, such as `rm` or `allow`."""
    is_agents = commit.trailer(messages.AGENT) and commit.op != "sweep"
    return commit.op in (None, "save") or bool(is_agents)


def _is_under_way(holds: Holds) -> bool:
    recent = time.time() - SPAN_SECONDS
    return any(hold.kind in MASS_KINDS and hold.since > recent for hold in holds.files.values())


def _hold(
    checkout: Checkout,
    holds: Holds,
    count: LossCount,
    fresh: list[Loss],
    pending: Sequence[BlobChange],
) -> None:
    under_way = _is_under_way(holds)
    losses = count.confirmed(_with_earlier(checkout, _MADE_HERE, fresh), now=under_way)
    accidents = losses if under_way else count.accidents(losses)
    if not accidents and not under_way:
        _remember(checkout, _MADE_HERE, losses)
        return
    for loss in accidents:
        holds.files |= holds_for(loss.change, str(loss.kind))
    # What is not counted goes with them: programs' files, and what a backup moves or brings back.
    others = [change for change in pending if change.path not in holds.files]
    brought_back = count.old_versions([c for c in others if not c.old or c.source != c.path])
    for change in others:
        if change in brought_back:
            holds.files |= holds_for(change, ROLLED_BACK)
        elif accidents and not change.new:
            holds.files |= holds_for(change, REMOVED)
    holds.save()
    _put_back(checkout, [loss.change for loss in accidents])
    _remember(checkout, _MADE_HERE, [])


def _put_back(checkout: Checkout, changes: list[BlobChange]) -> None:
    """Commit the earlier versions of those that were committed already. The disk stays as it is."""
    repo = checkout.repo
    head = repo.head()
    wanted = as_edits(change.reversed for change in changes)
    committed = repo.blobs(head, wanted)
    edits = {path: blob for path, blob in wanted.items() if committed.get(path) != blob}
    if edits:
        message = checkout.message(PUT_BACK, messages.subject("Put back", list(edits)))
        commit = repo.commit([head], edits, message)
        repo.set_index(edits)
        repo.move_head(commit, head)


def _hold_links(checkout: Checkout, holds: Holds, changes: Sequence[BlobChange]) -> None:
    """Hold even one file that a symbolic link has replaced: its owner believes that it syncs."""
    for change in changes:
        is_link = change.new and not change.new.is_file
        is_behind_link = not change.new and through_link(checkout.root, change.path)
        if change.old and change.old.is_file and (is_link or is_behind_link):
            holds.files |= holds_for(change, LINKED)
    for change in changes:
        if change.new and not change.new.is_file and holds.verdicts([change.path]):
            holds.files |= holds_for(change, LINKED)


def _release_moved(holds: Holds, changes: Sequence[BlobChange]) -> None:
    """End the hold on a removed file that has come back in another folder."""
    new = {(change.path.rpartition("/")[2], change.new) for change in changes if not change.old}
    for path, hold in list(holds.files.items()):
        if hold.kind == REMOVED and (path.rpartition("/")[2], hold.base) in new:
            del holds.files[path]


def _hold_copies(checkout: Checkout, holds: Holds, changes: Sequence[BlobChange]) -> None:
    """Keep holding a file that is moved, and text that a rewrite dropped wherever it is copied."""
    repo = checkout.repo
    held = {path: hold for path, hold in holds.files.items() if hold.found and hold.found.is_file}
    if not held:
        return
    moved = {
        posixpath.basename(path): hold.kind
        for path, hold in held.items()
        if not os.path.lexists(checkout.root / path)
    }
    dropped = [(path, x.found.oid) for path, x in held.items() if x.found and x.kind == DROPPED]
    present = repo.sizes([oid for _, oid in dropped])
    texts = list(read_blobs(repo, [each for each in dropped if each[1] in present]))
    for change in changes:
        if not change.new or not change.new.is_file or change.old:
            continue
        kind = moved.get(posixpath.basename(change.path))
        if texts and not kind:
            data = read_blob(repo, change.path, change.new.oid)
            kind = DROPPED if any(resembles(data, text) for text in texts) else None
        if kind:
            holds.files |= holds_for(change, kind)


def _losses_in(
    checkout: Checkout,
    old: str,
    new: str | None,
    commits: Sequence[Commit],
    is_suspect: Callable[[Commit], bool],
) -> tuple[list[Loss], list[str]]:
    """Return the possible losses that suspect commits left between two trees, and the new files."""
    if not any(map(is_suspect, commits)):
        return [], []
    overall = checkout.repo.diff(old, new, renames=True)
    survivors = {path for commit in commits for path in _kept_by_an_edit(commit)}
    moved = {x.source for x in overall if x.source != x.path and x.path not in survivors}
    # Each commit is read by itself, since what it destroyed may be newer than `old`.
    losses: dict[str, Loss] = {}
    for commit in filter(is_suspect, reversed(commits)):
        changes = (change for change in commit.changes if change.new or change.path not in moved)
        for loss in possible_losses(checkout, changes, _moment(commit)):
            earlier = losses.get(loss.change.path)
            if loss.kind or not (earlier and earlier.kind):
                losses[loss.change.path] = loss
    # A merge lists no change for a file of which it only took one side's version.
    if merge := next((each for each in commits if len(each.parents) > 1 and not each.op), None):
        listed = {path for commit in commits for path in as_edits(commit.changes)}
        changes = (change for change in overall if change.path not in listed)
        losses |= {x.change.path: x for x in possible_losses(checkout, changes, _moment(merge))}
    return list(losses.values()), [change.path for change in overall if not change.old]


def _moment(commit: Commit) -> float:
    """Return a commit's time, with a fraction that tells it from others of the same second."""
    return commit.seconds + int(commit.id[:5], 16) / 16**5


def _with_earlier(checkout: Checkout, name: str, fresh: list[Loss]) -> list[Loss]:
    """Return the fresh losses with those of the span before them, one for each file."""
    since = min((loss.at for loss in fresh), default=time.time()) - SPAN_SECONDS
    stored = map(_read_loss, checkout.load_state(name).get("losses", ()))
    losses = {loss.change.path: loss for loss in stored if loss.at >= since}
    return list((losses | {loss.change.path: loss for loss in fresh}).values())


def _read_loss(stored: Any) -> Loss:
    (source, path, old, new), at, kind = stored
    return Loss(BlobChange(source, path, old and Blob(*old), new and Blob(*new)), at, kind)


def _remember(checkout: Checkout, name: str, losses: list[Loss]) -> None:
    checkout.save_state(name, {"losses": losses}, durable=False)
