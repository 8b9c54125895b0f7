"""Sending commits in several pushes, to a host that limits the size of one."""

from contextlib import suppress

from mdmem.errors import MdmemError
from mdmem.sync import messages
from mdmem.sync.checkout import Checkout
from mdmem.sync.history import Commit, log
from mdmem.sync.push.replay import replace_head, replay, versions_in
from mdmem.sync.remote import UPLOADS, Refused, Remote
from mdmem.sync.repo import BlobChange, as_edits

# About what a commit and its trees add to a push, and what each file's entry does.
COMMIT_BYTES, ENTRY_BYTES = 300, 60


class _Parts:
    """Each refusal halves the size of a part. A commit that is larger than a part is split."""

    def __init__(self, checkout: Checkout, remote: Remote, theirs: str | None) -> None:
        self.checkout, self.repo, self.remote = checkout, checkout.repo, remote
        self.theirs = theirs
        self.uploads: dict[str, str] = {}
        self.sizes: dict[str, int] = {}

    def send(self, commits: list[Commit]) -> None:
        head = commits[0].id
        self.sizes = self.repo.sizes({oid for _, oid in versions_in(commits)})
        budget = sum(map(self._size, commits)) // 2
        while head != self.theirs:
            sent = filter(None, (self.theirs, *self.uploads.values()))
            waiting = log(self.repo, "--topo-order", head, "--not", *sent)[::-1]
            part = self._first_part(waiting, budget)
            size = sum(map(self._size, part))
            if size > budget and _can_be_split(part[0]):
                head = self._split(part[0], budget, head)
                continue
            try:
                self._push(part[-1].id)
            except Refused as again:
                if not again.too_large:
                    raise
                if len(part) == 1 and not _can_be_split(part[0]):
                    raise _naming_its_file(part[0], again) from None
                budget = size // 2

    def _size(self, commit: Commit) -> int:
        return COMMIT_BYTES + sum(map(self._size_of_change, commit.changes))

    def _size_of_change(self, change: BlobChange) -> int:
        is_new = change.new and change.new != change.old
        return ENTRY_BYTES + (self.sizes.get(change.new.oid, 0) if change.new and is_new else 0)

    def _first_part(self, commits: list[Commit], budget: int) -> list[Commit]:
        """Return the oldest commits that fit, and at least one."""
        part = commits[:1]
        budget -= self._size(part[0])
        for commit in commits[1:]:
            budget -= self._size(commit)
            if budget < 0:
                break
            part.append(commit)
        return part

    def _push(self, commit: str) -> None:
        if self.theirs is None or self.repo.is_ancestor(self.theirs, commit):
            self.remote.push(commit)
            self.theirs = commit
        else:
            # It is on the far side of a merge, so the branch cannot move to it yet.
            self.remote.push(commit, branch=f"{UPLOADS}{commit}")
            self.uploads[f"{UPLOADS}{commit}"] = commit

    def _split(self, commit: Commit, budget: int, head: str) -> str:
        """Replace a commit with several that fit, and return what takes the place of `head`."""
        groups: list[list[BlobChange]] = []
        room = 0
        for change in commit.changes:
            if not groups or room < self._size_of_change(change):
                groups.append([])
                room = budget - COMMIT_BYTES
            groups[-1].append(change)
            room -= self._size_of_change(change)
        tip = next(iter(commit.parents), None)
        for number, group in enumerate(groups, 1):
            title = f"{commit.subject} (part {number} of {len(groups)})"
            tip = self.repo.commit([tip], as_edits(group), messages.message(title, commit.trailers))
        later = log(self.repo, head, f"^{commit.id}")
        new_head = replay(self.repo, later, (), {commit.id: tip}) if later else tip
        assert new_head
        with self.checkout.write_lock():
            replace_head(self.checkout, head, new_head, ())
        return new_head


def _can_be_split(commit: Commit) -> bool:
    return len(commit.changes) > 1 and len(commit.parents) < 2


def _naming_its_file(commit: Commit, refusal: Refused) -> Refused:
    """Add the file that is too large by itself to the host's words."""
    names = "".join(f"; {change.path} alone is too large" for change in commit.changes[:1])
    return Refused(refusal.reason + names)


def send_in_parts(
    checkout: Checkout, remote: Remote, theirs: str | None, commits: list[Commit]
) -> None:
    parts = _Parts(checkout, remote, theirs)
    try:
        parts.send(commits)
    finally:
        if parts.uploads:
            with suppress(MdmemError):
                remote.delete(parts.uploads)
