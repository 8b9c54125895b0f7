"""Pinning a note, so that every briefing holds it."""

from dataclasses import replace

from mdmem.access.view import VaultView
from mdmem.ops.edit import Edit, edit_note
from mdmem.projects.caller import Caller
from mdmem.results.changes import SaveResult


def pin(view: VaultView, ref: str, *, pinned: bool) -> SaveResult:
    keys = {"pinned": pinned or None}
    if not view.agent:
        keys["pinned_by"] = None  # An agent's pin becomes the user's.
    note = edit_note(view, ref, Edit(set=keys), op="pin" if pinned else "unpin")
    if not pinned:
        return note
    return replace(note, warnings=(*note.warnings, *briefing_warnings(view, note.path)))


def briefing_warnings(view: VaultView, path: str) -> list[str]:
    """Say so if no briefing will hold a note that is meant to be in them."""
    if view.source.is_team:
        return []
    project = view.scope.projects.owner(path)
    reader = view
    if not view.agent:
        if view.settings.damage or (project and not project.folders):
            return [f"no briefing shows {path}: it is hidden from agents"]
        reader = view.as_caller(Caller("agent", project=project.folders[0] if project else None))
    if not reader.load_if_there(path):
        why = "it is hidden from agents"
    elif not project and reader.read(lambda notes: notes.id_of(path) not in notes.injectable()):
        why = "it lies outside every project and agents.inject; move it, or add to that setting"
    else:
        return []
    return [f"no briefing shows {path}: {why}"]
