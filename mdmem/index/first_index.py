"""The order of a large vault's first index, which is searched before it is whole."""

import re
from pathlib import Path

from mdmem.index.catch_up import PendingFile
from mdmem.notes.copies import original_of, possible_originals
from mdmem.notes.names import is_note

# Fewer notes are indexed in a few seconds, and then a whole answer is worth the wait.
MANY_NOTES = 6000
FIRST_BATCH = 2000
_GOVERNS_OTHERS = re.compile(rb"(?:repos|supersedes|private)\W{0,3}[:=]")


def in_safe_order(
    root: Path, changes: list[PendingFile], limit: int
) -> tuple[list[PendingFile], int]:
    """Put first the files that can hide others or end them, and return how many those are.

    Once they are in, no part of the index shows what the whole would not.
    """
    first, usual, last = [], [], []
    for change in changes:
        if original_of(change.path) != change.path or _governs_others(root, change, limit):
            first.append(change)
        elif possible_originals(change.path):
            last.append(change)
        else:
            usual.append(change)
    return [*first, *usual, *last], len(first)


def _governs_others(root: Path, change: PendingFile, limit: int) -> bool:
    if not change.seen or not is_note(change.path):
        return False
    try:
        with open(f"{root}/{change.path}", "rb", buffering=0) as stream:
            start = stream.read(min(change.seen.size, limit))
    except OSError:
        return True
    return bool(_GOVERNS_OTHERS.search(start.lower().replace(b"\0", b"")))
