"""The one path by which the index follows the disk: compare, then apply what differs."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from mdmem.index.record import Reading, ReadOptions
from mdmem.index.scan import MANY_FILES, FileState, Seen, is_racy
from mdmem.index.store import Store
from mdmem.index.text import TextWriter
from mdmem.notes.names import displayable, is_note

EVERYTHING = ""
BATCH_NOTES = 10_000
BATCH_BYTES = 16_000_000
COPY_GAP_SECONDS = 0.5

Scan = Callable[[str], Iterator[Seen]]
"""Yields a source's notes at or below a path."""


class PendingFile(NamedTuple):
    """A file to read again, or one that is gone."""

    path: str
    seen: Seen | None
    is_copy: bool = False
    """Its file's time is that of a copy of many files."""


def suspects(scan: Scan, stamps: dict[str, str | None]) -> set[str]:
    """Return the paths where `compare` should look.

    That is everything if a file is gone or unreadable, since no path may lead to it.
    """
    differing = (seen for seen in scan(EVERYTHING) if stamps.pop(seen.path, None) != seen.stamp)
    found = {EVERYTHING if seen.problem else seen.path for seen in differing}
    return {EVERYTHING} if stamps else found


def compare(root: Path, scan: Scan, store: Store, paths: Iterable[str]) -> list[PendingFile]:
    """Return the files that differ from the index, at or below `paths`.

    The oldest come first, so that new notes get the highest ids.
    """
    changes: dict[str, PendingFile] = {}
    settled = []
    for under in paths:
        known = store.catalog.files(displayable(under))
        for seen in scan(under):
            state = known.pop(seen.path, None)
            if not state or not _is_current(root, seen, state):
                changes[seen.path] = PendingFile(seen.path, seen)
            elif state.racy and not is_racy(seen.modified):
                settled.append((seen.path, seen.stamp, state.hash))
        changes |= {path: PendingFile(path, None) for path in known}
    if settled:
        with store.catalog.transaction():
            sql = "UPDATE files SET racy = 0 WHERE path = ? AND stamp = ? AND hash = ?"
            store.catalog.db.executemany(sql, settled)
    return _with_copies(sorted(changes.values(), key=lambda change: (_time(change), change.path)))


def _time(change: PendingFile) -> float:
    return change.seen.modified if change.seen else 0


def _with_copies(changes: list[PendingFile]) -> list[PendingFile]:
    """Mark each long run of files that were written in quick succession."""
    start = 0
    for end in range(1, len(changes) + 1):
        if end == len(changes) or _time(changes[end]) - _time(changes[end - 1]) > COPY_GAP_SECONDS:
            if end - start >= MANY_FILES:
                changes[start:end] = [PendingFile(*each[:2], True) for each in changes[start:end]]
            start = end
    return changes


def _is_current(root: Path, seen: Seen, state: FileState | None) -> bool:
    if not state or state.stamp != seen.stamp:
        return False
    if not state.racy:
        return True
    try:
        return hashlib.sha256((root / seen.path).read_bytes()).hexdigest() == state.hash
    except OSError:
        return False


def in_batches(changes: list[PendingFile], first: int = BATCH_NOTES) -> Iterator[list[PendingFile]]:
    """Yield batches that double in size, from `first` notes."""
    batch: list[PendingFile] = []
    size = 0
    for change in changes:
        batch.append(change)
        if change.seen and is_note(change.path):
            size += change.seen.size
        if len(batch) >= min(first, BATCH_NOTES) or size >= BATCH_BYTES:
            yield batch
            first *= 2
            batch = []
            size = 0
    if batch:
        yield batch


def _is_back(scan: Scan, path: str) -> bool:
    return any(seen.path == path for seen in scan(path))


def apply(
    root: Path,
    scan: Scan,
    store: Store,
    batch: list[PendingFile],
    options: ReadOptions,
    tick: Callable[[int], None],
    committing: AbstractContextManager[None] | None = None,
) -> None:
    """Index a batch of changes, skipping what another process has done meanwhile.

    The caller holds the index lock, or gives it as `committing` if it is the only writer.
    """
    from mdmem.index.readers import read_files

    known = store.catalog.files_at([change.path for change in batch])
    gone = [
        path for path, seen, _ in batch if not seen and path in known and not _is_back(scan, path)
    ]
    due = [
        seen for _, seen, _ in batch if seen and not _is_current(root, seen, known.get(seen.path))
    ]
    if not gone and not due:
        return
    with store.writing(sum(seen.size for seen in due), committing) as text:
        put(store, text, [*gone, *(seen.path for seen in due if seen.path in known)], {})
        for readings in read_files(root, due, options):
            put(store, text, (), readings)
            tick(len(readings))
        store.catalog.mark_copied([change.path for change in batch if change.is_copy])


def put(store: Store, text: TextWriter, old: Iterable[str], new: dict[str, Reading]) -> None:
    """Take the files at the `old` paths out, and add the `new` ones."""
    for path in old:
        if (key := store.catalog.forget(path)) is not None:
            text.remove(key)
    store.catalog.add_files(new)
    records = [reading.record for reading in new.values() if reading.record]
    text.add(records, *store.catalog.add_notes(records))
