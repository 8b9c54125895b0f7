"""Paths inside a vault: making portable ones, and refusing those that lead out."""

import os
import re
import secrets
import unicodedata
from collections.abc import Iterator
from itertools import count
from pathlib import Path, PurePosixPath, PureWindowsPath

from mdmem.errors import MdmemError
from mdmem.files.patterns import fold

_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()
NOTE_SUFFIXES = (".md", ".markdown")
_ATTACHMENT_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".heic", ".svg", ".bmp", ".tiff"),
    *(".mp3", ".m4a", ".wav", ".ogg", ".flac", ".mp4", ".mov", ".webm", ".mkv"),
    *(".pdf", ".epub", ".canvas", ".base", ".excalidraw"),
)
_READABLE_SUFFIXES = (".pdf", ".docx", ".pptx", ".xlsx", ".xlsm", ".xls", ".epub", ".canvas")
DOCUMENT_SUFFIX = rf"\.(?i:{'|'.join(suffix[1:] for suffix in _READABLE_SUFFIXES)})\b"
LONGEST_STEM_BYTES = 80
_ID_LETTERS = "abcdefghjkmnpqrstuvwxyz"
# The spellings that Windows and macOS take for `.git`.
_DOT_GIT = re.compile(r"(\.git|git~1)[. ]*(:.*)?")
_INVISIBLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com[0-9¹²³]|lpt[0-9¹²³]) *(\..*)?", re.I)
_WINDOWS_FORBIDDEN = re.compile(r'[<>:"|?*\\\x00-\x1f]|[. ]$')


def is_note(path: str) -> bool:
    return path.lower().endswith(NOTE_SUFFIXES)


def is_attachment(path: str) -> bool:
    """Say whether a file is of a kind that people keep beside their notes."""
    return path.lower().endswith(_ATTACHMENT_SUFFIXES)


def is_document(path: str) -> bool:
    """Say whether a file is an attachment whose text is searched. `~$` marks Office's lock."""
    return path.lower().endswith(_READABLE_SUFFIXES) and "/~$" not in f"/{path}"


def is_visible(path: str) -> bool:
    """Say whether a file is the user's own, and no dotfile or part of a program's dot-folder."""
    return not path.startswith(".") and "/." not in path


def without_suffix(path: str) -> str:
    return path.rpartition(".")[0] if is_note(path) else path


def new_id() -> str:
    """Return a random id. It starts with letters, so that no YAML reader takes it for a number."""
    pools = [_ID_LETTERS] * 2 + [_ID_LETTERS + "23456789"] * 6
    return "".join(map(secrets.choice, pools))


def slug(title: str) -> str:
    """Return a file name for `title` that is valid on Windows, macOS and Linux."""
    text = unicodedata.normalize("NFC", re.sub("['’]", "", title.lower()))
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in text)
    stem = "-".join(kept.split()).encode()[:LONGEST_STEM_BYTES].decode(errors="ignore").strip("-")
    if _WINDOWS_DEVICE.fullmatch(stem):
        return f"{stem}-note"
    return stem or "note"


def numbered(path: str) -> Iterator[str]:
    """Yield `path`, then the names to try when it is taken."""
    stem = without_suffix(path)
    yield path
    yield from (f"{stem}-{number}{path[len(stem) :]}" for number in count(2))


def is_portable(path: str) -> bool:
    return not any(
        _WINDOWS_FORBIDDEN.search(part) or _WINDOWS_DEVICE.fullmatch(part)
        for part in path.split("/")
    )


def shown_name(path: str) -> str:
    """Return a file's name as its editor shows it. Logseq encodes the names in its two folders."""
    *_, folder, file = f"/{path}".split("/")
    name = without_suffix(file)
    if folder == "pages":
        from urllib.parse import unquote

        return unquote(name.replace("___", "/"))
    if folder == "journals" and (day := re.fullmatch(r"(\d{4})_(0[1-9]|1[0-2])_([0-3]\d)", name)):
        month, number = _MONTHS[int(day[2]) - 1], int(day[3])
        ending = "th" if number // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
        return f"{month} {number}{ending}, {day[1]}"
    return name


def is_template(path: str) -> bool:
    return "template" in path.rpartition("/")[0].lower()


def folders_of(path: str) -> list[str]:
    """Return the folders that a path lies in, from the innermost outwards."""
    return [str(folder) for folder in PurePosixPath(path).parents[:-1]]


def through_link(root: Path, path: str) -> bool:
    """Say whether a folder on the way to `path` is a symbolic link."""
    return any(os.path.islink(root / folder) for folder in folders_of(path))


def _outside(path: str, why: str) -> MdmemError:
    return MdmemError("outside_vault", f"{path} {why}", "give a path relative to the vault")


def inside(root: Path, path: str) -> str:
    """Return `path` with symbolic links resolved. It must stay among the vault's visible files."""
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
    typed = PurePosixPath(spelled).name
    if parts and fold(parts[-1]) == fold(typed):  # Windows resolves a name to its case on the disk.
        return "/".join([*parts[:-1], typed])
    return "/".join(parts)


def as_on_disk(root: Path, path: str) -> str:
    """Return `path` spelled like any folder or file that differs from it only by case."""
    parts: list[str] = []
    for part in path.split("/"):
        folder = root.joinpath(*parts)
        names = os.listdir(folder) if folder.is_dir() else []
        wanted = fold(part)
        twins = (name for name in sorted(names) if fold(name) == wanted)
        parts.append(part if part in names else next(twins, part))
    return "/".join(parts)


def is_safe(path: str) -> bool:
    """Say whether writing to `path` stays inside the vault and outside git's own files."""
    parts = re.split(r"[/\\]", fold(_INVISIBLE.sub("", path)))
    if parts[:2] == [".mdmem", "shelf"]:
        return False
    return not any(part in ("", ".", "..") or _DOT_GIT.fullmatch(part) for part in parts)


def displayable(path: str) -> str:
    """Return `path` with any bytes that are not UTF-8 written as escapes."""
    return os.fsencode(path).decode(errors="backslashreplace")
