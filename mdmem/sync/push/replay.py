"""Making unpushed commits again, without some versions of files. Pushed ones are never touched."""

import re
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from mdmem.notes.copies import original_of
from mdmem.privacy.tokens import find_tokens, without_tokens
from mdmem.sync import messages
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import read_raw_blobs
from mdmem.sync.gate.gate import Version
from mdmem.sync.history import Commit, log
from mdmem.sync.local_changes import commit_local_changes
from mdmem.sync.repo import Blob, BlobChange, Repo, as_edits
from mdmem.sync.tree_merge import common_base, merge_trees

BEFORE_REPLAY = "refs/mdmem/before"
"""Under this are the heads that were replaced, so that no version is lost on this machine."""


def versions_in(commits: Sequence[Commit]) -> set[Version]:
    changes = (change for commit in commits for change in commit.changes)
    return {(path, new.oid) for _, path, _, new in changes if new and new.is_file}


def versions_to_send(repo: Repo, commits: Sequence[Commit]) -> set[Version]:
    """Add what a merge has at a new path: one side's text under the other's name is in no log."""
    found = versions_in(commits)
    for merge in (commit for commit in commits if len(commit.parents) > 1):
        sides = (replace(merge, changes=repo.diff(parent, merge.id)) for parent in merge.parents)
        found |= set.intersection(*(versions_in([side]) for side in sides))
    return found


def replay(
    repo: Repo,
    commits: Sequence[Commit],
    left_out: Collection[Version],
    replaced: Mapping[str, str | None] | None = None,
) -> str | None:
    """Return a commit in place of the first of `commits`, which are in the order of a log.

    Where a version is left out, its file stays as it was. A commit that is then empty is dropped.
    `replaced` has the commits that were replaced earlier. The same input gives the same ids.
    """
    new_ids = dict(replaced or {})
    unpushed = {commit.id for commit in commits}
    affected = {path for path, _ in left_out}
    sources = read_raw_blobs(repo, [commit.id for commit in reversed(commits)])
    for commit, source in zip(reversed(commits), sources, strict=True):
        people, message = _split(source)
        versions = versions_to_send(repo, [commit])
        is_sound = versions.isdisjoint(left_out) and not find_tokens(message)
        if is_sound and not new_ids.keys() & commit.parents:
            continue
        # The remote's history stays the main line.
        old_parents = sorted(commit.parents, key=lambda parent: parent in unpushed)
        parents = list(dict.fromkeys(filter(None, (new_ids.get(p, p) for p in old_parents))))
        first = next(iter(old_parents), None)
        changes = repo.diff(first, commit.id, renames=True)
        kept = _kept(repo, first and new_ids.get(first, first), changes, left_out, affected)
        if changes and not kept and len(parents) < 2:
            new_ids[commit.id] = next(iter(parents), None)
            continue
        if commit.op and kept != changes and len(parents) < 2:
            message = messages.describe(kept) + "".join(message.partition("\n")[1:])
        message = without_tokens(message, "[secret]")
        message = re.sub(r"\b[0-9a-f]{40,64}\b", lambda m: new_ids.get(m[0]) or m[0], message)
        edits = as_edits(kept)
        if len(parents) > 1:
            edits |= _merged_again(repo, parents, as_edits(changes).keys() - edits.keys())
        new_ids[commit.id] = repo.commit(parents, edits, message, people=people)
    return new_ids.get(commits[0].id, commits[0].id)


def has_secret_message(commit: Commit) -> bool:
    return bool(find_tokens(commit.message))


def _split(source: bytes) -> tuple[bytes, str]:
    """Return the author and committer lines of a commit object, and its message."""
    header, _, message = source.partition(b"\n\n")
    people = [line for line in header.split(b"\n") if line.startswith((b"author ", b"committer "))]
    return b"\n".join(people), message.decode(errors="surrogateescape")


def _kept(
    repo: Repo,
    parent: str | None,
    changes: list[BlobChange],
    left_out: Collection[Version],
    affected: set[str],
) -> list[BlobChange]:
    """Return the changes that remain, as changes to the new parent."""
    present = repo.blobs(parent, affected & as_edits(changes).keys())
    kept = []
    for change in changes:
        source, path, _, new = change
        if new and (path, new.oid) in left_out:
            continue
        if source not in affected:
            kept.append(change)
        elif source not in present:
            kept += [BlobChange(path, path, None, new)] if new else []
        elif source != path or present[source] != new:
            kept.append(change._replace(old=present[source]))
    return kept


def _merged_again(repo: Repo, parents: Sequence[str], paths: set[str]) -> dict[str, Blob | None]:
    """Where a merge's own version is left out, merge what its new parents have."""
    if not paths:
        return {}
    one, other = parents[:2]
    edits = merge_trees(repo, common_base(repo, one, other), one, other).edits
    return {path: blob for path, blob in edits.items() if {path, original_of(path)} & paths}


def replace_head(
    checkout: Checkout, old: str, new: str | None, left_out: Collection[Version]
) -> None:
    """Under the write lock, move the branch from `old` to its replay. The disk stays as it is."""
    repo = checkout.repo
    head = repo.head()
    assert head
    if head != old:
        new = replay(repo, log(repo, head, f"^{old}"), left_out, {old: new})
    new = new or repo.commit([], {}, checkout.message("init", "Start the vault"))
    repo.git.run("update-ref", f"{BEFORE_REPLAY}/{time.time_ns()}", head)
    edits = as_edits(repo.diff(head, new))
    repo.set_index(edits, checkout.load_state("withheld").keys() & edits.keys())
    repo.move_head(new, head)
    commit_local_changes(checkout)
