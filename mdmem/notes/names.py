"""Paths inside a vault: making portable ones, and refusing those that lead out."""

import os
import re
import secrets
import unicodedata
from collections.abc import Iterator
from itertools import count
from pathlib import Path, PurePosixPath, PureWindowsPath

from mdmem.base.errors import MdmemError
from mdmem.base.patterns import fold

NOTE_SUFFIXES = (".md", ".markdown")
LONGEST_STEM_BYTES, LONGEST_COPY_STEM_BYTES = 80, 200
_COPY_MARK = re.compile(r"\.conflict-[0-9a-f]{8}(?=(\.[^./]*)?$)")
_ID_LETTERS = "abcdefghjkmnpqrstuvwxyz"
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com[0-9¹²³]|lpt[0-9¹²³]) *(\..*)?", re.I)
_WINDOWS_FORBIDDEN = re.compile(r'[<>:"|?*\\\x00-\x1f]|[. ]$')


def is_note(path: str) -> bool:
    return path.lower().endswith(NOTE_SUFFIXES)


def without_suffix(path: str) -> str:
    return path.rpartition(".")[0] if is_note(path) else path


def new_id() -> str:
    """It starts with letters, so that no YAML reader takes it for a number."""
    pools = [_ID_LETTERS] * 2 + [_ID_LETTERS + "23456789"] * 6
    return "".join(map(secrets.choice, pools))


def slug(title: str) -> str:
    """A file name for `title` that is valid on Windows, macOS and Linux."""
    text = unicodedata.normalize("NFC", re.sub("['’]", "", title.lower()))
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text)
    stem = "-".join(kept.split()).encode()[:LONGEST_STEM_BYTES].decode(errors="ignore").strip("-")
    return f"{stem}-note" if _WINDOWS_DEVICE.fullmatch(stem) else stem or "note"


def numbered(path: str) -> Iterator[str]:
    """`path`, then the names to try when it is taken."""
    stem = without_suffix(path)
    yield path
    yield from (f"{stem}-{number}{path[len(stem) :]}" for number in count(2))


def is_portable(path: str) -> bool:
    return not any(
        _WINDOWS_FORBIDDEN.search(part) or _WINDOWS_DEVICE.fullmatch(part)
        for part in path.split("/")
    )


def copy_name(path: str, digest: str) -> str:
    """Where the other version of `path` goes when the two cannot be merged."""
    file = PurePosixPath(path)
    stem = file.stem.encode(errors="ignore")[:LONGEST_COPY_STEM_BYTES].decode(errors="ignore")
    return str(file.with_name(f"{stem}.conflict-{digest[:8]}{file.suffix}"))


def original_of(path: str) -> str:
    return _COPY_MARK.sub("", path) if ".conflict-" in path else path


def through_link(root: Path, path: str) -> bool:
    """Whether a folder on the way to `path` is a symbolic link."""
    return any(os.path.islink(root / folder) for folder in PurePosixPath(path).parents[:-1])


def _outside(path: str, why: str) -> MdmemError:
    return MdmemError("outside_vault", f"{path} {why}", "give a path relative to the vault")


def inside(root: Path, path: str) -> str:
    """`path`, with symbolic links resolved, if it stays among the vault's visible files."""
    if "\0" in path:
        raise _outside(repr(path), "is not a path")
    spelled = path.replace(os.sep, "/")
    drive = re.match(r"[A-Za-z]:[\\/]", path) or (os.name == "nt" and PureWindowsPath(path).drive)
    if spelled.startswith("/") or drive:
        raise _outside(path, "is an absolute path")
    if ".." in re.split(r"[\\/]", path):
        raise _outside(path, "is outside the vault")
    real = Path(os.path.realpath(root / spelled))
    if not real.is_relative_to(root):
        raise _outside(path, "leads out of the vault through a symbolic link")
    parts = real.relative_to(root).parts
    if any(part.startswith(".") for part in parts[:-1]):
        raise _outside(path, "is in a dot-folder, which holds no notes")
    return "/".join(parts)


def as_on_disk(root: Path, path: str) -> str:
    """`path` spelled like any folder or file that differs from it only by case."""
    parts: list[str] = []
    for part in path.split("/"):
        folder = root.joinpath(*parts)
        names = os.listdir(folder) if folder.is_dir() else []
        wanted = fold(part)
        twins = (name for name in sorted(names) if fold(name) == wanted)
        parts.append(part if part in names else next(twins, part))
    return "/".join(parts)


def displayable(path: str) -> str:
    """`path` with any bytes that are not UTF-8 written as escapes."""
    return os.fsencode(path).decode(errors="backslashreplace")
