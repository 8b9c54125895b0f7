"""Merging another line of history into the checkout: the remote's, or a save that raced a write."""

import posixpath
from contextlib import suppress
from pathlib import PurePosixPath

from mdmem.base.errors import MdmemError
from mdmem.base.settings import VAULT_CONFIG, shared_layer
from mdmem.notes.names import copy_name
from mdmem.notes.write import Stray, Swap, blob_id, read_if_there
from mdmem.sync import messages, policy
from mdmem.sync.apply import check_out
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import read_blob, store_blob
from mdmem.sync.file_merge import merge_file
from mdmem.sync.local_changes import commit_local_changes
from mdmem.sync.repo import FILE, Change
from mdmem.sync.tree_merge import common_base, merge_trees

MOST_RESCUE_ROUNDS = 5


def integrate(checkout: Checkout, theirs: str) -> tuple[list[Change], list[messages.Mark]]:
    """Under the write lock. Returns what changed on disk, and the conflicts to list."""
    repo = checkout.repo
    ours = repo.head()
    bases = [] if ours is None else [ours] if ours == theirs else repo.merge_bases(ours, theirs)
    if theirs in bases:
        return [], []
    if ours is None or ours in bases:
        return check_out(checkout, ours, theirs), []
    # Theirs is the first parent, so the remote's history stays the main line of the log.
    merge = merge_trees(repo, common_base(repo, theirs, ours, bases), theirs, ours)
    marks = [clash.mark for clash in merge.clashes]
    title = messages.subject("Merge", merge.merged) if merge.merged else "Merge separate changes"
    message = checkout.message("merge", title, *((messages.CONFLICT, mark) for mark in marks))
    return check_out(checkout, ours, repo.commit([theirs, ours], merge.edits, message)), marks


def adopt_rules(checkout: Checkout, theirs: str) -> None:
    """Before committing, take the arriving rules on what stays out of git or must be encrypted."""
    repo = checkout.repo
    ours = repo.head()
    base = next(iter(repo.merge_bases(ours, theirs)), None) if ours and ours != theirs else ours
    swaps = []
    for _, path, old, new in repo.diff(base, theirs) if base != theirs else []:
        if not new or policy.unwritable(path, new):
            continue
        if path == VAULT_CONFIG:
            with suppress(MdmemError):
                local = shared_layer(read_blob(repo, path, new.oid))[0].get("sync.local", ())
                settings = checkout.settings
                checkout.settings = settings.but(sync_local=local + settings.sync_local)
                policy.write_excludes(repo, checkout.settings)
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
            checkout.shelf.write(swaps, {})


def rescue_strays(checkout: Checkout) -> list[messages.Mark]:
    """Under the write lock, merge in each save that raced a write, and clear the shelf."""
    marks: list[messages.Mark] = []
    for _ in range(MOST_RESCUE_ROUNDS):
        found = False
        for batch in checkout.shelf.batches():
            strays = list(batch.strays())
            for stray in strays:
                marks += _rescue(checkout, stray)
                batch.settle(stray)
                found = True
            if batch.finished and not strays:
                batch.discard_if_old()
        if not found:
            break
    return marks


def _rescue(checkout: Checkout, stray: Stray) -> list[messages.Mark]:
    """Commit the save on the version it was made from, and merge that like any other branch."""
    path, repo = stray.path, checkout.repo
    if not checkout.keeps_history or path in kept_out(checkout, [path], stray.base):
        copy = copy_name(path, blob_id(stray.data))
        try:
            checkout.shelf.write([Swap(copy, stray.data, None)], {})
        except MdmemError:
            return []  # The name holds these bytes' hash, so they were put there before a crash.
        checkout.touched.add(copy)
        return []
    old = repo.blobs(stray.base, [path]).get(path)
    saved = store_blob(repo, path, stray.data, old.mode if old and old.is_file else FILE)
    if saved == old:
        return []  # It differed only by a conversion, such as of line endings.
    message = checkout.message("save", messages.subject("Edit" if old else "Add", [path]))
    branch = repo.commit([stray.base], {path: saved}, message, when=stray.saved_at)
    commit_local_changes(checkout)
    return integrate(checkout, branch)[1]


def kept_out(checkout: Checkout, paths: list[str], commit: str | None) -> dict[str, str]:
    """Why git does not hold each of these files, for those that it does not."""
    repo = checkout.repo
    ignored = policy.ignored(repo, paths)
    reasons = dict.fromkeys(ignored - repo.blobs(commit, ignored).keys(), "git ignores it")
    return reasons | policy.uncommittable(repo, checkout.settings, paths)
