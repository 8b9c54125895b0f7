"""The timeline: notes in the order in which they were written."""

from mdmem.access.combined_view import with_sources
from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.config.sources import VAULTS
from mdmem.errors import require_positive
from mdmem.results.listing import Sourced, TimelineEntry
from mdmem.search.filters import Filters


def timeline(
    view: VaultView, ref: str | None, session: str | None, limit: int, filters: Filters
) -> list[TimelineEntry]:
    """Return recent work, one session's, or what was written around a note, newest first."""
    require_positive("limit", limit)
    if session:
        view = view.as_caller(view.caller._replace(session=session))
    view = with_sources(view)
    filters = view.checked(filters)
    if not filters["source"]:
        filters["source"] = VAULTS
    path = None if ref is None else view.find(ref)

    def listed(notes: Snapshot) -> list[TimelineEntry]:
        entries = notes.entries()
        written = notes.written()
        selection = notes.select({**filters, "inactive": True})
        focus = notes.id_of(path) if path else None
        wanted = session
        if not wanted and focus and entries[focus].type == "session":
            wanted = notes.metadata_of(focus).session

        def belongs(key: int) -> bool:
            metadata = notes.metadata_of(key)
            return metadata.repos is None and wanted in (None, metadata.session)

        def row(key: int) -> TimelineEntry:
            entry = entries[key]
            metadata = notes.metadata_of(key)
            about = (entry.path, entry.title, entry.type, metadata.agent, metadata.session)
            origin = {name: getattr(entry, name) for name in vars(Sourced())}
            return TimelineEntry(written[key], *about, focus=key == focus, **origin)

        keys = [key for key in entries if key == focus or (selection.admits(key) and belongs(key))]
        keys.sort(key=lambda key: (written[key], entries[key].updated, key), reverse=True)
        start = 0
        if focus:
            centred = keys.index(focus) - limit // 2
            start = max(min(centred, len(keys) - limit), 0)
        return [row(key) for key in keys[start : start + limit]]

    return view.read(listed)
