"""A team whose main branch is protected. Changes wait on a branch until someone merges that.

They stay on this machine's own branch meanwhile, so that its user goes on seeing them.
"""

import time
from typing import NamedTuple

from mdmem.errors import MdmemError
from mdmem.notes.document import parse_note
from mdmem.sync import messages, unversioned
from mdmem.sync.apply import check_out
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import read_blob
from mdmem.sync.history import Commit, log
from mdmem.sync.push.replay import versions_in
from mdmem.sync.remote import Refused, Remote
from mdmem.sync.repo import BlobChange, Outrun, Repo
from mdmem.sync.tree_merge import common_base, merge_trees

# A refusal may have been the host's own trouble, so the main branch is tried again.
RETRY_SECONDS = 3600


class Review(NamedTuple):
    """A branch that waits to be merged."""

    branch: str
    commit: str
    pushed_at: float
    is_closed: bool = False
    """The team has removed the branch without merging it."""


def open_review(checkout: Checkout) -> Review | None:
    stored = checkout.remote_state().get("review")
    return Review(*stored) if stored and checkout.repo.resolve(stored[1]) else None


def waiting_on_branch(checkout: Checkout) -> MdmemError | None:
    if not (review := open_review(checkout)):
        return None
    if review.is_closed:
        message = f"the team removed the branch {review.branch} without taking your changes"
        hint = "`mdmem undo` takes them back; otherwise they go again with your next change"
        return MdmemError("protected", message, hint)
    main = checkout.upstream
    message = f"{main} is protected, so your changes wait on the branch {review.branch}"
    return MdmemError("protected", message, f"open a pull request from that branch into {main}")


def is_in_review(checkout: Checkout, commits: list[Commit]) -> bool:
    """Say whether the branch has all of these commits' work already."""
    review = open_review(checkout)
    if not review or (abs(time.time() - review.pushed_at) > RETRY_SECONDS and not review.is_closed):
        return False
    newest = next((each.id for each in commits if each.changes or len(each.parents) < 2), None)
    return newest is None or checkout.repo.is_ancestor(newest, review.commit)


def push_for_review(checkout: Checkout, remote: Remote, head: str) -> bool:
    """Push to the branch that waits, or to a new one, and say whether the host took that."""
    earlier = open_review(checkout)
    fresh = f"mdmem/{checkout.location.device}-{head[:7]}"
    for branch in [earlier.branch, fresh] if earlier else [fresh]:
        try:
            remote.push(head, branch=branch)
        except Outrun:
            continue  # A reviewer has added to it.
        except Refused:
            break
        checkout.update_remote_state(review=Review(branch, head, time.time()))
        return True
    return False


def settle_review(checkout: Checkout, theirs: str) -> list[BlobChange]:
    """Under the write lock, end the wait if the team has the work, or its user has taken it back.

    A squash or a rebase brings it under other ids, and a merge would then add every note twice.
    """
    repo, head, review = checkout.repo, checkout.repo.head(), open_review(checkout)
    if not review or not head:
        return []
    bases = repo.merge_bases(head, theirs)
    is_merged = repo.is_ancestor(review.commit, theirs)
    is_kept = repo.is_ancestor(review.commit, head)
    new = head
    if (is_merged and not is_kept) or (
        not is_merged and _has_arrived(checkout, review.commit, theirs)
    ):
        base = common_base(repo, head, theirs, [review.commit, *bases])
        merge = merge_trees(repo, base, theirs, head)
        marks = ((messages.CONFLICT, clash.mark) for clash in merge.clashes)
        message = checkout.message("merge", "Carry later work over", *marks)
        new = repo.commit([theirs], merge.edits, message) if merge.edits else theirs
    elif not is_merged:
        is_undone = bool(bases) and not repo.diff(bases[0], head)
        if is_kept and not is_undone:
            return []
        checkout.update_remote_state(withdrawn=review.branch)
        new = theirs if is_undone else head
    checkout.update_remote_state(review=None)
    return check_out(checkout, head, new) if new != head else []


def tidy_branches(checkout: Checkout, remote: Remote) -> list[str]:
    """Notice a branch that the team closed, and remove one that was taken back. Return warnings."""
    review = open_review(checkout)
    if review and review.branch not in remote.branches:
        checkout.update_remote_state(review=review._replace(is_closed=True))
    branch = checkout.remote_state().get("withdrawn")
    if not branch:
        return []
    warnings = []
    try:
        if branch in remote.branches:
            remote.delete([branch])
    except Refused:
        warnings.append(f"the branch {branch} has what you took back; close its pull request")
    checkout.update_remote_state(withdrawn=None)
    return warnings


def _has_arrived(checkout: Checkout, proposed: str, theirs: str) -> bool:
    repo = checkout.repo
    base = next(iter(repo.merge_bases(proposed, theirs)), None)
    if base in (None, theirs):
        return False
    arrived = versions_in(log(repo, theirs, f"^{base}"))
    own = versions_in(log(repo, proposed, f"^{base}"))
    still_to_merge = merge_trees(repo, base, theirs, proposed).edits
    revised = []
    for change in repo.diff(base, proposed):
        path, new = change.path, change.new
        if path not in still_to_merge or (new and (path, new.oid) in arrived):
            continue
        took_earlier_version = any(version[0] == path for version in own & arrived)
        if took_earlier_version or not _was_revised(repo, change, theirs):
            return False
        revised += [(path, new.oid)] if new else []
    for path, oid in revised:
        unversioned.keep(checkout.location, path, read_blob(repo, path, oid))
    return True


def _was_revised(repo: Repo, change: BlobChange, theirs: str) -> bool:
    """Say whether the team has a new note, by its id, with a reviewer's changes."""
    there = repo.blobs(theirs, [change.path]).get(change.path)
    if change.old or not change.new or not there:
        return False
    mine, taken = (
        parse_note(change.path, read_blob(repo, change.path, blob.oid))
        for blob in (change.new, there)
    )
    return bool(mine.id) and mine.id == taken.id
