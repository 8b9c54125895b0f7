"""The one path by which the index follows the disk: compare, then apply what differs."""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mdmem.base.settings import Settings
from mdmem.index.catalog import FileState
from mdmem.index.scan import Seen, scan, stamp_of
from mdmem.index.store import Store
from mdmem.notes.names import displayable

if TYPE_CHECKING:
    from mdmem.index.record import Record

BATCH_NOTES = 2000
BATCH_BYTES = 4_000_000
# FAT keeps times to two seconds, so a save within that span can leave a stamp unchanged.
RACY_SECONDS = 2.5


class Change(NamedTuple):
    """A file to read again, or one that is gone."""

    path: str
    seen: Seen | None


def compare(root: Path, store: Store, paths: Iterable[str]) -> list[Change]:
    """What differs at or below `paths`, oldest first, so that new notes get the highest ids."""
    changes: dict[str, Change] = {}
    settled = []
    for under in paths:
        known = store.catalog.files(displayable(under))
        for seen in scan(root, under):
            state = known.pop(seen.path, None)
            if not state or state.stamp != seen.stamp or not _same_bytes(root, seen, state):
                changes[seen.path] = Change(seen.path, seen)
            elif state.racy and not _is_racy(seen.modified):
                settled.append((seen.path, seen.stamp, state.hash))
        changes |= {path: Change(path, None) for path in known}
    if settled:
        with store.catalog.transaction():
            sql = "UPDATE files SET racy = 0 WHERE path = ? AND stamp = ? AND hash = ?"
            store.catalog.db.executemany(sql, settled)
    return sorted(changes.values(), key=lambda c: (c.seen.modified if c.seen else 0, c.path))


def _is_racy(modified: float) -> bool:
    return abs(time.time() - modified) < RACY_SECONDS


def _same_bytes(root: Path, seen: Seen, state: FileState) -> bool:
    if not state.racy:
        return True
    try:
        return hashlib.sha256((root / seen.path).read_bytes()).hexdigest() == state.hash
    except OSError:
        return False


def in_batches(changes: list[Change]) -> Iterator[list[Change]]:
    batch: list[Change] = []
    size = 0
    for change in changes:
        batch.append(change)
        size += change.seen.size if change.seen else 0
        if len(batch) >= BATCH_NOTES or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def apply(root: Path, store: Store, batch: list[Change], settings: Settings) -> None:
    """Under the index lock. Another process may have done some of the batch meanwhile."""
    due = []
    for path, seen in batch:
        state = store.catalog.files(path).get(path)
        if seen is None:
            due += [Change(path, next(scan(root, path), None))] if state else []
        elif not state or state.stamp != seen.stamp or not _same_bytes(root, seen, state):
            due.append(Change(path, seen))
    if not due:
        return
    with store.writing() as text:
        for path, seen in due:
            if (old := store.catalog.forget(path)) is not None:
                text.remove(old)
            if seen is None or seen.path != path or (read := _read(root, seen, settings)) is None:
                continue
            state, record, problem = read
            store.catalog.add_file(path, state, problem)
            if record:
                text.add(record, *store.catalog.add_note(seen, record))


def _read(
    root: Path, seen: Seen, settings: Settings
) -> "tuple[FileState, Record | None, str | None] | None":
    """The file's state, its record and its problem. None if it has gone."""
    from mdmem.index.record import make_record
    from mdmem.notes.document import parse_note

    problem = seen.problem
    if seen.size > settings.limits_note:
        problem = f"it is over the limit of {settings.limits_note:,} bytes (limits.note)"
    if not problem:
        try:
            with open(root / seen.path, "rb") as stream:
                status = os.fstat(stream.fileno())
                racy = _is_racy(status.st_mtime)
                raw = stream.read(settings.limits_note)
        except FileNotFoundError:
            return None
        except OSError as error:
            problem = error.strerror
        else:
            note = parse_note(seen.path, raw, settings.limits_frontmatter)
            return FileState(stamp_of(status), note.hash, racy), make_record(note), note.problem
    return FileState(seen.stamp, None, False), None, problem
