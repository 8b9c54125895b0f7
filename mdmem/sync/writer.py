"""The raw write: changing files, and committing that. It judges nothing; `Transaction` does."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import NamedTuple

from mdmem.errors import MdmemError, storage_errors
from mdmem.git.objects import blob_id
from mdmem.notes.write import Swap
from mdmem.sync import stale_buffers, unfinished, unversioned
from mdmem.sync.apply import recover
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import store_blob
from mdmem.sync.gate.gate import Gate
from mdmem.sync.gate.holds import Holds
from mdmem.sync.gate.mass_changes import hold_mass_change, take_back_committed
from mdmem.sync.gate.notice import record_verdicts
from mdmem.sync.gate.verdicts import LOCAL, Verdict, moved_to_held, not_written
from mdmem.sync.health import push_warning
from mdmem.sync.integrate import merge_concurrent_edits
from mdmem.sync.local_changes import Own, commit_local_changes, commit_saves
from mdmem.sync.repo import FILE, Blob, BlobChange, as_edits
from mdmem.sync.unfinished import CAPTURE

# An agent that removes note after note has an accident like any other. A sweep is the user's rule.
_COUNTED_FOR_AGENTS = ("remove", "restore")


class Write(NamedTuple):
    """A file as it was read, and as it is to be. None is no file."""

    path: str
    before: bytes | None
    after: bytes | None
    moved_from: str | None = None

    def as_swap(self, head: str | None) -> Swap:
        expected = None if self.before is None else blob_id(self.before)
        return Swap(self.path, self.after, expected, head, moved_from=self.moved_from)


class WriteWarning(NamedTuple):
    """A warning in parts, since not every caller may be told of every file or cause."""

    text: str
    cause: MdmemError | None = None
    """What follows the text."""
    path: str | None = None
    """The file that the text names."""


class _Plan(NamedTuple):
    """What is known of a write's files before it is made."""

    head: str | None
    committed: dict[str, Blob]
    held: dict[str, Verdict]
    """The files whose new versions are not to be committed."""
    unversioned: set[str]
    """Those whose present versions git does not hold."""


class Writer:
    def __init__(self, checkout: Checkout, waited: float) -> None:
        self.checkout = checkout
        self.waited = waited
        """The seconds that it took to get the write lock."""
        self.pause = checkout.pause()
        self.warnings: list[WriteWarning] = []
        try:
            recover(checkout)
        except MdmemError as error:
            self.pause = error

    def write(
        self, op: str, title: str, writes: Sequence[Write], *trailers: tuple[str, object]
    ) -> None:
        """Commit any version that git has not seen, make the writes, and commit those.

        The note is saved even when git cannot be used, or the gate holds it. A warning says so.
        """
        checkout = self.checkout
        _refuse_held_move(checkout, writes)
        plan = _Plan(None, {}, {}, set())
        drafts = unfinished.release(checkout, [write.path for write in writes])
        if not self.pause:
            try:
                plan = self._commit_unseen(writes, drafts if op == CAPTURE else {})
            except MdmemError as error:
                self.pause = error
        if op != CAPTURE:
            self._keep_unversioned([w for w in writes if self.pause or w.path in plan.unversioned])
        due = [w for w in writes if w.before != w.after or w.path in drafts]
        writes = [write for write in writes if write.before != write.after]
        checkout.touched |= {write.path for write in writes}
        batch = checkout.staging.write([write.as_swap(plan.head) for write in writes], {})
        try:
            with storage_errors():
                if not self.pause:
                    self._commit(op, title, trailers, due, plan)
                # With git paused, concurrent edits wait. With no git at all, they become copies.
                if not checkout.keeps_history or (not self.pause and any(batch.concurrent_edits())):
                    merge_concurrent_edits(checkout)
        except MdmemError as error:
            self.pause = error
        if writes and checkout.keeps_history and op != CAPTURE:
            outside = self.pause or all(write.path in plan.held for write in writes)
            last = {"title": title, "after": plan.head} if outside else {}
            with suppress(OSError):  # An error would invite repeating a write that was made.
                checkout.save_state("outside-git", last, durable=False)
        self.warn(plan.held)

    def _commit(
        self,
        op: str,
        title: str,
        trailers: Sequence[tuple[str, object]],
        writes: list[Write],
        plan: _Plan,
    ) -> None:
        """Commit the writes that the gate lets through. Those that it does not join `plan.held`."""
        checkout, repo = self.checkout, self.checkout.repo
        holds = Holds(checkout)
        on_hold = holds.verdicts(plan.held)
        if on_hold:
            holds.end_returned()
        # The owner's removal of a held file is their word on it, and a restored one has returned.
        removed = {w.path for w in writes if w.after is None and not checkout.agent}
        for path in on_hold.keys() & plan.held.keys():
            if plan.held[path] == on_hold[path] and (path in removed or not holds.verdicts([path])):
                holds.files.pop(path, None)
                if path not in checkout.load_state("withheld"):
                    del plan.held[path]
        holds.save()
        files = [(write.path, write.after) for write in writes if write.path not in plan.held]
        changes = self._changes(plan.committed, files)
        if checkout.agent and op in _COUNTED_FOR_AGENTS:
            hold_mass_change(checkout, holds, changes)
            plan.held.update(holds.verdicts(change.path for change in changes))
            changes = [change for change in changes if change.path not in plan.held]
        if changes or trailers:
            head = repo.head() if holds.files else plan.head
            commit = repo.commit([head], as_edits(changes), checkout.message(op, title, *trailers))
            repo.move_head(commit, head)
            repo.set_index(as_edits(changes))
            stale_buffers.note_replaced(checkout, changes)
        with suppress(OSError):
            verdicts = plan.held | holds.verdicts(holds.files)
            record_verdicts(checkout, verdicts, {write.path for write in writes})

    def write_many(self, op: str, title: str, writes: Iterable[Write]) -> dict[str, str]:
        """Like `write`, for more notes than memory should hold at once. Return those refused."""
        checkout, paths = self.checkout, set[str]()
        if not self.pause:
            commit_local_changes(checkout)
        head = None if self.pause else checkout.repo.head()

        committed = cache(lambda: checkout.repo.blobs(head))

        def is_committed(path: str, data: bytes) -> bool:
            return path in committed() and committed()[path].oid == blob_id(data)

        def swaps() -> Iterator[Swap]:
            for write in writes:
                paths.add(write.path)
                if write.before and (self.pause or not is_committed(write.path, write.before)):
                    self._keep_unversioned([write])
                yield write.as_swap(head)

        batch = checkout.staging.stage(swaps(), {})
        checkout.touched |= paths
        refused = batch.run()
        batch.finish()

        if paths and not self.pause:
            commit_local_changes(checkout, Own(op, title, paths))
            checkout.save_state("outside-git", {}, durable=False)
        self.warn({})
        return {path: str(error.strerror) for path, error in refused.items()}

    def write_unfinished(self, title: str, write: Write) -> None:
        """Write a captured note, and commit it only if that is due."""
        checkout, (path, before, after, _) = self.checkout, write
        if after is None or unfinished.held_back(checkout).get(path):
            self.write(CAPTURE, title, [write])
        elif before != after:
            unfinished.hold(checkout, path, after)
            checkout.touched.add(path)
            head = None if self.pause else checkout.repo.head()
            checkout.staging.write([write.as_swap(head)], {})

    def _commit_unseen(self, writes: Sequence[Write], drafts: dict[str, str]) -> _Plan:
        """Ask the gate about the writes, and commit what they replace if git has not seen it."""
        checkout, repo = self.checkout, self.checkout.repo
        gate = Gate(checkout)
        take_back_committed(checkout, gate.holds)
        head, paths = repo.head(), [write.path for write in writes]
        committed = repo.blobs(head, paths)
        withheld = checkout.load_state("withheld")
        by_path = {path: not_written(withheld[path]) for path in paths if path in withheld}
        by_path |= gate.judge_targets(paths, committed)
        free = [write for write in writes if write.path not in by_path]
        held = by_path | gate.judge_contents((write.path, write.after) for write in free)
        for write in free:
            if write.moved_from and write.path in held:
                held[write.moved_from] = moved_to_held(write.path, held[write.path])
        # A missing or empty file holds nothing that a commit could save.
        unseen = {
            write.path: write.before
            for write in free
            if write.before
            and drafts.get(write.path) != blob_id(write.before)
            and not (write.path in committed and committed[write.path].oid == blob_id(write.before))
        }
        kept_out = gate.judge_contents(unseen.items())
        saves = [(path, data) for path, data in unseen.items() if path not in kept_out]
        if changes := self._changes(committed, saves):
            head = commit_saves(checkout, head, changes)
            repo.set_index(as_edits(changes))
            committed = repo.blobs(head, paths)
        return _Plan(head, committed, held, {*by_path, *kept_out})

    def _changes(
        self, blobs: dict[str, Blob], files: Iterable[tuple[str, bytes | None]]
    ) -> list[BlobChange]:
        changes = []
        for path, data in files:
            old, new = blobs.get(path), None
            if data is not None:
                mode = old.mode if old and old.is_file else FILE
                unchanged = old and old.oid == blob_id(data)
                new = old if unchanged else store_blob(self.checkout.repo, path, data, mode)
            if old != new:
                changes.append(BlobChange(path, path, old, new))
        return changes

    def _keep_unversioned(self, writes: list[Write]) -> None:
        moved = {write.moved_from for write in writes}
        for path, before, after, _ in writes:
            if before and path not in moved and not (after or b"").startswith(before):
                copy = unversioned.keep(self.checkout.location, path, before)
                if after is None or (self.pause and self.checkout.keeps_history):
                    text = f"git may not hold {path} as it was; a copy is in {copy}"
                    self.warnings.append(WriteWarning(text, path=path))

    def warn(self, held: dict[str, Verdict]) -> None:
        if self.pause and self.pause.code != "sync_off":
            self.warnings.append(WriteWarning("saved here, but not committed: ", self.pause))
        elif not self.pause and (warning := push_warning(self.checkout)):
            self.warnings.append(WriteWarning(*warning))
        for path, (kind, reason, hint) in held.items():
            if kind != LOCAL:
                text = f"{path} is saved here, but not committed: {reason}; {hint}"
                self.warnings.append(WriteWarning(text, path=path))
        if notice := self.checkout.location.notice:
            self.warnings.append(WriteWarning(notice))


def _refuse_held_move(checkout: Checkout, writes: Sequence[Write]) -> None:
    """Under its new name, a held change would be taken for a new file."""
    sources = [write.moved_from for write in writes if write.moved_from]
    if sources and (held := Holds(checkout).verdicts(sources)):
        path = min(held)
        raise MdmemError("held", f"{path} cannot be moved while it is held", held[path].hint)


@contextmanager
def writing(checkout: Checkout) -> Iterator[Writer]:
    """Hold the write lock, so that what is read inside is still there when it is written."""
    if refusal := checkout.read_only():
        raise refusal
    asked = time.monotonic()
    with checkout.write_lock():
        yield Writer(checkout, time.monotonic() - asked)
