"""Choosing what `undo` takes back. An operation that changed two vaults is undone in both."""

from contextlib import suppress
from dataclasses import replace

from mdmem.access.combined_view import team_views
from mdmem.access.labels import labelled
from mdmem.access.owner import Undoable, change_to_undo, other_half, undo_commit, unshare
from mdmem.access.source_views import TeamView
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError
from mdmem.results.history import UndoResult


def undo(view: VaultView, rev: str | None) -> UndoResult:
    """Undo a commit, or else the latest change in any vault."""
    others: list[VaultView] = [view.personal] if isinstance(view, TeamView) else [*team_views(view)]
    if not others:
        return undo_commit(view, rev)
    if view.source.is_team:
        chosen = view
    else:
        chosen = _having(rev, view, others) if rev else _changed_last(view, others)
    change = change_to_undo(chosen, rev)
    results = [_undo_in(view, chosen, change, rev)]
    partners = (each for each in (view, *others) if each is not chosen and change.pair)
    for partner in partners:
        if half := other_half(partner, change.pair or ""):
            results.append(_undo_in(view, partner, half, half.rev))
    warnings = [warning for result in results for warning in result.warnings]
    if change.op == "share" and len(results) == 1 and not chosen.source.is_team:
        warnings.append("the team keeps its copy, which `mdmem rm` removes")
    paths = tuple(path for result in results for path in result.paths)
    return replace(results[0], paths=paths, warnings=tuple(warnings))


def _having(rev: str, own: VaultView, teams: list[VaultView]) -> VaultView:
    for each in (own, *teams):
        with suppress(MdmemError):
            change_to_undo(each, rev)
            return each
    return own


def _changed_last(own: VaultView, teams: list[VaultView]) -> VaultView:
    latest: dict[VaultView, Undoable] = {}
    for each in (own, *teams):
        with suppress(MdmemError):
            latest[each] = change_to_undo(each, None)
    newest = max((change.seconds for change in latest.values()), default=0)
    tied = [each for each, change in latest.items() if change.seconds == newest]
    if len({latest[each].pair or latest[each].rev for each in tied}) > 1:
        hint = f"run `mdmem --team {tied[-1].source.name} undo`, or name one from `mdmem history`"
        raise MdmemError("ambiguous", "two vaults were changed in the same second", hint)
    return next(iter(tied), own)


def _undo_in(caller: VaultView, vault: VaultView, change: Undoable, rev: str | None) -> UndoResult:
    is_share = vault.source.is_team and change.op == "share"
    result = unshare(vault, change) if is_share else None
    if result is None:
        result = undo_commit(vault, rev)
        if is_share:
            kept = "the team's history keeps it, and others may have read it"
            result = replace(result, warnings=(*result.warnings, kept))
    if caller.source.is_team and vault is not caller:
        # The result is about to get the team's prefix, which these paths must not have.
        return replace(
            result, paths=(), warnings=(*result.warnings, "your own vault is as it was, too")
        )
    return labelled(vault.source, result) if vault is not caller else result
