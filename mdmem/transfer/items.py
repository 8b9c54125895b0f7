"""The files to import, alike whether they lie in a folder or in a ZIP."""

import os
import time
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

_SKIPPED_FOLDERS = ("__MACOSX", ".git", "node_modules", "tool-results")


class Unknown(Exception):
    """The file is of no format that can be imported."""


@dataclass(frozen=True)
class Item:
    """A file to import."""

    name: str
    """Its path below the folder or the archive."""
    size: int
    modified: float
    beside: Callable[[str], IO[bytes]]
    """Opens a file by its path from this one's folder."""
    path: Path | None = None

    @property
    def file_name(self) -> str:
        return self.name.rpartition("/")[2]

    def open(self) -> IO[bytes]:
        return self.beside(self.file_name)


def file_item(file: Path, name: str) -> Item:
    status = file.stat()
    return Item(
        name, status.st_size, status.st_mtime, lambda each: open(file.parent / each, "rb"), file
    )


def in_folder(top: Path) -> Iterator[Item]:
    """Yield the files below `top`, following no symbolic link."""
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(name for name in folders if name not in _SKIPPED_FOLDERS)
        for file in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            if file.is_file() and not file.is_symlink():
                yield file_item(file, file.relative_to(top).as_posix())


def in_zip(archive: zipfile.ZipFile) -> Iterator[Item]:
    members = {member.filename.replace("\\", "/"): member for member in archive.infolist()}

    def beside(folder: PurePosixPath, name: str) -> IO[bytes]:
        if member := members.get(os.path.normpath(folder / name).replace(os.sep, "/")):
            return archive.open(member)
        raise FileNotFoundError(name)

    members = {os.path.normpath(name).replace(os.sep, "/"): m for name, m in members.items()}
    for name, member in sorted(members.items()):
        path = PurePosixPath(name)
        if not (
            member.is_dir() or path.name.startswith(".") or set(path.parts) & set(_SKIPPED_FOLDERS)
        ):
            modified = time.mktime((*member.date_time, 0, 0, -1))
            yield Item(name, member.file_size, modified, partial(beside, path.parent))
