"""Pinning a note, and approving a directive."""

from dataclasses import replace

from mdmem.index.store import Store
from mdmem.memory.context import Context
from mdmem.memory.editing import Edit, Saved, edit
from mdmem.memory.reading import dated_note
from mdmem.notes.note import Note


def pin(context: Context, ref: str, *, pinned: bool) -> Saved:
    note = edit(context, ref, Edit(set={"pinned": pinned or None}), op="pin" if pinned else "unpin")
    return _with_reach(context, note) if pinned else note


def approve(context: Context, ref: str, if_hash: str | None) -> Saved:
    return _with_reach(
        context, edit(context, ref, Edit(set={"proposed": None}), if_hash, "approve")
    )


def _with_reach(context: Context, note: Saved) -> Saved:
    """Say so if no briefing will hold a note that its owner means to be in them."""
    reader = context.calling_as(agent="agent", cwd=None, project=None)
    if context.scope.projects.owner(note.path):
        return note
    if reader.hides(context.load(note.path)):
        why = "it is hidden from agents"
    elif not context.is_unasked(note.path):
        why = "it lies outside every project and agents.inject; move it, or add to that setting"
    else:
        return note
    return replace(note, warnings=(*note.warnings, f"no briefing shows {note.path}: {why}"))


def proposals(context: Context) -> list[Note]:
    """What waits for approval, in every project."""

    def paths(store: Store) -> list[str]:
        return sorted(store.paths()[key] for key, marks in store.marks().items() if marks.proposed)

    return [dated_note(context, context.load(path)) for path in context.read(paths)]
