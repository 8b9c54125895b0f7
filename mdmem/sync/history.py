"""Reading git's log as the history of notes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from mdmem.base.git import Git, split_z
from mdmem.notes.dates import timestamp
from mdmem.notes.names import is_note
from mdmem.sync import messages
from mdmem.sync.repo import Blob, Change, Repo, read_changes

MOST_NAMES = 40


@dataclass(frozen=True)
class Commit:
    id: str
    parents: list[str]
    time: str
    author: str
    subject: str
    trailers: list[tuple[str, str]]
    changes: list[Change]
    """For a merge, only the files that differ from both parents."""

    def trailer(self, key: str) -> str | None:
        return next((value for name, value in self.trailers if name == key), None)

    def marks(self, key: str) -> list[messages.Mark]:
        read = (messages.read_mark(value) for name, value in self.trailers if name == key)
        return [mark for mark in read if mark]


def log(repo: Repo, *args: str, paths: tuple[str, ...] = (), diffs: bool = True) -> list[Commit]:
    """Newest first, and never a parent before its child."""
    options = ["-z", "--date-order", "--ignore-missing", "--format=%H %P%x00%at%x00%an%x00%B"]
    options += ["--raw", "--no-abbrev", "-M", "-c", "--no-ext-diff"] if diffs else []
    options += ["--full-history", "--full-diff"] if paths else []
    return list(_commits(split_z(repo.git.run("log", *options, *args, "--", *paths))))


def _commits(fields: list[str]) -> Iterator[Commit]:
    at = 0
    while at < len(fields):
        ids, seconds, author, body = fields[at : at + 4]
        at += 4
        changes: list[Change] = []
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
        title = messages.one_line(body.partition("\n")[0])
        trailers = messages.read_trailers(body)
        when = timestamp(int(seconds or 0))
        yield Commit(commit, parents, when, messages.one_line(author), title, trailers, changes)


def follow(repo: Repo, path: str) -> list[tuple[Commit, Change]]:
    """Each change to the note at `path`, under every name that it has had, newest first."""
    return list(_follow(repo.git.work_tree, repo.git.git_dir, repo.head(), path))


@lru_cache(maxsize=4)  # A list of versions is often followed by a look at some of them.
def _follow(root: Path, git_dir: Path, head: str | None, path: str) -> list[tuple[Commit, Change]]:
    repo = Repo(Git(root, git_dir), "")
    # Each earlier name, with the commits in which that name belonged to some later note.
    names: dict[str, set[str]] = {path: set()}
    while True:
        found = [
            (commit, change)
            for commit in log(repo, "HEAD", paths=tuple(names))
            for change in commit.changes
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


def deletions(repo: Repo) -> list[tuple[Commit, str, Blob]]:
    """The last version of each note that was removed and has not come back, newest first."""
    seen = set(repo.blobs(repo.head()))
    found = []
    for commit in log(repo, "--no-merges", "--diff-filter=DR", "HEAD"):
        for source, _, old, new in commit.changes:
            if source not in seen and is_note(source) and old and old.is_file and not new:
                found.append((commit, source, old))
            seen.add(source)
    return found
