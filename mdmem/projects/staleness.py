"""Whether the code that a note is about has changed since the note was written.

Content is compared, not commits: agents save before they commit, and squash merges drop commits.
"""

import os
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from mdmem.errors import invalid
from mdmem.git.objects import blob_id
from mdmem.git.repository import Repository
from mdmem.git.runner import split_z
from mdmem.index.scan import stamp_of
from mdmem.notes.document import Document
from mdmem.notes.metadata import Metadata, metadata_of
from mdmem.projects.scope import Scope
from mdmem.results.projects import StaleFile

LARGEST_FILE_BYTES = 20_000_000
MOST_FILES = 100
MOST_UNTRACKED_CHECKED = 200
_OID = re.compile(r"[0-9a-f]{7,64}")


def _inside(repository: Repository, path: str) -> Path | None:
    """Resolve `path`, or return None if it leads out of the repository or into `.git`.

    Paths come from notes, and notes come from anywhere.
    """
    file = Path(os.path.realpath(repository.root / path.replace("\0", "")))
    if not file.is_relative_to(repository.root):
        return None
    return None if ".git" in file.relative_to(repository.root).parts else file


def _read(file: Path) -> bytes:
    with open(file, "rb") as stream:
        return stream.read(LARGEST_FILE_BYTES)


@lru_cache(maxsize=4096)
def _ids(file: Path, stamp: str) -> tuple[str, ...]:
    """Return the file's blob ids with either line ending, since checkouts differ in that."""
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
    """Return the keys that link a note to these files as they are now, and any warnings.

    With no names, the note's own files are recorded again, where they have moved to.
    """
    workspace = scope.workspace
    if not workspace.repository or not workspace.folder:
        raise invalid("files are recorded only inside a code repository", "run this in one")
    repository = workspace.repository
    files = {}
    dropped: list[str] = []
    if names:
        names = [_from_folder(workspace.folder, name) for name in names]
    elif note:
        names, dropped = _present_names(scope, note)
    if len(names) > MOST_FILES:
        raise invalid(f"that is {len(names)} files", f"name at most {MOST_FILES}")
    for name in names:
        file = _inside(repository, name)
        if file is None:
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
        "repo": workspace.identity,
    }
    missing = [
        f"there is no {path} in the repository" for path, file in files.items() if not file.exists()
    ]
    return keys, missing + [f"{name} is gone, so it is no longer tracked" for name in dropped]


def _from_folder(folder: Path, name: str) -> str:
    """Return the path of `name` in the working folder if it exists there, or else `name`."""
    path = folder / name
    return str(path) if os.path.lexists(path) else name


def _present_names(scope: Scope, note: Document) -> tuple[list[str], list[str]]:
    """Return the note's files as they are named now, and those that are gone."""
    metadata = metadata_of(note)
    if not metadata.files:
        raise invalid(f"{note.path} names no files", "give it some")
    if not _is_about_here(scope, note.path, metadata):
        raise invalid(f"{note.path} is about another repository", "run this in that one")
    lost = {
        each.file: each.moved_to
        for each in stale_files(scope, note.path, metadata)
        if each.state != "changed"
    }
    current = [lost.get(name, name) for name in metadata.files]
    gone = [name for name, moved_to in lost.items() if not moved_to]
    return [name for name in current if name], gone


def _is_about_here(scope: Scope, path: str, metadata: Metadata) -> bool:
    in_project = scope.project is not None and scope.projects.owner(path) == scope.project
    return scope.workspace.is_one_of((metadata.repo,)) if metadata.repo else in_project


def stale_files(scope: Scope, path: str, metadata: Metadata) -> list[StaleFile]:
    """Return the note's files that have changed, moved or gone.

    Nothing can be said outside the repository that the note is about.
    """
    repository = scope.workspace.repository
    # A record of what a session touched makes no claim about those files.
    is_record = metadata.auto or (
        metadata.agent and not (metadata.hashes or metadata.commit or metadata.repo)
    )
    if (
        not metadata.files
        or is_record
        or not repository
        or not _is_about_here(scope, path, metadata)
    ):
        return []
    commit = metadata.commit if _OID.fullmatch(metadata.commit or "") else None
    found = []
    for name in metadata.files[:MOST_FILES]:
        file = _inside(repository, name)
        oid = (metadata.hashes or {}).get(name, "")
        if file is None or file.is_dir() or (not oid and metadata.repo and not file.exists()):
            continue
        if not _OID.fullmatch(oid):
            oid = _blob_at(repository, commit, name)
        if not file.exists():
            found.append(_lost(repository, name, oid, commit))
        elif oid and not _holds(file, oid):
            amount = _amount(repository, oid, commit, name, file, stamp_of(file.stat()))
            found.append(StaleFile(name, "changed", None, *amount))
    return found


def is_committed_since(repository: Repository, metadata: Metadata) -> bool:
    """Say whether the edits that an automatic handoff is about have been committed."""
    if not metadata.files or not _OID.fullmatch(metadata.commit or ""):
        return False
    later = repository.ask("rev-list", "-1", f"{metadata.commit}..HEAD", "--", *metadata.files)
    return bool(later) and not repository.uncommitted(*metadata.files)


@lru_cache(maxsize=1024)
def _blob_at(repository: Repository, commit: str | None, name: str) -> str:
    if not commit:
        return ""
    return repository.ask("rev-parse", "-q", "--verify", f"{commit}:{name}").decode().strip()


@lru_cache(maxsize=1024)
def _amount(
    repository: Repository, oid: str, commit: str | None, name: str, file: Path, stamp: str
) -> tuple[int | None, int | None]:
    """Count the lines added to and removed from the file, where the old text is known.

    A version that was never committed is not in git, and the commit's is the nearest to it.
    """
    old = repository.ask("cat-file", "blob", oid)
    if not old and commit:
        old = repository.ask("cat-file", "blob", f"{commit}:{name}")
    if not old:
        return None, None
    before = Counter(old.splitlines())
    after = Counter(_read(file).splitlines())
    if before == after:
        return None, None
    return (after - before).total(), (before - after).total()


def _lost(repository: Repository, name: str, oid: str, commit: str | None) -> StaleFile:
    tracked = (line.split(None, 3) for line in split_z(repository.ask("ls-files", "-z", "--stage")))
    others = split_z(repository.ask("ls-files", "-z", "--others", "--exclude-standard"))
    if oid:
        same_blob = [path for _, blob, _, path in tracked if blob.startswith(oid)]
        for path in same_blob + others[:MOST_UNTRACKED_CHECKED]:
            file = _inside(repository, path)
            if file and _holds(file, oid):
                return StaleFile(name, "moved", path)
    options = ("--cached", "-z", "-M", "--name-status", "--diff-filter=R")
    renames = split_z(repository.ask("diff-index", *options, commit, "--")) if commit else []
    for source, path in zip(renames[1::3], renames[2::3], strict=True):
        if source == name and (file := _inside(repository, path)) and file.is_file():
            amount = _amount(repository, oid, commit, name, file, stamp_of(file.stat()))
            return StaleFile(name, "moved", path, *amount)
    return StaleFile(name, "gone")
