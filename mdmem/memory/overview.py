"""Views over many notes: the timeline, and what is stale."""

from dataclasses import dataclass

from mdmem.base.errors import MdmemError, require_positive
from mdmem.index.store import Store
from mdmem.memory.context import Context
from mdmem.memory.reading import selection_for
from mdmem.memory.refs import resolve
from mdmem.memory.staleness import StaleFile, stale_files
from mdmem.memory.standing import Standing
from mdmem.search.filters import Filters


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


def timeline(
    context: Context, ref: str | None, session: str | None, limit: int, filters: Filters
) -> list[Moment]:
    """Newest first: recent work, one session's, or what was written around a note."""
    require_positive("limit", limit)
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
