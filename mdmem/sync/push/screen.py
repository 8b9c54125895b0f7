"""Passing unpushed commits through the gate. Another tool made some, and some predate a rule."""

from collections.abc import Sequence

from mdmem.errors import MdmemError
from mdmem.sync.checkout import Checkout
from mdmem.sync.gate.gate import Gate
from mdmem.sync.gate.mass_changes import hold_committed_losses
from mdmem.sync.history import Commit, log
from mdmem.sync.local_changes import commit_local_changes
from mdmem.sync.push.replay import has_secret_message, replace_head, replay, versions_to_send

MOST_PASSES = 4


def screen(checkout: Checkout, theirs: str | None, dropped: Sequence[str] = ()) -> list[Commit]:
    """Under the write lock, make the unpushed commits fit to send, and return them.

    `dropped` are commits that the remote once had. They are never sent, so they need no screening.
    """
    repo = checkout.repo
    pushed = [*dropped, *filter(None, [theirs])]
    for _ in range(MOST_PASSES):
        head = repo.head()
        if head is None or head == theirs:
            return []
        commits = log(repo, head, "--not", *pushed)
        has_foreign = any(commit.is_foreign for commit in commits)
        if has_foreign and pushed and (bases := repo.merge_bases(head, *pushed)):
            hold_committed_losses(checkout, bases[0], commits)
            if repo.head() != head:
                commit_local_changes(checkout)
                continue
        left_out = Gate(checkout).judge_committed(versions_to_send(repo, commits), theirs)
        if not left_out and not any(map(has_secret_message, commits)):
            return commits
        replace_head(checkout, head, replay(repo, commits, left_out), left_out)
    message = "another tool keeps committing what may not be pushed"
    raise MdmemError("paused", message, "see `mdmem holds`, and stop that tool")
