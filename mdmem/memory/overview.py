"""Views over many notes: the timeline, what is stale, and statistics."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime

from mdmem.base.errors import MdmemError, invalid
from mdmem.index.store import Store
from mdmem.memory.context import Context
from mdmem.memory.reading import selection_for
from mdmem.memory.refs import resolve
from mdmem.memory.retention import decayed
from mdmem.memory.staleness import StaleFile, stale_files
from mdmem.memory.standing import Standing
from mdmem.memory.usage import usage, use_key
from mdmem.search.filters import Filters

MOST_READ = 10


@dataclass(frozen=True)
class Moment:
    """`time` is when the note says that it was last written. `focus` marks the one asked about."""

    time: str
    path: str
    title: str
    type: str
    agent: str | None
    session: str | None
    focus: bool


@dataclass(frozen=True)
class StaleNote:
    path: str
    title: str
    files: tuple[StaleFile, ...]


@dataclass(frozen=True)
class ReadCount:
    path: str
    title: str
    reads: int
    last_read: str


@dataclass(frozen=True)
class Stats:
    notes: int
    tokens: int
    types: dict[str, int]
    projects: dict[str, int]
    pinned: int
    proposed: int
    superseded: int
    expired: int
    decayed: int
    reads: int
    most_read: tuple[ReadCount, ...]


def timeline(
    context: Context, ref: str | None, session: str | None, limit: int, filters: Filters
) -> list[Moment]:
    """Newest first: recent work, one session's, or what was written around a note."""
    if limit < 1:
        raise invalid(f"the limit is {limit}", "ask for at least 1")
    context = context.calling_as(session=session) if session else context
    path = None if ref is None else resolve(context, ref)

    def moments(store: Store) -> list[Moment]:
        entries, written = store.entries(), store.written()
        focus, selection = (
            store.catalog.key_of(path or ""),
            selection_for(context, store, {**filters, "inactive": True}),
        )
        wanted = session or (
            store.marks_of(focus).session if focus and entries[focus].type == "session" else None
        )
        keys = [
            key
            for key in entries
            if key == focus
            or (
                selection.admits(key)
                and (marks := store.marks_of(key)).repos is None
                and wanted in (None, marks.session)
            )
        ]
        keys.sort(key=lambda key: (written[key], entries[key].updated, key), reverse=True)
        start = max(min(keys.index(focus) - limit // 2, len(keys) - limit), 0) if focus else 0
        return [
            Moment(written[k], e.path, e.title, e.type, m.agent, m.session, k == focus)
            for k, e, m in ((k, entries[k], store.marks_of(k)) for k in keys[start : start + limit])
        ]

    return context.read(moments)


def stale_notes(context: Context) -> list[StaleNote]:
    def candidates(store: Store) -> list[StaleNote]:
        standing = Standing(context, store)
        if not standing.scope.work.repository:
            raise MdmemError(
                "no_repository", "notes are checked against a code repository", "run this in one"
            )
        keys = {key for key, marks in store.marks().items() if marks.files} - standing.left_out()
        return [
            StaleNote(entry.path, entry.title, tuple(files))
            for key, entry in store.catalog.entries(keys).items()
            if (files := stale_files(standing.scope, entry.path, store.marks_of(key)))
        ]

    return sorted(context.read(candidates), key=lambda note: note.path)


def stats(context: Context) -> Stats:
    uses = usage(context.place)

    def count(store: Store) -> Stats:
        standing = Standing(context, store)
        entries = {key: e for key, e in store.entries().items() if key not in standing.out_of_scope}
        owners = (standing.scope.projects.owner(entry.path) for entry in entries.values())
        marks = [store.marks_of(key) for key in entries]
        read = [
            ReadCount(e.path, e.title, *uses[k])
            for e in entries.values()
            if (k := use_key(e.id, e.path)) in uses
        ]
        return Stats(
            notes=len(entries),
            tokens=sum(entry.tokens for entry in entries.values()),
            types=dict(Counter(entry.type for entry in entries.values()).most_common()),
            projects=dict(
                Counter(owner.name or "(unreadable)" for owner in owners if owner).most_common()
            ),
            pinned=sum(each.pinned for each in marks),
            proposed=sum(each.proposed for each in marks),
            superseded=len(entries.keys() & standing.successors.keys()),
            expired=len(entries.keys() & standing.expired),
            decayed=len(entries.keys() & decayed(store, uses, datetime.now(UTC).date())),
            reads=sum(each.reads for each in read),
            most_read=tuple(sorted(read, key=lambda each: (-each.reads, each.path))[:MOST_READ]),
        )

    return context.read(count)
