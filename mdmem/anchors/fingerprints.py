"""Short hashes by which a line of code is known again, wherever it has moved.

They need no commit, so they outlast a rebase, a squash merge and a save before the commit.
"""

from collections.abc import Iterable, Sequence
from typing import TypeVar
from zlib import crc32

from mdmem.privacy.secrets import find_secrets

T = TypeVar("T")
# A shorter line, such as `return 0;`, could have been written by anyone.
DISTINCT_CHARACTERS = 12


def fingerprint(line: str, least: int = 1) -> str:
    """Return six hex digits that ignore white space, or none for a blank or a bare bracket."""
    text = "".join(line.split())
    if len(text) < least or not text.strip("{}()[];,"):
        return ""
    return f"{crc32(text.encode(errors='replace')) >> 8:06x}"


def thinned(items: Sequence[T], most: int) -> list[T]:
    """Return at most `most` items, evenly spread."""
    if len(items) <= most:
        return list(items)
    return [items[at * (len(items) - 1) // (most - 1)] for at in range(most)]


def sample(lines: Iterable[str], most: int, least: int = 1) -> list[str]:
    """Return fingerprints to keep in a note. A hash could confirm a guess, so secrets get none."""
    distinct = {mark: line for line in lines if (mark := fingerprint(line, least))}
    return [mark for mark in thinned(list(distinct), most) if not find_secrets(distinct[mark])]
