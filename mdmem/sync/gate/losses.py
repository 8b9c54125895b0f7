"""Telling an accident from ordinary work: many files removed, emptied or rolled back together."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from mdmem.git.runner import split_z
from mdmem.notes.names import is_visible
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import read_blobs
from mdmem.sync.gate.verdicts import EMPTIED, REMOVED, ROLLED_BACK
from mdmem.sync.repo import MOST_ARGUMENTS, Blob, BlobChange, read_changes

SPAN_SECONDS = 600
MANY = 20
"""So many losses within the span are an accident in any vault."""
SEVERAL = 5
"""So many are one if they are over half of the vault, or came at once with a rollback."""
FEW = 3
"""So many are one if nothing is left, or they are all rollbacks that came at once."""
# A file that is this much older than the edit that it replaces comes from a backup.
BACKUP_AGE_SECONDS = 86400
LEAST_LIKENESS = 0.6


class Loss(NamedTuple):
    change: BlobChange
    at: float
    kind: str | None
    """It is None for an edit that has not been compared with its file's history yet."""


def possible_losses(checkout: Checkout, changes: Iterable[BlobChange], at: float) -> list[Loss]:
    """Return the changes to the user's own files that take text away, or may."""
    repo = checkout.repo
    losses = []
    for change in changes:
        source, _, old, new = change
        if not old or not old.is_file or repo.is_blank(old) or not is_visible(source):
            continue
        if not new or not new.is_file:
            losses.append(Loss(change, at, REMOVED))
        elif repo.is_blank(new):
            losses.append(Loss(change, at, EMPTIED))
        elif new.oid != old.oid:
            losses.append(Loss(change, at, None))
    return losses


def resembles(one: bytes, other: bytes) -> bool:
    """Say whether two files have most of their words in common."""
    a, b = (set(re.findall(rb"[\w\x80-\xff]+", data)) for data in (one, other))
    return one == other or len(a & b) > LEAST_LIKENESS * len(a | b)


class LossCount:
    """It judges losses against the vault as it is: `head`, with the `pending` edits on top."""

    def __init__(
        self,
        checkout: Checkout,
        head: str | None,
        pending: dict[str, Blob | None],
        added: Collection[str],
    ) -> None:
        self.checkout = checkout
        self.head = head
        self.pending = pending
        self.added = set(added)

    @cached_property
    def _tree(self) -> dict[str, Blob]:
        files = {**self.checkout.repo.blobs(self.head), **self.pending}
        return {path: blob for path, blob in files.items() if blob and is_visible(path)}

    def confirmed(self, losses: Sequence[Loss], *, now: bool = False) -> list[Loss]:
        """Drop the ordinary edits, the moves and what has come back.

        That reads history, so unless it is wanted `now` it waits until the losses could matter.
        """
        known = sum(1 for loss in losses if loss.kind)
        at_once = max(Counter(loss.at for loss in losses).values(), default=0)
        if not losses or not (now or len(losses) >= SEVERAL or max(known, at_once) >= FEW):
            return list(losses)
        edits = [loss.change for loss in losses if not loss.kind]
        old = self.old_versions(edits)
        wiped = self._wiped(edits) - old
        losses = [x._replace(kind=EMPTIED) if x.change in wiped else x for x in losses]
        real = [loss for loss in losses if loss.kind or loss.change in old]
        lasting = [loss for loss in real if self._lasts(loss)]
        moved = self._moved([loss.change for loss in lasting if not loss.change.new])
        return [
            loss._replace(kind=loss.kind or ROLLED_BACK)
            for loss in lasting
            if loss.change not in moved
        ]

    def _wiped(self, edits: Sequence[BlobChange]) -> set[BlobChange]:
        """Return the edits that fill a file with zeros, or several different ones with one text."""
        repo = self.checkout.repo
        replaced = defaultdict(set)
        for change in edits:
            if change.new:
                replaced[change.new.oid].add(change.old)
        wiped = {oid for oid, versions in replaced.items() if len(versions) >= FEW}
        for oid, size in repo.sizes(replaced).items() if replaced else ():
            if oid == repo.object_id("blob", bytes(size)):
                wiped.add(oid)
        return {change for change in edits if change.new and change.new.oid in wiped}

    def _lasts(self, loss: Loss) -> bool:
        now = self._tree.get(loss.change.path)
        return now == loss.change.new or (now is None and loss.kind == EMPTIED)

    def accidents(self, losses: Sequence[Loss]) -> list[Loss]:
        """Return those of the confirmed losses that are part of a mass change."""
        losses = sorted((loss for loss in losses if loss.kind), key=lambda loss: loss.at)
        if len(losses) < FEW:
            return []
        repo = self.checkout.repo
        lost = {loss.change.path for loss in losses}
        intact = sum(path not in lost and not repo.is_blank(x) for path, x in self._tree.items())
        at_once = Counter(loss.at for loss in losses)
        rollbacks = Counter(loss.at for loss in losses if loss.kind == ROLLED_BACK)
        found: list[Loss] = []
        first = taken = 0
        for last, loss in enumerate(losses, 1):
            while loss.at - losses[first].at > SPAN_SECONDS:
                first += 1
            count = last - first
            is_restore = rollbacks[loss.at] >= (1 if at_once[loss.at] >= SEVERAL else FEW)
            is_most = count > intact and count >= (SEVERAL if intact else FEW)
            if count >= MANY or is_most or is_restore:
                found += losses[max(first, taken) : last]
                taken = last
        return found

    def old_versions(self, changes: Sequence[BlobChange]) -> set[BlobChange]:
        """Return the changes that bring back a version older than the one that they replace."""
        if not changes or not self.head:
            return set()
        history, edited_at = self._history({change.path for change in changes})
        found = set()
        for change in changes:
            earlier = history[change.path]
            # For a change that is committed already, what came after it says nothing.
            if self.pending.get(change.path) != change.new:
                earlier = earlier[earlier.index(change) :] if change in earlier else []
            # Returning to the newer of two versions undoes a rollback, and is none itself.
            age = {each.old: position for position, each in enumerate(earlier)}
            replaced = change.old if change.source == change.path else None
            is_older = age.get(change.new, -1) > age.get(replaced, -1)
            if is_older or self._is_from_backup(change.path, edited_at.get(change.path)):
                found.add(change)
        return found

    def _history(self, paths: set[str]) -> tuple[dict[str, list[BlobChange]], dict[str, int]]:
        """Return the changes that replaced a version of each path, newest first.

        The second value is when each was last edited.
        """
        options = ("--date-order", "-m", "--raw", "-z", "--no-abbrev", "--no-renames")
        few = paths if len(paths) <= MOST_ARGUMENTS else ()
        output = self.checkout.git.run("log", *options, "--format=%ct", str(self.head), "--", *few)
        history: dict[str, list[BlobChange]] = defaultdict(list)
        edited_at: dict[str, int] = {}
        seconds = 0
        fields = iter(split_z(output))
        for field in fields:
            if field.isdecimal():
                seconds = int(field)
            elif field.strip():
                (change,) = read_changes([field, next(fields)])
                if change.old and change.path in paths:
                    history[change.path].append(change)
                    if change.new:
                        edited_at.setdefault(change.path, seconds)
        return history, edited_at

    def _is_from_backup(self, path: str, edited_at: int | None) -> bool:
        """A backup can hold a version that was never committed, but it keeps its file's time."""
        if edited_at and path in self.pending:
            with suppress(OSError):
                status = os.lstat(self.checkout.root / path)
                return status.st_mtime + BACKUP_AGE_SECONDS < edited_at <= status.st_ctime + 1
        return False

    def _moved(self, removals: list[BlobChange]) -> set[BlobChange]:
        """Return the removed files that live on under their name in another folder or format."""
        namesakes = defaultdict(list)
        for path in self._tree if removals else ():
            namesakes[PurePosixPath(path).stem].append(path)
        moved, rewritten = set(), []
        for change in removals:
            assert change.old
            paths = namesakes[PurePosixPath(change.source).stem]
            if any(self._tree[path].oid == change.old.oid for path in paths):
                moved.add(change)
            elif new := next((path for path in paths if path in self.added), None):
                rewritten.append((change, change.old, new))
        wanted = []
        for change, old, new in rewritten:
            wanted += [(change.source, old.oid), (new, self._tree[new].oid)]
        contents = read_blobs(self.checkout.repo, wanted)
        return moved | {c for c, _, _ in rewritten if resembles(next(contents), next(contents))}
