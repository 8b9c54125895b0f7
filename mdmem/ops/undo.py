"""Choosing the vault whose latest change `undo` takes back."""

from contextlib import suppress
from dataclasses import replace

from mdmem.access.combined_view import team_views
from mdmem.access.labels import labelled
from mdmem.access.owner import LatestChange, latest_change, undo_commit
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError
from mdmem.results.history import UndoResult


def undo(view: VaultView, rev: str | None) -> UndoResult:
    """Undo a commit, or the latest change in any vault. A share is undone in both of its vaults."""
    teams = [] if rev else team_views(view)
    latest: dict[VaultView, LatestChange] = {}
    for each in [view, *teams] if teams else []:
        with suppress(MdmemError):
            latest[each] = latest_change(each)
    own = latest.pop(view, None)
    if own and own.op == "share":
        receiver = next((team for team, change in latest.items() if change[1:] == own[1:]), None)
        if receiver and all(change.seconds <= own.seconds for change in latest.values()):
            result, there = undo_commit(view, None), _undo_in(receiver)
            still = "the team's history keeps it, and others may have read it"
            return replace(
                result, paths=result.paths + there.paths, warnings=(*result.warnings, still)
            )
    team = max(latest, key=lambda each: latest[each].seconds, default=None)
    if not team or (own and own.seconds > latest[team].seconds):
        return undo_commit(view, rev)
    if own and own.seconds == latest[team].seconds:
        hint = f"run `mdmem --team {team.source.name} undo`, or name a commit from `mdmem history`"
        raise MdmemError("ambiguous", "two vaults were changed in the same second", hint)
    return _undo_in(team)


def _undo_in(team: VaultView) -> UndoResult:
    return labelled(team.source, undo_commit(team, None))
