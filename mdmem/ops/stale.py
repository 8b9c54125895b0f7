"""Listing the notes whose code has changed."""

from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError
from mdmem.projects.staleness import stale_files
from mdmem.results.projects import StaleNote


def stale_notes(view: VaultView) -> list[StaleNote]:
    if not view.scope.workspace.repository:
        message = "notes are checked against a code repository"
        raise MdmemError("no_repository", message, "run this in one")

    def stale(notes: Snapshot) -> list[StaleNote]:
        about_code = {key for key, metadata in notes.metadata().items() if metadata.files}
        return [
            StaleNote(entry.path, entry.title, tuple(files))
            for key, entry in notes.entries_of(about_code - notes.lifecycle.left_out()).items()
            if (files := stale_files(notes.scope, entry.path, notes.metadata_of(key)))
        ]

    return sorted(view.read(stale), key=lambda note: note.path)
