"""Noticing a save from an editor that never reloaded what sync or an agent wrote.

Such a save is taken as it is, because it cannot be told from a deliberate deletion. It is listed
as a conflict, with a command that merges the overwritten text back.
"""

import time
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from mdmem.merge.kinds import OVERWRITTEN
from mdmem.notes.names import is_note
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import read_blobs
from mdmem.sync.messages import Mark
from mdmem.sync.repo import BlobChange

REMEMBER_SECONDS = 3 * 86400
MOST_NOTES, MOST_VERSIONS = 1000, 8


def note_replaced(checkout: Checkout, changes: Iterable[BlobChange]) -> None:
    """Remember the versions that mdmem replaced, which an editor may still be showing."""
    now = time.time()
    replaced = checkout.load_state("replaced")
    for _, path, old, new in changes:
        earlier = replaced.pop(path, {}).get("blobs", [])
        if is_note(path) and old and new and old.is_file and old.oid != new.oid:
            replaced[path] = {"at": now, "blobs": [*earlier, old.oid][-MOST_VERSIONS:]}
    recent = [item for item in replaced.items() if now - item[1]["at"] < REMEMBER_SECONDS]
    checkout.save_state("replaced", dict(recent[-MOST_NOTES:]), durable=False)


def overwritten(checkout: Checkout, saves: Iterable[BlobChange]) -> list[Mark]:
    """Return the saves that are closer to a replaced version than to the one they overwrite."""
    replaced = checkout.load_state("replaced")
    marks = []
    for _, path, old, new in saves:
        earlier = replaced.pop(path, {}).get("blobs")
        if earlier and old and new and old.is_file and new.is_file:
            wanted = [(path, oid) for oid in (new.oid, old.oid, *earlier)]
            saved, *others = map(_word_pairs, read_blobs(checkout.repo, wanted))
            current, *before = ((saved - text).total() + (text - saved).total() for text in others)
            # When text was overwritten, pairs of the current version are missing from the save.
            if saved and min(before) < current and others[0] - saved:
                marks.append(Mark(OVERWRITTEN, path, earlier[before.index(min(before))]))
    checkout.save_state("replaced", replaced, durable=False)
    return marks


def _word_pairs(data: bytes) -> Counter[tuple[bytes, bytes]]:
    return Counter(pair for line in data.splitlines() for pair in pairwise([b"", *line.split()]))
