"""Choosing the vault that a call runs on: the user's own, or a team's.

An operation that is declared `in_team` runs on a team's view when the caller names the team, or
gives a ref with its prefix. One that is `found` also follows a bare ref that only a team has a
note for. A person's change needs the prefix, so that a slip of a title reaches no team.
"""

import inspect
from typing import Any

from mdmem.access.combined_view import team_view, with_sources
from mdmem.access.labels import error_for, labelled
from mdmem.access.refs import bare
from mdmem.access.source_views import docs_are_read_only
from mdmem.access.view import VaultView
from mdmem.api.operation import Call, Operation
from mdmem.config.sources import REPO, REPO_DOCS, source_of, split_source
from mdmem.config.teams import joined_teams
from mdmem.errors import MdmemError, invalid

_REFS = ("ref", "refs")


def run_routed(view: VaultView, operation: Operation, call: Call) -> Any:
    if operation.in_team == "never":
        if call.caller.team and "filters" not in inspect.signature(operation.function).parameters:
            raise invalid("that is not done in one team's vault", "leave --team out")
        return operation.function(view, *call.args, **call.kwargs)
    # The first parameter is the view, which a call does not hold.
    names = operation.function.__code__.co_varnames[1:]
    given = dict(zip(names, call.args, strict=False)) | call.kwargs
    refs = [ref for name in _REFS for ref in _as_list(given.get(name))]
    if team := _named_team(view, refs, call.caller.team):
        return _run_in_team(view, operation, team, given)
    try:
        return operation.function(view, **given)
    except MdmemError as error:
        path = _elsewhere(view, refs) if error.code == "not_found" else None
        if not path:
            raise
    team = split_source(path)[0]
    if team == REPO:
        raise docs_are_read_only()
    if operation.in_team == "named" and not view.agent:
        message = f"you have no such note, but the team {team} has"
        raise MdmemError("not_found", message, f"to change it for everyone, name it {path}")
    return _run_in_team(view, operation, str(team), given)


def _as_list(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else list(value or ())


def _split(view: VaultView, ref: str) -> tuple[str | None, str]:
    """Return the source that a ref names, and the ref within that source."""
    exact = "./" if ref.startswith("./") else ""
    path = bare(ref).removeprefix(exact)
    names = [REPO, *(t.source.name for t in joined_teams(view.location))] if ":" in path else []
    name, rest = source_of(path, names, view.root)
    return (name, exact + rest) if name else (None, ref)


def _named_team(view: VaultView, refs: list[str], chosen: str | None) -> str | None:
    names = {_split(view, ref)[0] or chosen for ref in refs} | ({chosen} if chosen else set())
    if REPO_DOCS.name in names:
        raise docs_are_read_only()
    if len(names) > 1:
        raise invalid("those notes are in different vaults", "name the notes of one at a time")
    return next(iter(names), None)


def _elsewhere(view: VaultView, refs: list[str]) -> str | None:
    """Return the note that a single ref means, if that is another source's."""
    if len(refs) != 1:
        return None
    sources = with_sources(view, wait=False)
    try:
        path = sources.find(refs[0])
    except MdmemError:
        return None
    return None if sources.part_of(path)[0] is view else path


def _run_in_team(view: VaultView, operation: Operation, name: str, given: dict[str, Any]) -> Any:
    team = team_view(view, name)
    if operation.needs_vault:
        team.location.require_folder()

    def within(ref: str) -> str:
        named, rest = _split(view, ref)
        return rest if named == name else ref

    for key in given.keys() & {*_REFS, "supersedes", "path"}:
        value = given[key]
        given[key] = value and (within(value) if isinstance(value, str) else [*map(within, value)])
    try:
        return labelled(team.source, operation.function(team, **given))
    except MdmemError as error:
        raise error_for(team.source, error) from None
