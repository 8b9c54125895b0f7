"""Removing notes, and with a session what mdmem derived from it."""

from collections.abc import Sequence

from mdmem.access.change import Change
from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.errors import invalid
from mdmem.notes.names import is_document
from mdmem.results.changes import ChangeResult


def removal(view: VaultView, path: str) -> Change:
    # A note that is too large to index can still be removed, as long as git can keep it.
    limit = max(view.settings.limits_note, view.settings.limits_sync)
    return Change(view.load(path, limit), None)


def remove(view: VaultView, refs: Sequence[str]) -> ChangeResult:
    """Remove all of them, or none if one cannot be found."""
    if not refs:
        raise invalid("no note was named", "give a path, an id or a title")
    with view.transaction() as transaction:
        paths = list(dict.fromkeys(map(view.find, refs)))
        warnings = []
        for path, pinned in view.read(lambda notes: derived_notes(notes, paths)):
            if pinned and not view.agent:
                warnings.append(
                    f"{path} is pinned, so it stays, hidden from agents like the session that it "
                    "came from; unset its session_note or transcript_of to show it again"
                )
            else:
                paths.append(path)
        changes = [removal(view, path) for path in paths]
        transaction.commit("remove", changes)
    for note in (each.before for each in changes if each.before and each.before.private):
        if names := [link.target for link in note.links if is_document(link.target)]:
            warnings.append(
                f"{', '.join(names)} stays, hidden from agents only on the machines that have seen "
                f"{note.path}; remove it too, or add it to agents.hide"
            )
    return ChangeResult(tuple(paths), (*warnings, *transaction.warnings))


def derived_notes(notes: Snapshot, paths: list[str]) -> list[tuple[str, bool]]:
    """Return the other notes that were made from these, each with whether it is pinned."""
    keys = {key for path in paths if (key := notes.id_of(path))}
    derived = notes.entries_of(notes.derived_from(keys).keys() - keys)
    return sorted((entry.path, notes.metadata_of(key).pinned) for key, entry in derived.items())
