"""Listing open tasks."""

from mdmem.access.combined_view import with_sources
from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.config.sources import VAULTS
from mdmem.notes.tasks import tasks_in
from mdmem.ops.read import searchable
from mdmem.results.listing import Task
from mdmem.search.filters import Filters


def open_tasks(view: VaultView, filters: Filters) -> list[Task]:
    """A repository's checklists are nobody's tasks, unless they are asked for."""
    view = with_sources(view)
    filters = view.checked(filters)
    filters["source"] = filters["source"] or VAULTS

    def paths(notes: Snapshot) -> list[str]:
        keys = filter(searchable(notes, filters).admits, notes.having("has", "task"))
        return sorted(notes.paths()[key] for key in keys)

    notes = filter(None, map(view.load_if_there, view.read(paths)))
    return [Task(note.path, line, text) for note in notes for line, text in tasks_in(note)]
