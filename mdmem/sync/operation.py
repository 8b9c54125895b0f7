"""An mdmem operation: a guarded write that is a commit of its own."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from mdmem.base.errors import MdmemError, storage_errors
from mdmem.notes.write import Swap, blob_id
from mdmem.sync import stale_buffers, unfinished, unversioned
from mdmem.sync.apply import recover
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import store_blob
from mdmem.sync.health import push_warning
from mdmem.sync.integrate import kept_out, rescue_strays
from mdmem.sync.local_changes import Own, commit_local_changes, commit_saves
from mdmem.sync.policy import LOCAL_ONLY
from mdmem.sync.repo import FILE, Blob, Change, as_edits
from mdmem.sync.unfinished import CAPTURE


class Write(NamedTuple):
    """A file as it was read, and as it is to be. None is no file."""

    path: str
    before: bytes | None
    after: bytes | None
    moved_from: str | None = None

    def as_swap(self, head: str | None) -> Swap:
        expected = None if self.before is None else blob_id(self.before)
        return Swap(self.path, self.after, expected, head, moved_from=self.moved_from)


class Operation:
    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self.pause = checkout.pause()
        self.warnings: list[str] = []
        try:
            recover(checkout)
        except MdmemError as error:
            self.pause = error

    def write(
        self, op: str, title: str, writes: Sequence[Write], *trailers: tuple[str, object]
    ) -> None:
        """Commit any version that git has not seen, make the writes, and commit those.

        The note is saved even when git cannot be used. A warning then says so.
        """
        checkout = self.checkout
        head = None
        blobs: dict[str, Blob] = {}
        skipped: dict[str, str] = {}
        drafts = unfinished.release(checkout, [write.path for write in writes])
        if not self.pause:
            try:
                head, blobs, skipped = self._commit_unseen(writes, drafts if op == CAPTURE else {})
            except MdmemError as error:
                self.pause = error
        self._keep_unversioned(
            [w for w in writes if (self.pause or w.path in skipped) and op != CAPTURE]
        )
        due = [w for w in writes if w.before != w.after or w.path in drafts]
        writes = [write for write in writes if write.before != write.after]
        swaps = [write.as_swap(head) for write in writes]
        checkout.touched |= {write.path for write in writes}
        batch = checkout.shelf.write(swaps, {})
        try:
            with storage_errors():
                if not self.pause:
                    changes = self._changes(
                        blobs, [(w.path, w.after) for w in due if w.path not in skipped]
                    )
                    if changes or trailers:
                        message = checkout.message(op, title, *trailers)
                        commit = checkout.repo.commit([head], as_edits(changes), message)
                        checkout.repo.move_head(commit, head)
                        checkout.repo.set_index(as_edits(changes))
                        stale_buffers.note_replaced(checkout, changes)
                # With git paused, strays wait on the shelf. With none at all, they become copies.
                if not checkout.keeps_history or (not self.pause and any(batch.strays())):
                    rescue_strays(checkout)
        except MdmemError as error:
            self.pause = error
        if writes and checkout.keeps_history and op != CAPTURE:
            outside = self.pause or all(write.path in skipped for write in writes)
            last = {"title": title, "after": head} if outside else {}
            with suppress(OSError):  # An error would invite repeating a write that was made.
                checkout.remember("outside-git", last, durable=False)
        self.warn(skipped)

    def write_many(self, op: str, title: str, writes: Iterable[Write]) -> dict[str, str]:
        """Like `write`, for more notes than memory should hold at once. Returns those refused."""
        checkout, paths = self.checkout, set[str]()
        if not self.pause:
            commit_local_changes(checkout)
        head = None if self.pause else checkout.repo.head()

        def swaps() -> Iterator[Swap]:
            for write in writes:
                paths.add(write.path)
                if write.before and (self.pause or kept_out(checkout, [write.path], head)):
                    self._keep_unversioned([write])
                yield write.as_swap(head)

        batch = checkout.shelf.stage(swaps(), {})
        checkout.touched |= paths
        refused = batch.run()
        batch.finish()

        if paths and not self.pause:
            commit_local_changes(checkout, own=Own(op, title, paths))
            checkout.remember("outside-git", {}, durable=False)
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
            checkout.shelf.write([write.as_swap(head)], {})

    def _commit_unseen(
        self, writes: Sequence[Write], drafts: dict[str, str]
    ) -> tuple[str | None, dict[str, Blob], dict[str, str]]:
        checkout, repo = self.checkout, self.checkout.repo
        head, paths = repo.head(), [write.path for write in writes]
        skipped = kept_out(checkout, paths, head)
        withheld = checkout.recall("withheld")
        skipped |= {path: withheld[path]["reason"] for path in paths if path in withheld}
        limit = checkout.settings.limits_sync
        large = (write.path for write in writes if len(write.after or b"") > limit)
        skipped |= dict.fromkeys(large, f"it is over the limit of {limit:,} bytes (limits.sync)")
        blobs = repo.blobs(head, paths)
        # A missing or empty file holds nothing that a commit could save.
        found = [
            (w.path, w.before)
            for w in writes
            if w.before and w.path not in skipped and drafts.get(w.path) != blob_id(w.before)
        ]
        if unseen := self._changes(blobs, list(found)):
            head = commit_saves(checkout, head, unseen)
            repo.set_index(as_edits(unseen))
            blobs = repo.blobs(head, paths)
        return head, blobs, skipped

    def _changes(
        self, blobs: dict[str, Blob], files: list[tuple[str, bytes | None]]
    ) -> list[Change]:
        changes = []
        for path, data in files:
            old, new = blobs.get(path), None
            if data is not None:
                mode = old.mode if old and old.is_file else FILE
                unchanged = old and old.oid == blob_id(data)
                new = old if unchanged else store_blob(self.checkout.repo, path, data, mode)
            if old != new:
                changes.append(Change(path, path, old, new))
        return changes

    def _keep_unversioned(self, writes: list[Write]) -> None:
        moved = {write.moved_from for write in writes}
        for path, before, after, _ in writes:
            if before and path not in moved and not (after or b"").startswith(before):
                copy = unversioned.keep(self.checkout.place, path, before)
                if after is None or (self.pause and self.checkout.keeps_history):
                    self.warnings.append(f"git may not hold {path} as it was; a copy is in {copy}")

    def warn(self, skipped: dict[str, str]) -> None:
        if self.pause and self.pause.code != "sync_off":
            self.warnings.append(f"saved here, but not committed: {self.pause}")
        elif not self.pause and (warning := push_warning(self.checkout)):
            self.warnings.append(warning)
        self.warnings += [
            f"{path} is saved here, but not committed: {reason}"
            for path, reason in skipped.items()
            if reason != LOCAL_ONLY
        ]


@contextmanager
def operation(checkout: Checkout) -> Iterator[Operation]:
    """Hold the write lock, so that what is read inside is still there when it is written."""
    if refusal := checkout.read_only():
        raise refusal
    with checkout.write_lock():
        yield Operation(checkout)
