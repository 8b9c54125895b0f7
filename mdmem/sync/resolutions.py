"""Merging two commits whose machines may have settled one conflict in different ways.

Each resolution removes what the other keeps, so a plain merge would apply both removals.
"""

from collections.abc import Callable
from dataclasses import dataclass

from mdmem.merge.files import NEITHER, merge_file
from mdmem.merge.kinds import SAME_KEY, SAME_LINE
from mdmem.merge.values import LOSERS_KEY
from mdmem.sync import messages
from mdmem.sync.content import read_blobs
from mdmem.sync.history import log
from mdmem.sync.messages import Mark
from mdmem.sync.repo import Repo
from mdmem.sync.tree_merge import Clash, Settled, TreeMerge, common_base, merge_trees

MOST_EARLIER_CONFLICTS = 5


def merge_commits(
    repo: Repo, base: str | None, a: str, b: str, is_hidden: Callable[[str], bool]
) -> TreeMerge:
    """Merge `b` into `a`, so that what either side kept of a conflict survives."""
    if base is None:
        return merge_trees(repo, base, a, b, is_hidden)
    one, other = _resolutions(repo, base, a), _resolutions(repo, base, b)
    disputed = {
        mark.path
        for mark in one.keys() & other.keys()
        if repo.blobs(one[mark], [mark.path]) != repo.blobs(other[mark], [mark.path])
    }
    paths = ({mark.path for mark in one}, {mark.path for mark in other})
    settled = Settled(paths, disputed, _EarlierConflicts(repo, base, disputed).reopened_base)
    return merge_trees(repo, base, a, b, is_hidden, settled)


def _resolutions(repo: Repo, base: str, tip: str) -> dict[Mark, str]:
    """Return each conflict that was settled by a command since `base`, with the commit."""
    commits = log(repo, f"--grep=^{messages.RESOLVED}: ", tip, f"^{base}", diffs=False)
    return {mark: each.id for each in reversed(commits) for mark in each.marks(messages.RESOLVED)}


def merged_sides(repo: Repo, clash: Clash, prefer: int | None) -> bytes | None:
    """Merge the two sides of a clash again, with its disputed lines going as `prefer` says."""
    versions = [each for each in (*clash.sides, clash.base) if each]
    one, other, *base = read_blobs(repo, [(path, blob.oid) for path, blob in versions])
    merged = merge_file(clash.mark.path, next(iter(base), None), one, other, prefer)
    return merged and merged.data


@dataclass
class _EarlierConflicts:
    repo: Repo
    base: str
    disputed: set[str]

    def reopened_base(self, path: str, old: bytes, a: bytes, b: bytes) -> bytes | None:
        """Return `old` with its conflicts' lines as they were before either side changed them.

        Against that, two resolutions clash again. It is None if `old` can have no such lines.
        """
        before, one, other = (set(data.splitlines()) for data in (old, a, b))
        each_removed_some = (before - one) & other and (before - other) & one
        if not (each_removed_some or LOSERS_KEY.encode() in old or path in self.disputed):
            return None
        reopened = old
        for clash in self._clashes(path):
            both, neither = (merged_sides(self.repo, clash, side) for side in (None, NEITHER))
            if neither is not None and (undone := merge_file(path, both, neither, reopened)):
                # Where they clash, the lines were settled long ago.
                reopened = reopened if undone.clash else undone.data
        return None if reopened == old else reopened

    def _clashes(self, path: str) -> list[Clash]:
        """Return the latest clashes of lines or keys in a file, newest first."""
        repo = self.repo
        marks = [Mark(kind, path) for kind in (SAME_LINE, SAME_KEY)]
        patterns = [f"--grep={messages.CONFLICT}: {mark}" for mark in marks]
        options = ("--merges", "--fixed-strings", f"-{MOST_EARLIER_CONFLICTS}")
        clashes = []
        for commit in log(repo, *options, *patterns, self.base, diffs=False):
            first, second = commit.parents[0], commit.parents[-1]
            ancestor = common_base(repo, first, second)
            merge = merge_commits(repo, ancestor, first, second, lambda path: False)
            clashes += [clash for clash in merge.clashes if clash.mark in marks]
        return clashes
