"""Moving notes to a team. Only a person does this."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from mdmem.access.change import Change
from mdmem.access.combined_view import team_view, team_views, with_sources
from mdmem.access.delivery import deliver
from mdmem.access.source_views import TeamView
from mdmem.access.view import VaultView
from mdmem.config.sources import EVERY_TEAM
from mdmem.errors import MdmemError, invalid
from mdmem.git.runner import without_credentials
from mdmem.ops.add import Draft, add
from mdmem.ops.read import dated_note
from mdmem.ops.share_plan import SharePlan
from mdmem.results.changes import SaveResult
from mdmem.results.teams import SharedNote, ShareResult
from mdmem.text import counted


def chosen_team(view: VaultView, name: str | None) -> TeamView:
    """Return the team of that name; with none, the only one, or the only one with this project."""
    if name and name != EVERY_TEAM:
        return team_view(view, name)
    teams = team_views(view)
    if not teams:
        raise MdmemError("not_found", "no team is joined here", "`mdmem team join URL` joins one")
    fitting = teams if len(teams) == 1 else [team for team in teams if team.scope.project]
    if len(fitting) != 1:
        names = ", ".join(team.source.name for team in teams)
        hint = f"run `mdmem share REF --team NAME` with one of: {names}"
        raise MdmemError("ambiguous", "there are several teams", hint)
    return fitting[0]


def _own_paths(view: VaultView, refs: Sequence[str]) -> list[str]:
    if not refs:
        raise invalid("no note was named", "give a path, an id or a title")
    sources = with_sources(view)
    paths = list(dict.fromkeys(map(sources.find, refs)))
    for path in paths:
        if sources.part_of(path)[0] is not view:
            raise invalid(f"{path} is not in your own vault", "it needs no sharing")
    return paths


def _described(team: TeamView, plan: SharePlan) -> ShareResult:
    prefix = team.source.prefix
    for shared in plan.shared:
        there = team.load_if_there(shared.path)
        if there and there.body.split() != shared.body.split():
            message = f"the team has this note as {prefix}{shared.path}, with another text"
            raise MdmemError("exists", message, "edit that one, and remove your own")
    return ShareResult(
        team=team.source.name,
        remote=without_credentials(team.location.init_record.get("remote") or ""),
        notes=tuple(
            SharedNote(note.path, prefix + shared.path, shared.title, shared.text)
            for note, shared in zip(plan.notes, plan.shared, strict=True)
        ),
        attachments=tuple(prefix + path for path in plan.attachments),
        projects=tuple(plan.projects),
        warnings=tuple(dict.fromkeys(plan.warnings)),
    )


def preview(view: VaultView, refs: Sequence[str], name: str | None) -> ShareResult:
    team = chosen_team(view, name)
    return _described(team, SharePlan(view, team, _own_paths(view, refs)))


def share(
    view: VaultView, refs: Sequence[str], name: str | None, confirm: Callable[[ShareResult], bool]
) -> ShareResult:
    """A note leaves the user's vault only once the team's has it."""
    view.policy.require_owner("share a note")
    view.require_writable()
    team, paths = chosen_team(view, name), _own_paths(view, refs)
    agreed = SharePlan(view, team, paths)
    if not confirm(shown := _described(team, agreed)):
        return shown
    made: list[tuple[SharePlan, ShareResult]] = []
    title = f"Share {agreed.shared[0].title if not paths[1:] else counted(len(paths), 'note')}"

    def commit() -> None:
        with team.transaction() as transaction:
            # The pull may have brought the project, or taken a name.
            plan = SharePlan(view, team, paths)
            if (plan.notes, plan.files) != (agreed.notes, agreed.files):
                raise MdmemError("changed", "a note changed since it was shown", "share it again")
            made.append((plan, _described(team, plan)))
            for path, data in plan.attachments.items():
                transaction.attach(path, data)
            new = [*plan.projects.values(), *plan.shared]
            changes = [Change(None, note) for note in new if not team.load_if_there(note.path)]
            transaction.commit("share", changes, title)

    delivery = deliver(team, commit)
    plan, result = made[0]
    warnings = [*result.warnings, *filter(None, [delivery.warning])]
    try:
        with view.transaction() as transaction:
            transaction.commit("share", plan.own_changes(), title)
        warnings += transaction.warnings
    except MdmemError as error:
        warnings.append(f"your own copy stays too: {error}")
    return replace(result, applied=True, branch=delivery.branch, warnings=tuple(warnings))


def shared_note(view: VaultView, result: ShareResult, warnings: Sequence[str]) -> SaveResult:
    sources = with_sources(view)
    note = dated_note(sources, sources.load(result.notes[0].shared_as))
    return SaveResult(**vars(note), warnings=(*warnings, *result.warnings))


def add_for_team(view: VaultView, draft: Draft) -> SaveResult:
    """Save a personal note. A person's is then shared, and an agent's waits for approval."""
    try:
        name = chosen_team(view, None).source.name
    except MdmemError as error:
        if error.code != "ambiguous" or not view.agent:
            raise
        name = EVERY_TEAM
    if view.agent:
        saved = add(view, replace(draft, scope=None, keys={"share_with": name}))
        return replace(saved, proposed=True)
    saved = add(view, replace(draft, scope=None))
    try:
        result = share(view, [f"./{saved.path}"], name, lambda shown: True)
    except MdmemError as error:
        message = f"it is saved as {saved.path}, for you alone: {error.message}"
        raise MdmemError(error.code, message, error.hint) from None
    return replace(shared_note(view, result, saved.warnings), similar=saved.similar)
