"""Reading the files of a code checkout by names that come from notes, and so from anywhere."""

import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from mdmem.anchors.fingerprints import fingerprint

LONGEST_PATH, LONGEST_NAME = 1000, 255
LARGEST_FILE_BYTES = 20_000_000
# A larger file is generated, or is data.
LARGEST_CODE_BYTES = 2_000_000


def inside(root: Path, name: str) -> Path | None:
    """Resolve `name`, or return None if it leads out of the checkout or into `.git`."""
    if (
        len(name) > LONGEST_PATH
        or max(map(len, name.encode(errors="replace").split(b"/"))) > LONGEST_NAME
    ):
        return None
    file = Path(os.path.realpath(root / name.replace("\0", "")))
    if not file.is_relative_to(root):
        return None
    return None if ".git" in file.relative_to(root).parts else file


def read_file(file: Path) -> bytes:
    with open(file, "rb") as stream:
        return stream.read(LARGEST_FILE_BYTES)


def split_code(data: bytes) -> tuple[str, ...]:
    """Split at line feeds alone, so that lines have the numbers that git and editors give them."""
    return tuple(data.decode("utf-8-sig", "replace").removesuffix("\n").split("\n"))


def lines_of(file: Path | None) -> tuple[str, ...]:
    """Return a file's lines, or none if it is missing or is no code."""
    try:
        if not file or not file.is_file() or file.stat().st_size > LARGEST_CODE_BYTES:
            return ()
        return _lines(file, stamp(file))
    except OSError:
        return ()


def stamp(file: Path | None) -> object:
    """Return a value that changes when the file does, or None if it is missing."""
    with suppress(OSError):
        if file:
            status = file.stat()
            return status.st_mtime_ns, status.st_ctime_ns, status.st_size
    return None


def fingerprints_in(file: Path | None) -> frozenset[str]:
    return _fingerprints(file, stamp(file))


@lru_cache(maxsize=512)
def _fingerprints(file: Path | None, stamp: object) -> frozenset[str]:
    return frozenset(map(fingerprint, lines_of(file)))


@lru_cache(maxsize=16)
def _lines(file: Path, stamp: object) -> tuple[str, ...]:
    data = read_file(file)
    return () if b"\0" in data else split_code(data)
