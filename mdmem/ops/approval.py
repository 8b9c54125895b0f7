"""Approving and rejecting what waits."""

from dataclasses import replace

from mdmem.access.change import Change
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError
from mdmem.notes.document import Document
from mdmem.ops.edit import Edit, check_hash, edited, save_result
from mdmem.ops.pinning import briefing_warnings
from mdmem.ops.proposals import forget_shown, last_approved, replaced, shown_hash, waiting_for
from mdmem.ops.share import share, shared_note
from mdmem.results.changes import ChangeResult, SaveResult
from mdmem.results.proposals import ApproveResult
from mdmem.results.teams import ShareResult


def approve(view: VaultView, ref: str, if_hash: str | None) -> ApproveResult:
    with view.transaction() as transaction:
        waiting = waiting_for(view, view.resolve(ref))
        # A teammate's text may have arrived between the list and this.
        if_hash = if_hash or shown_hash(view, waiting.note.path)
        try:
            check_hash(waiting.note.path, waiting.proposed.hash, if_hash)
        except MdmemError as error:
            if error.code != "changed":
                raise
            raise MdmemError(
                error.code, error.message, "`mdmem approve` shows it as it is now"
            ) from None
        replaces = replaced(view, waiting)
        approved = waiting.proposed
        if approved.key("proposed") and not view.source.is_team:
            approved = edited(view, approved, Edit(set={"proposed": None}))
        (made,) = transaction.commit("approve", [Change(waiting.note, approved)])
    forget_shown(view, approved.path)
    if waiting.share_with:
        result = _share_approved(view, approved, waiting.share_with, transaction.warnings)
    else:
        warnings = transaction.warnings + briefing_warnings(view, approved.path)
        result = save_result(view, made, warnings)
        result = replace(result, changed=result.changed or waiting.is_new)
    return ApproveResult(**vars(result), replaces=replaces)


def _share_approved(view: VaultView, note: Document, team: str, warnings: list[str]) -> SaveResult:
    def is_as_approved(shown: ShareResult) -> bool:
        check_hash(note.path, view.load(note.path).hash, note.hash)
        return True

    return shared_note(view, share(view, [f"./{note.path}"], team, is_as_approved), warnings)


def reject(view: VaultView, ref: str, if_hash: str | None) -> ChangeResult:
    """Drop the waiting changes. A proposed note goes back to what it was, or to the trash.

    One that was proposed for a team stays the user's own, and a team's directive stays data.
    """
    with view.transaction() as transaction:
        waiting = waiting_for(view, view.resolve(ref))
        note = waiting.note
        is_teams_rule = view.source.is_team and note.has_type("directive")
        if not (waiting.is_new or waiting.has_changes or waiting.share_with or is_teams_rule):
            message = f"nothing waits for approval in {note.path}"
            raise MdmemError("not_found", message, "`mdmem approve` lists what does")
        check_hash(note.path, waiting.proposed.hash, if_hash)
        kept: Document | None = note
        if not view.source.is_team:
            kept = last_approved(view, note) if waiting.is_new else note
            if kept and kept.key("share_with"):
                kept = edited(view, kept, Edit(set={"share_with": None}))
        transaction.commit("reject", [Change(note, kept)])
    forget_shown(view, note.path)
    return ChangeResult((note.path,), tuple(transaction.warnings))
