"""Which notes are on disk: all but dot-folders, Logseq's backups and what `.gitignore` ignores."""

import os
import stat
import time
from collections.abc import Callable, Iterator
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mdmem.notes.names import displayable, is_note

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# FAT keeps times to two seconds, so a save within that span can leave a stamp unchanged.
RACY_SECONDS = 2.5
# Nobody writes this many notes at once, so they were copied, cloned or imported.
MANY_FILES = 20
_BACKUP_FOLDERS = ("/logseq/bak/", "/logseq/version-files/")
_NOT_UTF_8 = "its name is not UTF-8; rename it"
_Ignores = tuple[tuple[str, "GitIgnoreSpec"], ...]


class Seen(NamedTuple):
    """A note file, or something that looks like one and cannot be read."""

    path: str
    stamp: str
    modified: float = 0.0
    size: int = 0
    problem: str | None = None


class FileState(NamedTuple):
    stamp: str
    hash: str | None
    racy: bool
    """It was read so soon after a save that another save could leave the same stamp."""


def is_racy(modified: float) -> bool:
    """Tell whether a file was saved so recently that another save could leave the same stamp."""
    return abs(time.time() - modified) < RACY_SECONDS


def stamp_of(status: os.stat_result) -> str:
    """Return a fingerprint of a file's status.

    It includes the change time, which an editor or a copy cannot set back.
    """
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def scan(root: Path, under: str = "", wanted: Callable[[str], bool] = is_note) -> Iterator[Seen]:
    """Yield the notes at or below `under`, a file or a folder that need not exist."""
    ignores: _Ignores = ()
    prefix = ""
    parts = under.split("/") if under else []
    for depth, part in enumerate(parts, 1):
        ignores = _with_ignores(root, prefix, ignores)
        try:
            status = os.lstat(root / prefix / part)
        except (OSError, ValueError):
            return
        if not stat.S_ISDIR(status.st_mode):
            if depth == len(parts) and not _ignored(ignores, under):
                if os.path.isdir(root / under):
                    yield from _linked_folder(root, under)
                elif wanted(part):
                    yield from _note(root, under, status)
            return
        prefix += part + "/"
        if _is_left_out(prefix) or _ignored(ignores, prefix):
            return
    yield from _walk(root, prefix, ignores, wanted)


def _folders(root: Path, *, ignored_too: bool) -> Iterator[tuple[str, list[str], _Ignores, bool]]:
    """Yield each folder with the paths in it, the rules there, and whether it is ignored."""
    waiting: list[tuple[str, _Ignores, bool]] = [("", (), False)]
    while waiting:
        prefix, ignores, is_inside = waiting.pop()
        try:
            entries = list(os.scandir(root / prefix))
        except OSError:
            continue
        ignores = _with_ignores(root, prefix, ignores)
        yield prefix, [prefix + entry.name for entry in entries], ignores, is_inside
        paths = (f"{prefix}{each.name}/" for each in entries if each.is_dir(follow_symlinks=False))
        for path in filterfalse(_is_left_out, filter(_is_utf_8, paths)):
            is_out = is_inside or _ignored(ignores, path)
            if not is_out or (ignored_too and not path.endswith("node_modules/")):
                waiting.append((path, ignores, is_out))


def note_folders(root: Path) -> list[str]:
    """Return the folders that `scan` looks into, each ending in `/`, but for the empty top."""
    return [prefix for prefix, *_ in _folders(root, ignored_too=False)]


def ignored_notes(root: Path) -> Iterator[Path]:
    """Yield the notes that a `.gitignore` keeps out of the index, but for packages' own."""
    for _, paths, ignores, is_inside in _folders(root, ignored_too=True):
        notes = filter(is_note, paths) if ignores else ()
        yield from (root / path for path in notes if is_inside or _ignored(ignores, path))


def is_ignored(root: Path, path: str) -> bool:
    """Tell whether a `.gitignore` would keep a note at `path` out of the index."""
    ignores: _Ignores = ()
    prefix = ""
    for folder in path.split("/")[:-1]:
        ignores = _with_ignores(root, prefix, ignores)
        prefix += folder + "/"
        if _ignored(ignores, prefix):
            return True
    return _ignored(_with_ignores(root, prefix, ignores), path)


def _walk(
    root: Path, top: str, inherited: _Ignores, wanted: Callable[[str], bool]
) -> Iterator[Seen]:
    folders = [(top, inherited)]
    while folders:
        prefix, ignores = folders.pop()
        try:
            entries = list(os.scandir(root / prefix))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            yield Seen(displayable(prefix) or ".", "unreadable", problem=error.strerror)
            continue
        if any(entry.name == ".gitignore" for entry in entries):
            ignores = _with_ignores(root, prefix, ignores)
        for entry in entries:
            path = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                if _is_left_out(path + "/") or _ignored(ignores, path + "/"):
                    continue
                if _is_utf_8(path):
                    folders.append((path + "/", ignores))
                else:  # Opening it would send the watcher an event that it cannot read.
                    yield Seen(displayable(path), "name", problem=_NOT_UTF_8)
            elif entry.is_symlink() and entry.is_dir():
                yield from () if _ignored(ignores, path) else _linked_folder(root, path)
            elif entry.name.endswith(".md.icloud"):
                yield Seen(displayable(path), "evicted", problem="iCloud has evicted this note")
            elif wanted(path) and not _ignored(ignores, path):
                try:
                    # On Windows a directory entry's own status has no inode.
                    status = os.lstat(entry.path)
                except OSError:
                    continue
                yield from _note(root, path, status)


def _is_utf_8(path: str) -> bool:
    return path.isascii() or displayable(path) == path


def _is_left_out(folder: str) -> bool:
    return folder.split("/")[-2].startswith(".") or f"/{folder}".endswith(_BACKUP_FOLDERS)


def _linked_folder(root: Path, path: str) -> Iterator[Seen]:
    is_inside = Path(os.path.realpath(root / path)).is_relative_to(root)
    if not is_inside and not _is_left_out(f"{path}/"):
        problem = "it is a symbolic link to a folder, whose notes are not indexed; move it here"
        yield Seen(displayable(path), "link", problem=problem)


def _note(root: Path, path: str, status: os.stat_result) -> Iterator[Seen]:
    name = path.rpartition("/")[2]
    if name.startswith(("._", ".#")):  # Left beside a note by macOS and by Emacs.
        return
    if not _is_utf_8(path):
        yield Seen(displayable(path), "name", problem=_NOT_UTF_8)
    elif stat.S_ISREG(status.st_mode):
        yield Seen(path, stamp_of(status), status.st_mtime, status.st_size)
    elif not Path(os.path.realpath(root / path)).is_relative_to(root):
        yield Seen(path, "link", problem="it is a symbolic link that leads out of the vault")


def _with_ignores(root: Path, prefix: str, ignores: _Ignores) -> _Ignores:
    try:
        lines = (root / prefix / ".gitignore").read_text("utf-8-sig", "replace").splitlines()
    except OSError:
        return ignores
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    for line in lines:
        try:
            patterns += GitIgnoreSpec.from_lines([line], backend="simple").patterns
        except ValueError:
            continue  # Git, too, lets a malformed pattern match nothing.
    return (*ignores, (prefix, GitIgnoreSpec(patterns)))


def _ignored(ignores: _Ignores, path: str) -> bool:
    for prefix, spec in reversed(ignores):
        verdict = spec.check_file(path[len(prefix) :]).include
        if verdict is not None:
            return verdict
    return False
