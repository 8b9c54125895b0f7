"""Moving a note, and repairing the links that the move would break."""

import os
import posixpath

from mdmem.access.agent_writes import is_protected
from mdmem.access.change import Change
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError, forbidden, invalid
from mdmem.notes.copies import covering
from mdmem.notes.document import Document
from mdmem.notes.names import as_on_disk
from mdmem.ops.edit import save_result
from mdmem.ops.last_read import follow_move
from mdmem.ops.link_repair import plan_repair
from mdmem.ops.pinning import briefing_warnings
from mdmem.ops.placement import target_path
from mdmem.results.changes import MoveResult


def move(view: VaultView, ref: str, path: str) -> MoveResult:
    if not path.strip():
        raise invalid("the new path is empty", "give a name or a folder; `.` is the vault's top")
    root = view.location.root
    with view.transaction() as transaction:
        note = view.resolve(ref)
        target = target_path(view, path, posixpath.basename(note.path))
        if target == note.path:
            return MoveResult(**vars(save_result(view, Change(note, note), [])))
        view.check(Change(note, view.parse(target, note.raw)))
        taken = as_on_disk(root, target)
        if taken != note.path and os.path.lexists(root / taken):
            if view.agent and not view.load_if_there(taken):
                raise forbidden(f"write to {target}", "choose another path")
            raise MdmemError("exists", f"{taken} already exists", "choose another path")
        repair = plan_repair(view, {note.path: target})
        was_briefed = is_protected(note) and not briefing_warnings(view, note.path)
        title = f"Move {note.path} to {target}"
        made = transaction.commit("move", repair.changes, title, repair.files)[0]
    follow_move(view, note, repair.changes[0].after or note)
    warnings = repair.warnings + transaction.warnings + _lost_protections(view, note, target)
    warnings += briefing_warnings(view, target) if was_briefed else []
    return MoveResult(**vars(save_result(view, made, warnings)), repaired=tuple(repair.repaired))


def _lost_protections(view: VaultView, note: Document, target: str) -> list[str]:
    is_hidden = covering(view.settings.agents_hide)
    is_local = covering(view.settings.sync_local)
    warnings = []
    if is_hidden(note.path) and not is_hidden(target) and not note.private:
        warnings.append(f"{target} is outside agents.hide, so agents can now see it")
    if is_local(note.path) and not is_local(target):
        warnings.append(f"{target} is outside sync.local, so it now syncs")
    return warnings
