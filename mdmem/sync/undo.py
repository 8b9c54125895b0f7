"""Reversing an operation with a new commit, through the merger, so that later edits stay."""

from collections.abc import Iterator

from mdmem.errors import MdmemError, invalid
from mdmem.sync import messages
from mdmem.sync.apply import check_out
from mdmem.sync.checkout import Checkout
from mdmem.sync.devices import earlier_names
from mdmem.sync.history import Commit, log
from mdmem.sync.integrate import merge_concurrent_edits
from mdmem.sync.local_changes import commit_local_changes
from mdmem.sync.repo import BlobChange, Repo
from mdmem.sync.tree_merge import merge_trees

# Nobody asked for these, or they are no change to a note.
_PASSED_OVER = (
    *("merge", "capture", "summarise", "usage", "found", "hold"),
    *("undo", "config", "dismiss", "team"),
)
LOOK_BACK = 2000


def latest_operation(checkout: Checkout) -> Commit:
    """Return this machine's newest operation that has not been undone."""
    earlier = earlier_names(checkout)
    own = f"--grep=^{messages.DEVICE}: ({'|'.join([checkout.repo.device, *earlier])})$"
    undone, outside = set(), checkout.load_state("outside-git")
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
        op = commit.op
        if commit.id in undone:
            continue
        undone.add(commit.trailer(messages.UNDOES))
        if op in _PASSED_OVER or not _was_made_here(checkout.repo, commit, earlier):
            continue
        if outside and commit.id in checkout.repo.merge_bases(
            outside["after"] or commit.id, commit.id
        ):
            message = f"the latest change ({outside['title']}) is not in git to be undone"
            raise MdmemError("not_found", message, "see `mdmem trash`, or name a commit to undo")
        if op in ("init", "purge"):
            break
        return commit
    hint = "name a commit from `mdmem history` to undo one made elsewhere"
    raise MdmemError("not_found", "this machine has made no change that can be undone", hint)


def settings_changed_since(checkout: Checkout, target: Commit) -> bool:
    later = log(checkout.repo, f"--grep=^{messages.OP}: config$", f"{target.id}..HEAD", diffs=False)
    return any(commit.trailer(messages.DEVICE) == checkout.repo.device for commit in later)


def _was_made_here(repo: Repo, commit: Commit, earlier_names: dict[str, str]) -> bool:
    device = commit.trailer(messages.DEVICE)
    until = repo.resolve(earlier_names[device]) if device in earlier_names else None
    return device == repo.device or bool(until and repo.is_ancestor(commit.id, until))


def _reopened(repo: Repo, target: Commit) -> Iterator[messages.Mark]:
    """Yield the conflicts that `target` settled, as they were first listed."""
    for settled in target.marks(messages.RESOLVED):
        if rev := repo.resolve(settled.word):
            (listing,) = log(repo, "-1", rev, diffs=False)
            yield from (
                mark for mark in listing.marks(messages.CONFLICT) if mark.path == settled.path
            )


def undo(checkout: Checkout, target: Commit) -> tuple[list[BlobChange], list[messages.Mark]]:
    """Under the write lock, reverse `target`. Return what changed, and what was kept twice."""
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
    return changes, marks + merge_concurrent_edits(checkout)
