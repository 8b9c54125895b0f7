"""Bringing the working tree, the branch and git's index to a new commit, with a journal."""

import os
import sys
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from typing import Any

from mdmem.config.settings import VAULT_CONFIG
from mdmem.files.patterns import fold
from mdmem.files.state import read_if_there
from mdmem.git.objects import blob_id
from mdmem.notes.names import is_portable, is_safe
from mdmem.notes.write import Batch, Swap
from mdmem.sync import stale_buffers
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import read_blobs
from mdmem.sync.gate.gate import Gate
from mdmem.sync.gate.verdicts import NO_FILTER
from mdmem.sync.repo import EXECUTABLE, SYMLINK, Blob, BlobChange

# A path is *withheld* when the branch holds something there that this disk does not. Its record
# has the reason, and the blob and commit that the file on disk, if there is one, is based on.
Withheld = dict[str, dict[str, Any]]


def check_out(
    checkout: Checkout,
    old: str | None,
    new: str,
    instead: Mapping[str, Blob] | None = None,
    leave: Container[str] = (),
) -> list[BlobChange]:
    """Under the write lock, move from `old`, which is HEAD, to `new`.

    The disk gets the files of `instead` in place of the commit's, as uncommitted changes. At the
    paths in `leave`, it stays as it is.
    """
    changes = checkout.repo.diff(old, new)
    _carry_out(checkout, old, new, changes, instead or {}, leave)
    stale_buffers.note_replaced(checkout, changes)
    return changes


def retry_withheld(checkout: Checkout) -> None:
    """Under the write lock, write what could not be written before, if now it can be."""
    if (withheld := checkout.load_state("withheld")) and (head := checkout.repo.head()):
        blobs = checkout.repo.blobs(head, withheld)
        changes = [BlobChange(path, path, None, blobs.get(path)) for path in withheld]
        _carry_out(checkout, head, head, changes, {})


def recover(checkout: Checkout) -> None:
    """Under the write lock, finish what a crash interrupted."""
    for batch in checkout.staging.batches():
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


def unwritable(path: str, blob: Blob) -> str | None:
    """Return why something that a commit holds is not written to this disk."""
    if not is_safe(path):
        return "its name is not safe"
    if not blob.is_file:
        return "it is a symbolic link" if blob.mode == SYMLINK else "it is a submodule"
    if sys.platform == "win32" and not is_portable(path):
        return "Windows does not allow its name"
    return None


def _carry_out(
    checkout: Checkout,
    old: str | None,
    new: str,
    changes: list[BlobChange],
    instead: Mapping[str, Blob],
    leave: Container[str] = (),
) -> None:
    withheld: Withheld = checkout.load_state("withheld")
    before = dict(withheld)
    origins = {
        path: withheld.pop(path, {"base": old, "expected": _file_id(blob)})
        for _, path, blob, _ in changes
    }
    obstacles = _obstacles(checkout, new, changes, origins)
    targets: dict[str, Blob | None] = {}
    for _, path, _, blob in changes:
        origin, reason = origins[path], blob and unwritable(path, blob)
        if path in leave:
            continue
        if path in obstacles:
            withheld[path] = origin | {"reason": obstacles[path]}
        elif reason and blob:
            if is_safe(path) and origin["expected"]:
                targets[path] = None
            elif path in before and is_safe(path) and _is_plain_file(checkout, path):
                continue  # Someone has saved a real file under that name, and it takes over.
            withheld[path] = {"reason": reason, "base": new, "expected": None}
        # Were its removal followed, this machine would take its own vault for unmounted.
        elif is_safe(path) and (blob or path != VAULT_CONFIG):
            targets[path] = instead.get(path, blob)
    if old == new and not targets and withheld == before:
        return
    purpose: dict[str, Any] = {"old": old, "new": new, "withheld": withheld, "origins": origins}
    purpose["index"] = {path: blob for _, path, _, blob in changes}
    batch = checkout.staging.stage(_swaps(checkout, targets, origins), purpose)
    _finish(checkout, batch)
    batch.finish()


def _file_id(blob: Blob | None) -> str | None:
    return blob.oid if blob and blob.is_file else None


def _is_plain_file(checkout: Checkout, path: str) -> bool:
    return os.path.isfile(checkout.root / path) and not os.path.islink(checkout.root / path)


def _has_blob(checkout: Checkout, path: str, oid: str | None) -> bool:
    """Say whether a file is known to have exactly these bytes."""
    file = checkout.root / path
    if not os.access(file, os.R_OK) or file.stat().st_size > checkout.settings.limits_sync:
        return False
    return blob_id(read_if_there(file) or b"") == oid


def _obstacles(
    checkout: Checkout, new: str, changes: list[BlobChange], origins: Withheld
) -> dict[str, str]:
    """Return the files in the way that may not be committed, and so cannot be merged."""
    repo = checkout.repo
    differing = [
        path
        for path, origin in origins.items()
        if is_safe(path)
        and _is_plain_file(checkout, path)
        and not _has_blob(checkout, path, origin["expected"])
    ]
    untracked = [path for path in differing if not origins[path]["expected"]]
    gate = Gate(checkout)
    verdicts = gate.judge_ignored(untracked) | gate.judge_files(differing, untracked)
    arriving_ids = {change.path: _file_id(change.new) for change in changes}
    obstacles = {
        path: f"this machine's own file is kept, as {verdict.reason}"
        for path, verdict in verdicts.items()
        # `git-crypt unlock` needs every file checked out, so there this one becomes a copy.
        if verdict.kind != NO_FILTER and not _has_blob(checkout, path, arriving_ids[path])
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
    """Carry a batch out. Every step can be repeated, so running it again mends a crash."""
    repo, purpose = checkout.repo, batch.purpose
    checkout.touched |= purpose["index"].keys()
    withheld = dict(purpose["withheld"])
    for path, error in batch.run().items():
        withheld[path] = purpose["origins"][path] | {"reason": error.strerror}
    checkout.save_state("withheld", withheld)
    if repo.head() != purpose["new"]:
        repo.move_head(purpose["new"], purpose["old"])
    edits = {p: blob and Blob(*blob) for p, blob in purpose["index"].items() if is_safe(p)}
    repo.set_index(edits, withheld.keys() & edits.keys())
