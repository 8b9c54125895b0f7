"""A team whose main branch is protected. Changes wait on a branch until someone merges that.

They stay on this machine's own branch meanwhile, so that its user goes on seeing them.
"""

import time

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


def _proposal(checkout: Checkout) -> tuple[str, str, float] | None:
    """Return the branch that waits, its commit, and when that was pushed."""
    branch, commit, when = checkout.remote_state().get("proposal") or ("", "", 0)
    return (branch, commit, when) if branch and checkout.repo.resolve(commit) else None


def waiting_on_branch(checkout: Checkout) -> MdmemError | None:
    if not (proposal := checkout.remote_state().get("proposal")):
        return None
    main = checkout.upstream
    message = f"{main} is protected, so your changes wait on the branch {proposal[0]}"
    return MdmemError("protected", message, f"open a pull request from that branch into {main}")


def is_proposed(checkout: Checkout, commits: list[Commit]) -> bool:
    """Say whether the branch has all of these commits' work already."""
    proposal = _proposal(checkout)
    if not proposal or abs(time.time() - proposal[2]) > RETRY_SECONDS:
        return False
    newest = next((each.id for each in commits if each.changes or len(each.parents) < 2), None)
    return newest is None or checkout.repo.is_ancestor(newest, proposal[1])


def propose(checkout: Checkout, remote: Remote, head: str) -> bool:
    """Push to the branch that waits, or to a new one, and say whether the host took that."""
    earlier = _proposal(checkout)
    fresh = f"mdmem/{checkout.location.device}-{head[:7]}"
    for branch in [earlier[0], fresh] if earlier else [fresh]:
        try:
            remote.push(head, branch=branch)
        except Outrun:
            continue  # A reviewer has added to it.
        except Refused:
            break
        checkout.update_remote_state(proposal=[branch, head, time.time()])
        return True
    return False


def settle_proposal(checkout: Checkout, theirs: str) -> list[BlobChange]:
    """Under the write lock, drop the proposed commits once the team has their work.

    A squash or a rebase brings it under other ids, and a merge would then add every note twice.
    """
    repo, head, proposal = checkout.repo, checkout.repo.head(), _proposal(checkout)
    if not proposal or not head:
        return []
    proposed = proposal[1]
    bases = repo.merge_bases(head, theirs)
    changes = []
    if repo.is_ancestor(proposed, theirs):
        pass
    elif bases and not repo.diff(bases[0], head):  # Its user has taken it back.
        changes = check_out(checkout, head, theirs)
    elif _has_arrived(checkout, proposed, theirs):
        merge = merge_trees(repo, common_base(repo, head, theirs, [proposed, *bases]), theirs, head)
        marks = ((messages.CONFLICT, clash.mark) for clash in merge.clashes)
        message = checkout.message("merge", "Carry later work over", *marks)
        new = repo.commit([theirs], merge.edits, message) if merge.edits else theirs
        changes = check_out(checkout, head, new)
    else:
        return []
    checkout.update_remote_state(proposal=None)
    return changes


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
