"""Bringing the working tree, the branch and git's index to a new commit, with a journal."""

import os
from collections import Counter
from collections.abc import Iterator
from typing import Any

from mdmem.base.patterns import fold
from mdmem.base.settings import VAULT_CONFIG
from mdmem.notes.write import Batch, Swap, blob_id, read_if_there
from mdmem.sync import policy, stale_buffers
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import read_blobs
from mdmem.sync.repo import EXECUTABLE, Blob, Change

# A path is *withheld* when the branch holds something there that this disk does not. Its record
# has the reason, and the blob and commit that the file on disk, if there is one, is based on.
Withheld = dict[str, dict[str, Any]]


def check_out(checkout: Checkout, old: str | None, new: str) -> list[Change]:
    """Under the write lock, move from `old`, which is HEAD, to `new`."""
    changes = checkout.repo.diff(old, new)
    _carry_out(checkout, old, new, changes)
    stale_buffers.note_replaced(checkout, changes)
    return changes


def retry_withheld(checkout: Checkout) -> None:
    """Under the write lock, write what could not be written before, if now it can be."""
    if (withheld := checkout.recall("withheld")) and (head := checkout.repo.head()):
        blobs = checkout.repo.blobs(head, withheld)
        _carry_out(checkout, head, head, [Change(p, p, None, blobs.get(p)) for p in withheld])


def recover(checkout: Checkout) -> None:
    """Under the write lock, finish what a crash interrupted."""
    for batch in checkout.shelf.batches():
        if batch.finished:
            continue
        purpose = batch.purpose
        if "new" not in purpose:
            batch.run()
        elif checkout.keeps_history and checkout.repo.head() in (purpose["old"], purpose["new"]):
            _finish(checkout, batch)
        else:
            # The user has moved on. What was written is now theirs, and merges like any edit.
            batch.run(only_begun=True)
        batch.finish()


def _carry_out(checkout: Checkout, old: str | None, new: str, changes: list[Change]) -> None:
    withheld: Withheld = checkout.recall("withheld")
    before = dict(withheld)
    origins = {
        path: withheld.pop(path, {"base": old, "expected": _file_id(blob)})
        for _, path, blob, _ in changes
    }
    obstacles = _obstacles(checkout, new, changes, origins)
    targets: dict[str, Blob | None] = {}
    for _, path, _, blob in changes:
        origin, reason = origins[path], blob and policy.unwritable(path, blob)
        if path in obstacles:
            withheld[path] = origin | {"reason": obstacles[path]}
        elif reason and blob:
            if policy.is_safe(path) and origin["expected"]:
                targets[path] = None
            elif path in before and policy.is_safe(path) and _is_plain_file(checkout, path):
                continue  # Someone has saved a real file under that name, and it takes over.
            withheld[path] = {"reason": reason, "base": new, "expected": None}
        # Were its removal followed, this machine would take its own vault for unmounted.
        elif policy.is_safe(path) and (blob or path != VAULT_CONFIG):
            targets[path] = blob
    if old == new and not targets and withheld == before:
        return
    purpose: dict[str, Any] = {"old": old, "new": new, "withheld": withheld, "origins": origins}
    purpose["index"] = {path: blob for _, path, _, blob in changes}
    batch = checkout.shelf.stage(_swaps(checkout, targets, origins), purpose)
    _finish(checkout, batch)
    batch.finish()


def _file_id(blob: Blob | None) -> str | None:
    return blob.oid if blob and blob.is_file else None


def _is_plain_file(checkout: Checkout, path: str) -> bool:
    return os.path.isfile(checkout.root / path) and not os.path.islink(checkout.root / path)


def _obstacles(
    checkout: Checkout, new: str, changes: list[Change], origins: Withheld
) -> dict[str, str]:
    """Files in the way that git does not hold and so could not merge. They are left alone."""
    repo = checkout.repo
    differing = [
        path
        for path, origin in origins.items()
        if policy.is_safe(path)
        and _is_plain_file(checkout, path)
        and (
            not os.access(checkout.root / path, os.R_OK)
            or (checkout.root / path).stat().st_size > checkout.settings.limits_sync
            or blob_id(read_if_there(checkout.root / path) or b"") != origin["expected"]
        )
    ]
    untracked = [path for path in differing if not origins[path]["expected"]]
    reasons = dict.fromkeys(policy.ignored(repo, untracked), "git ignores it here")
    reasons |= policy.uncommittable(repo, checkout.settings, differing)
    obstacles = {
        path: f"this machine's own file is kept, as {why}"
        for path, why in reasons.items()
        # `git-crypt unlock` needs every file checked out, so there this one becomes a copy.
        if not why.startswith(policy.NO_FILTER)
    }
    if repo.is_on("core.ignorecase"):
        tree = sorted(repo.blobs(new))
        count = Counter(map(fold, tree))
        arriving = {c.path for c in changes if c.new and not origins[c.path]["expected"]}
        taken = {fold(path) for path in tree if path not in arriving}
        for path in sorted(path for path in arriving if count[fold(path)] > 1):
            if fold(path) in taken:
                obstacles[path] = "another file has the same name on this file system"
            taken.add(fold(path))
    return obstacles


def _swaps(
    checkout: Checkout, targets: dict[str, Blob | None], origins: Withheld
) -> Iterator[Swap]:
    wanted = [(path, blob.oid) for path, blob in targets.items() if blob]
    contents = read_blobs(checkout.repo, wanted)
    for path, blob in targets.items():
        data = next(contents) if blob else None
        executable = blob.mode == EXECUTABLE if blob else None
        yield Swap(path, data, origins[path]["expected"], origins[path]["base"], executable)


def _finish(checkout: Checkout, batch: Batch) -> None:
    """Every step can be repeated, so a crash at any point is mended by running it again."""
    repo, purpose = checkout.repo, batch.purpose
    checkout.touched |= purpose["index"].keys()
    withheld = dict(purpose["withheld"])
    for path, error in batch.run().items():
        withheld[path] = purpose["origins"][path] | {"reason": error.strerror}
    checkout.remember("withheld", withheld)
    if repo.head() != purpose["new"]:
        repo.move_head(purpose["new"], purpose["old"])
    edits = {p: blob and Blob(*blob) for p, blob in purpose["index"].items() if policy.is_safe(p)}
    repo.set_index(edits, withheld.keys() & edits.keys())
