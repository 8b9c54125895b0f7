"""Files that hold another version of a file, and so are hidden and kept local along with it."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

from mdmem.files.patterns import matcher

PROPOSALS = ".mdmem/proposals"
"""The folder of changes that wait for approval. Each note has a subfolder under its own path."""
LONGEST_COPY_STEM_BYTES = 200

_BEFORE_SUFFIX = r"(?=(?:\.[^./ ]*)?$)"
# Dropbox translates the words in its brackets.
_CONFLICT_WORD = r"[ck]onfli[ck]?t|конфликт|競合|冲突|衝突|충돌"
_CONFLICT_MARKS = (
    r"\.conflict-[0-9a-f]{8}",  # mdmem
    r"\.sync-conflict-\d{8}-\d{6}(?:-\w+)?",  # Syncthing
    r"_conflict-\d{8}-\d{6}",  # ownCloud
    r"\.conflict\d*",  # Resilio
    # Dropbox, Nextcloud, Seafile and Obsidian Sync. Without a date, it may be a note on conflicts.
    rf" ?\((?=[^()/]*(?:{_CONFLICT_WORD}))(?=[^()/]*\d{{4}}-?\d\d-?\d\d)[^()/]*(?:\(\d+\))?\)",
    r" ?\([^()/]*(?:conflicted copy|case conflict|encoding conflict|sync conflict)[^()/]*\)",
)
_CONFLICT_MARK = rf"(?i)(?<=[^/])(?:{'|'.join(_CONFLICT_MARKS)})(?: \(\d+\))?{_BEFORE_SUFFIX}"
_HINTS = ("onfli", "ONFLI", "(")
_NUMBER = re.compile(rf"(?<=[^/])(?: [1-9]\d?| ?\([1-9]\d?\)|(?: -)? [Cc]opy){_BEFORE_SUFFIX}")


def copy_name(path: str, digest: str) -> str:
    """Return where the other version of `path` goes when the two cannot be merged."""
    file = PurePosixPath(path)
    stem = file.stem.encode(errors="ignore")[:LONGEST_COPY_STEM_BYTES].decode(errors="ignore")
    return str(file.with_name(f"{stem}.conflict-{digest[:8]}{file.suffix}"))


def original_of(path: str) -> str:
    """Return the file that a conflict copy or a proposal is a version of, or else `path`."""
    if path.startswith(PROPOSALS + "/"):
        path = path.removeprefix(PROPOSALS + "/").rpartition("/")[0]
    # A copy can have a conflict of its own.
    while any(hint in path for hint in _HINTS) and re.search(_CONFLICT_MARK, path):
        path = re.sub(_CONFLICT_MARK, "", path)
    return path


def possible_originals(path: str) -> set[str]:
    """Return the other files that `path` is, or may be, a version of.

    iCloud, Google Drive and file managers name copies like `health 2.md` or `health copy.md`.
    """
    original = original_of(path)
    return {original, _NUMBER.sub("", original)} - {path}


def covering(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Return a test of whether the patterns match a path, or a file that it is a version of."""
    matches = matcher(patterns)
    if not patterns:
        return matches
    return lambda path: matches(path) or any(map(matches, possible_originals(path)))
