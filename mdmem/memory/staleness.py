"""Whether the code that a note is about has changed since the note was written.

Content is compared, not commits: agents save before they commit, and squash merges drop commits.
"""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from mdmem.base.errors import invalid
from mdmem.base.git import split_z
from mdmem.base.repository import Repository
from mdmem.index.scan import stamp_of
from mdmem.memory.scope import Scope
from mdmem.notes.document import Document
from mdmem.notes.marks import Marks, marks_of
from mdmem.notes.write import blob_id

LARGEST_FILE_BYTES = 20_000_000
MOST_FILES = 100
MOST_UNTRACKED_CHECKED = 200
_OID = re.compile(r"[0-9a-f]{7,64}")


@dataclass(frozen=True)
class StaleFile:
    """`state` is changed, moved or gone. The counts are of lines, where the old text is known."""

    file: str
    state: str
    moved_to: str | None = None
    added: int | None = None
    removed: int | None = None
    summary: str = field(init=False)

    def __post_init__(self) -> None:
        what = {"gone": "is gone", "moved": f"moved to {self.moved_to}"}.get(self.state, self.state)
        amount = "" if self.added is None else f" (+{self.added} -{self.removed} lines)"
        object.__setattr__(self, "summary", f"{self.file} {what}{amount}")

    def __str__(self) -> str:
        return self.summary


def _inside(repository: Repository, path: str) -> Path | None:
    """Paths come from notes, and notes come from anywhere."""
    file = Path(os.path.realpath(repository.root / path.replace("\0", "")))
    return (
        file
        if file.is_relative_to(repository.root)
        and ".git" not in file.relative_to(repository.root).parts
        else None
    )


def _read(file: Path) -> bytes:
    with open(file, "rb") as stream:
        return stream.read(LARGEST_FILE_BYTES)


@lru_cache(maxsize=4096)
def _ids(file: Path, stamp: str) -> tuple[str, ...]:
    """The blob ids that the file has with either line ending, since checkouts differ in that."""
    data = _read(file)
    unix = data.replace(b"\r\n", b"\n")
    return tuple(map(blob_id, (data, unix, unix.replace(b"\n", b"\r\n"))))


def _holds(file: Path, oid: str) -> bool:
    return file.is_file() and any(
        each.startswith(oid) for each in _ids(file, stamp_of(file.stat()))
    )


def record_files(
    scope: Scope, names: Sequence[str], note: Document | None
) -> tuple[dict[str, Any], list[str]]:
    """The keys that tie a note to these files as they are now, and any warnings.

    With no names, the note's own files are recorded again, where they have moved to.
    """
    work = scope.work
    if not work.repository or not work.folder:
        raise invalid("files are recorded only inside a code repository", "run this in one")
    repository, files, dropped = work.repository, {}, list[str]()
    if names:
        names = [
            str(here) if os.path.lexists(here := work.folder / name) else name for name in names
        ]
    elif note:
        names, dropped = _present_names(scope, note)
    if len(names) > MOST_FILES:
        raise invalid(f"that is {len(names)} files", f"name at most {MOST_FILES}")
    for name in names:
        if (file := _inside(repository, name)) is None:
            raise invalid(f"{name} is outside the repository", "name a file in it")
        files[file.relative_to(repository.root).as_posix()] = file
    hashes = {
        path: _ids(file, stamp_of(file.stat()))[0] for path, file in files.items() if file.is_file()
    }
    commit = repository.ask("rev-parse", "--short=10", "HEAD").decode().strip()
    keys = {
        "files": list(files) or None,
        "hashes": hashes or None,
        "commit": commit or None,
        "repo": work.identity,
    }
    missing = [
        f"there is no {path} in the repository" for path, file in files.items() if not file.exists()
    ]
    return keys, missing + [f"{name} is gone, so it is no longer tracked" for name in dropped]


def _present_names(scope: Scope, note: Document) -> tuple[list[str], list[str]]:
    """Its files as they are named now, and those that are gone."""
    marks = marks_of(note)
    if not marks.files:
        raise invalid(f"{note.path} names no files", "give it some")
    if not _is_about_here(scope, note.path, marks):
        raise invalid(f"{note.path} is about another repository", "run this in that one")
    lost = {
        each.file: each.moved_to
        for each in stale_files(scope, note.path, marks)
        if each.state != "changed"
    }
    return [now for name in marks.files if (now := lost.get(name, name))], [
        name for name in lost if not lost[name]
    ]


def _is_about_here(scope: Scope, path: str, marks: Marks) -> bool:
    in_project = scope.project is not None and scope.projects.owner(path) == scope.project
    return scope.work.is_one_of((marks.repo,)) if marks.repo else in_project


def stale_files(scope: Scope, path: str, marks: Marks) -> list[StaleFile]:
    """Nothing can be said outside the repository that the note is about."""
    repository = scope.work.repository
    # A record of what a session touched makes no claim about those files.
    is_record = marks.auto or (marks.agent and not (marks.hashes or marks.commit or marks.repo))
    if not marks.files or is_record or not repository or not _is_about_here(scope, path, marks):
        return []
    commit = marks.commit if _OID.fullmatch(marks.commit or "") else None
    found = []
    for name in marks.files[:MOST_FILES]:
        file, oid = _inside(repository, name), (marks.hashes or {}).get(name, "")
        if file is None or file.is_dir() or (not oid and marks.repo and not file.exists()):
            continue
        if not _OID.fullmatch(oid):
            oid = _blob_at(repository, commit, name)
        if not file.exists():
            found.append(_lost(repository, name, oid, commit))
        elif oid and not _holds(file, oid):
            amount = _amount(repository, oid, commit, name, file, stamp_of(file.stat()))
            found.append(StaleFile(name, "changed", None, *amount))
    return found


def is_committed_since(repository: Repository, marks: Marks) -> bool:
    """Whether the edits that an automatic handoff is about have been committed."""
    if not marks.files or not _OID.fullmatch(marks.commit or ""):
        return False
    later = repository.ask("rev-list", "-1", f"{marks.commit}..HEAD", "--", *marks.files)
    return bool(later) and not repository.uncommitted(*marks.files)


@lru_cache(maxsize=1024)
def _blob_at(repository: Repository, commit: str | None, name: str) -> str:
    return (
        repository.ask("rev-parse", "-q", "--verify", f"{commit}:{name}").decode().strip()
        if commit
        else ""
    )


@lru_cache(maxsize=1024)
def _amount(
    repository: Repository, oid: str, commit: str | None, name: str, file: Path, stamp: str
) -> tuple[int | None, int | None]:
    """A version that was never committed is not in git, and the commit's is the nearest to it."""
    old = repository.ask("cat-file", "blob", oid) or (
        commit and repository.ask("cat-file", "blob", f"{commit}:{name}")
    )
    if not old:
        return None, None
    before, after = Counter(old.splitlines()), Counter(_read(file).splitlines())
    return ((after - before).total(), (before - after).total()) if before != after else (None, None)


def _lost(repository: Repository, name: str, oid: str, commit: str | None) -> StaleFile:
    tracked = (line.split(None, 3) for line in split_z(repository.ask("ls-files", "-z", "--stage")))
    others = split_z(repository.ask("ls-files", "-z", "--others", "--exclude-standard"))
    twins = [path for _, blob, _, path in tracked if blob.startswith(oid)] + others[
        :MOST_UNTRACKED_CHECKED
    ]
    for path in twins if oid else ():
        if (file := _inside(repository, path)) and _holds(file, oid):
            return StaleFile(name, "moved", path)
    options = ("--cached", "-z", "-M", "--name-status", "--diff-filter=R")
    renames = split_z(repository.ask("diff-index", *options, commit, "--")) if commit else []
    for source, path in zip(renames[1::3], renames[2::3], strict=True):
        if source == name and (file := _inside(repository, path)) and file.is_file():
            amount = _amount(repository, oid, commit, name, file, stamp_of(file.stat()))
            return StaleFile(name, "moved", path, *amount)
    return StaleFile(name, "gone")
