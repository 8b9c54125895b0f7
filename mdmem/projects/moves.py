"""Finding where a file of a code repository has moved to."""

from functools import lru_cache
from pathlib import Path

from mdmem.anchors.checkout import inside, read_file
from mdmem.git.objects import blob_id
from mdmem.git.repository import Repository
from mdmem.git.runner import split_z
from mdmem.index.scan import stamp_of

MOST_CHECKED = 200
_RENAMES = ("diff-index", "--cached", "-z", "-M", "--name-status", "--diff-filter=R")


@lru_cache(maxsize=4096)
def _blob_ids(file: Path, stamp: str) -> tuple[str, ...]:
    """Return the file's blob ids with either line ending, since checkouts differ in that."""
    data = read_file(file)
    unix = data.replace(b"\r\n", b"\n")
    return tuple(map(blob_id, (data, unix, unix.replace(b"\n", b"\r\n"))))


def blob_of(file: Path) -> str:
    return _blob_ids(file, stamp_of(file.stat()))[0]


def holds(file: Path, blob: str) -> bool:
    ids = _blob_ids(file, stamp_of(file.stat())) if file.is_file() else ()
    return any(each.startswith(blob) for each in ids)


def _of_index(repository: Repository, *command: str) -> list[str]:
    """Run a command whose answer changes only with git's index."""
    index = repository.git_dir / "index"
    return _cached(repository, command, stamp_of(index.stat())) if index.exists() else []


@lru_cache(maxsize=64)
def _cached(repository: Repository, command: tuple[str, ...], stamp: str) -> list[str]:
    return split_z(repository.ask(*command))


def staged_source(repository: Repository, name: str) -> list[str]:
    """Return the name that a file had before a `git mv` that is not yet committed, if any."""
    renames = _of_index(repository, *_RENAMES, "HEAD", "--")
    return [old for old, new in zip(renames[1::3], renames[2::3], strict=True) if new == name]


def _untracked(repository: Repository) -> list[str]:
    names = split_z(repository.ask("ls-files", "-z", "--others", "--exclude-standard"))
    return names[:MOST_CHECKED]


def changed_since(repository: Repository, commit: str | None) -> list[str]:
    """Return the files that code may have been moved to."""
    changed = split_z(repository.ask("diff-index", "-z", "--name-only", commit or "HEAD", "--"))
    return changed[:MOST_CHECKED] + _untracked(repository)


def moved_file(repository: Repository, name: str, blob: str, commit: str | None) -> str | None:
    """Return the new name of a file that is missing, or None if it is gone."""
    if blob:
        listing = _of_index(repository, "ls-files", "-z", "--stage")
        tracked = (line.split(None, 3) for line in listing)
        same_blob = [path for _, other, _, path in tracked if other.startswith(blob)]
        for path in same_blob + _untracked(repository):
            file = inside(repository.root, path)
            if file and holds(file, blob):
                return path
    renames = _of_index(repository, *_RENAMES, commit, "--") if commit else []
    for source, path in zip(renames[1::3], renames[2::3], strict=True):
        if source == name and (file := inside(repository.root, path)) and file.is_file():
            return path
    return None
