"""Reversing an operation with a new commit, through the merger, so that later edits stay."""

from collections.abc import Iterator

from mdmem.base.errors import MdmemError, invalid
from mdmem.sync import messages
from mdmem.sync.apply import check_out
from mdmem.sync.checkout import Checkout
from mdmem.sync.history import Commit, log
from mdmem.sync.integrate import rescue_strays
from mdmem.sync.local_changes import commit_local_changes
from mdmem.sync.repo import Change, Repo
from mdmem.sync.tree_merge import merge_trees

_PASSED_OVER = ("merge", "capture", "summarise", "usage", "undo", "config", "dismiss", "found")
LOOK_BACK = 2000


def latest_operation(checkout: Checkout) -> Commit:
    """This device's newest operation that has not been undone."""
    own = f"--grep=^{messages.DEVICE}: {checkout.repo.device}$"
    undone, outside = set(), checkout.recall("outside-git")
    recent = log(
        checkout.repo,
        "-E",
        own,
        f"--grep=^{messages.UNDOES}: ",
        f"-{LOOK_BACK}",
        "HEAD",
        diffs=False,
    )
    for commit in recent:
        op = commit.trailer(messages.OP)
        if commit.id in undone:
            continue
        undone.add(commit.trailer(messages.UNDOES))
        if commit.trailer(messages.DEVICE) != checkout.repo.device or op in _PASSED_OVER:
            continue
        if outside and commit.id in checkout.repo.merge_bases(
            outside["after"] or commit.id, commit.id
        ):
            message = f"the latest change ({outside['title']}) is not in git to be undone"
            raise MdmemError("not_found", message, "see `mdmem trash`, or name a commit to undo")
        if op == "init":
            break
        return commit
    hint = "name a commit from `mdmem history` to undo one made elsewhere"
    raise MdmemError("not_found", "this machine has made no change that can be undone", hint)


def _reopened(repo: Repo, target: Commit) -> Iterator[messages.Mark]:
    """The conflicts that `target` settled, as they were first listed."""
    for settled in target.marks(messages.RESOLVED):
        if rev := repo.resolve(settled.word):
            (listing,) = log(repo, "-1", rev, diffs=False)
            yield from (
                mark for mark in listing.marks(messages.CONFLICT) if mark.path == settled.path
            )


def undo(checkout: Checkout, target: Commit) -> tuple[list[Change], list[messages.Mark]]:
    """Under the write lock. Returns what changed, and what had to be kept twice."""
    repo = checkout.repo
    if len(target.parents) != 1 or target.trailer(messages.OP) == "init":
        what = "a merge" if len(target.parents) > 1 else "where the vault began"
        raise invalid(f"{target.id[:8]} is {what}", "use `mdmem restore NOTE --at REV` instead")
    commit_local_changes(checkout)
    head = repo.head()
    if not head or target.id not in repo.merge_bases(head, target.id):
        raise invalid(f"{target.id[:8]} is not in this branch", "pick one from `mdmem history`")
    merge = merge_trees(repo, target.id, head, target.parents[0])
    if not merge.edits:
        message = f"nothing is left to undo of {target.id[:8]} ({target.subject})"
        hint = "its notes were changed since; name an earlier commit from `mdmem history`"
        raise MdmemError("changed", message, hint)
    marks = [clash.mark for clash in merge.clashes]
    trailers = [(messages.UNDOES, target.id), *((messages.CONFLICT, mark) for mark in marks)]
    trailers += [(messages.CONFLICT, mark) for mark in _reopened(repo, target)]
    commit = repo.commit(
        [head], merge.edits, checkout.message("undo", f"Undo: {target.subject}", *trailers)
    )
    changes = check_out(checkout, head, commit)
    return changes, marks + rescue_strays(checkout)
