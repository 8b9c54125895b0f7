"""Reading git's log as the history of notes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from mdmem.git.runner import Git, split_z
from mdmem.notes.dates import timestamp
from mdmem.notes.names import is_note
from mdmem.sync import messages
from mdmem.sync.repo import Blob, BlobChange, Repo, read_changes

MOST_NAMED_PATHS = 100
MOST_NAMES = 40
BRIEF_CHANGES = 20
_brief: dict[Path, dict[str, "Commit"]] = {}


@dataclass(frozen=True)
class Commit:
    id: str
    parents: list[str]
    seconds: int
    author: str
    message: str
    changes: list[BlobChange]
    """For a merge, only the files that differ from both parents."""
    was_remade: bool
    """It was committed later than it was written, as by an amend or a rebase."""
    more: int = 0
    """The changes that `brief_log` has left out."""

    @property
    def is_foreign(self) -> bool:
        """Whether another tool made it, or has made one of mdmem's again."""
        return not self.op or self.was_remade

    @property
    def time(self) -> str:
        return timestamp(self.seconds)

    @property
    def subject(self) -> str:
        return messages.one_line(self.message.partition("\n")[0])

    @cached_property
    def trailers(self) -> list[tuple[str, str]]:
        return messages.read_trailers(self.message)

    @property
    def op(self) -> str | None:
        """The operation that made the commit. It is None for another tool's."""
        return self.trailer(messages.OP)

    def trailer(self, key: str) -> str | None:
        return next((value for name, value in self.trailers if name == key), None)

    def marks(self, key: str) -> list[messages.Mark]:
        read = (messages.read_mark(value) for name, value in self.trailers if name == key)
        return [mark for mark in read if mark]


def log(
    repo: Repo, *args: str, paths: tuple[str, ...] = (), diffs: bool = True, whole: bool = True
) -> list[Commit]:
    """Return commits newest first, and never a parent before its child.

    Unless `whole`, each has only its changes to `paths`, and a move looks like a removal.
    """
    options = ["-z", "--date-order", "--ignore-missing", "--format=%H %P%x00%at %ct%x00%an%x00%B"]
    options += ["--raw", "--no-abbrev", "-M", "-c", "--no-ext-diff"] if diffs else []
    options += ["--full-history"] if paths else []
    options += ["--full-diff"] if paths and whole else []
    commits = _commits(split_z(repo.git.run("log", *options, *args, "--", *paths)))
    return [
        _with_every_move(repo, each) if whole and each.op == "move" else each for each in commits
    ]


def _with_every_move(repo: Repo, commit: Commit) -> Commit:
    """Git sees no rename in a short note whose links were repaired, but a move removes nothing."""
    if all(each.old and each.new for each in commit.changes) or len(commit.parents) != 1:
        return commit
    changes = repo.diff(commit.parents[0], commit.id, renames=True)
    gone, came = [c for c in changes if not c.new], [c for c in changes if not c.old]
    if len(gone) != len(came):
        return commit
    # The files of a folder keep their order.
    moves = [BlobChange(a.path, b.path, a.old, b.new) for a, b in zip(gone, came, strict=True)]
    return replace(commit, changes=moves + [c for c in changes if c.old and c.new])


def brief_log(repo: Repo, *args: str) -> list[Commit]:
    """Return HEAD's commits with their first changes. Each is read once, as one may be huge."""
    ids = repo.git.text("rev-list", "--date-order", "--ignore-missing", *args, "HEAD", "--").split()
    known = _brief.get(repo.git.git_dir, {})
    found = {each: known[each] for each in ids if each in known}
    missing = [each for each in ids if each not in known]
    for start in range(0, len(missing), MOST_NAMED_PATHS):
        for commit in log(repo, "--no-walk", *missing[start : start + MOST_NAMED_PATHS]):
            first, rest = commit.changes[:BRIEF_CHANGES], commit.changes[BRIEF_CHANGES:]
            found[commit.id] = replace(commit, changes=first, more=len(rest))
    _brief[repo.git.git_dir] = found
    return [found[each] for each in ids]


def _commits(fields: list[str]) -> Iterator[Commit]:
    at = 0
    while at < len(fields):
        ids, times, author, body = fields[at : at + 4]
        at += 4
        changes: list[BlobChange] = []
        while at < len(fields) and fields[at].lstrip("\n")[:1] in (":", ""):
            words = fields[at].lstrip("\n:").split()
            size = 1 if not words else 3 if len(words) == 5 and words[4][0] == "R" else 2
            if len(words) > 5:
                half = len(words) // 2
                words = [words[0], words[half - 1], words[half], words[-2], "M"]
            if words:
                changes += read_changes([" ".join(words), *fields[at + 1 : at + size]])
            at += size
        commit, *parents = ids.split()
        written, _, committed = times.partition(" ")
        name = messages.one_line(author)
        yield Commit(commit, parents, int(written or 0), name, body, changes, written != committed)


def follow(repo: Repo, path: str) -> list[tuple[Commit, BlobChange]]:
    """Return each change to the note at `path`, under every name that it had, newest first."""
    return list(_follow(repo.git.work_tree, repo.git.git_dir, repo.head(), path))


@lru_cache(maxsize=4)  # A list of versions is often followed by a look at some of them.
def _follow(
    root: Path, git_dir: Path, head: str | None, path: str
) -> list[tuple[Commit, BlobChange]]:
    repo = Repo(Git(root, git_dir), "")
    # Each earlier name, with the commits in which that name belonged to some later note.
    names: dict[str, set[str]] = {path: set()}
    while True:
        found = [
            (commit, change)
            for commit in log(repo, "HEAD", paths=tuple(names), whole=False)
            for change in _with_moves(repo, commit, frozenset(names))
            if change.path in names
            and (change.new or change.old)
            and commit.id not in names[change.path]
        ]
        earlier = {
            change.source: commit.id for commit, change in found if change.source not in names
        }
        if not earlier or len(names) > MOST_NAMES:
            return found
        for name, renamed in earlier.items():
            names[name] = set(
                repo.git.text("rev-list", "--ancestry-path", f"{renamed}..HEAD").split()
            )


def _with_moves(repo: Repo, commit: Commit, paths: frozenset[str]) -> list[BlobChange]:
    if all(each.old and each.new for each in commit.changes):
        return commit.changes
    return _changes_to(repo.git.work_tree, repo.git.git_dir, commit.id, paths)


@lru_cache(maxsize=256)
def _changes_to(root: Path, git_dir: Path, commit: str, paths: frozenset[str]) -> list[BlobChange]:
    """Only a commit's whole diff shows a move, and the one that adopts a vault is huge."""
    (whole,) = log(Repo(Git(root, git_dir), ""), "--no-walk", commit)
    return [change for change in whole.changes if change.path in paths]


class Deletion(NamedTuple):
    commit: Commit | None
    path: str
    blob: Blob
    successor: Blob | None = None
    """What was next added at that path: the note again, or another."""


def deletions(repo: Repo) -> list[Deletion]:
    """Return the last version of each removed note, newest first, unless it is back unchanged."""
    present = repo.blobs(repo.head())
    seen = set(present)
    found, reused = [], set()
    for commit in log(repo, "--no-merges", "--diff-filter=DR", "HEAD"):
        for source, _, old, new in commit.changes:
            if is_note(source) and old and old.is_file and not new and present.get(source) != old:
                found.append(Deletion(commit, source, old))
                reused |= {source} & seen
            seen.add(source)
    successors = _successors(repo, reused) if reused else {}
    return [
        each._replace(successor=successors.get((each.commit.id, each.path), present.get(each.path)))
        for each in found
        if each.commit
    ]


def _successors(repo: Repo, paths: set[str]) -> dict[tuple[str, str], Blob]:
    """Return what was added at each path after each commit that removed it."""
    named = tuple(paths) if len(paths) <= MOST_NAMED_PATHS else ()
    added: dict[str, Blob] = {}
    found = {}
    for commit in log(repo, "--no-merges", "--diff-filter=ADR", "HEAD", paths=named):
        for source, path, old, new in commit.changes:
            if path in paths and new and (not old or source != path):
                added[path] = new
            elif path in added and not new:
                found[commit.id, path] = added[path]
    return found
