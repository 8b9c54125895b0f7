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
from mdmem.notes.document import Document
from mdmem.notes.names import new_id
from mdmem.ops.add import Draft, add
from mdmem.ops.read import dated_note
from mdmem.ops.share_plan import SharePlan
from mdmem.results.changes import SaveResult
from mdmem.results.teams import SharedFile, SharedNote, ShareResult
from mdmem.text import counted


def chosen_team(view: VaultView, name: str | None, notes: Sequence[Document] = ()) -> TeamView:
    """Return the team of that name, or the only one, or the only one with the notes' project."""
    if name and name != EVERY_TEAM:
        return team_view(view, name)
    teams = team_views(view)
    if not teams:
        raise MdmemError("not_found", "no team is joined here", "`mdmem team join URL` joins one")
    scope = view.scope
    are_here = all(scope.project and scope.projects.owner(n.path) == scope.project for n in notes)
    fitting = teams if len(teams) == 1 else [t for t in teams if are_here and t.scope.project]
    if len(fitting) != 1:
        names = ", ".join(team.source.name for team in teams)
        hint = f"run `mdmem share REF --team NAME` with one of: {names}"
        raise MdmemError("ambiguous", "there are several teams", hint)
    return fitting[0]


def _own_notes(view: VaultView, refs: Sequence[str]) -> list[Document]:
    if not refs:
        raise invalid("no note was named", "give a path, an id or a title")
    sources = with_sources(view, wait=False)
    paths = list(dict.fromkeys(map(sources.find, refs)))
    for path in paths:
        if sources.part_of(path)[0] is not view:
            raise invalid(f"{path} is not in your own vault", "it needs no sharing")
    return list(map(view.load, paths))


def _described(team: TeamView, plan: SharePlan) -> ShareResult:
    prefix = team.source.prefix
    for shared in plan.shared:
        there = team.load_if_there(shared.path)
        if there and there.text.split() != shared.text.split():
            message = f"the team has this note as {prefix}{shared.path}, with another text"
            raise MdmemError("exists", message, "edit that one, and remove your own")
    return ShareResult(
        team=team.source.name,
        remote=team.location.shown_remote,
        notes=tuple(
            SharedNote(note.path, prefix + shared.path, shared.title, shared.text)
            for note, shared in zip(plan.notes, plan.shared, strict=True)
        ),
        attachments=tuple(SharedFile(file, prefix + to) for file, to in plan.attached.items()),
        projects=tuple(plan.projects),
        warnings=tuple(dict.fromkeys(plan.warnings)),
    )


def preview(view: VaultView, note: Document, name: str | None) -> ShareResult:
    """Return what would go if the note had this text."""
    team = chosen_team(view, name, [note])
    return _described(team, SharePlan(view, team, [note]))


def share(
    view: VaultView, refs: Sequence[str], name: str | None, confirm: Callable[[ShareResult], bool]
) -> ShareResult:
    """A note leaves the user's vault only once the team's has it."""
    view.policy.require_owner("share a note")
    view.require_writable()
    notes = _own_notes(view, refs)
    team = chosen_team(view, name, notes)
    agreed = SharePlan(view, team, notes)
    if not confirm(shown := _described(team, agreed)):
        return shown
    made: list[tuple[SharePlan, ShareResult]] = []
    title = f"Share {counted(len(notes), 'note') if notes[1:] else notes[0].title}"
    pair = new_id()

    def commit() -> dict[str, bytes]:
        with team.transaction() as transaction:
            # The pull may have brought the project, or taken a name.
            plan = SharePlan(view, team, [view.load(note.path) for note in notes])
            if (plan.notes, plan.contents) != (agreed.notes, agreed.contents):
                raise MdmemError("changed", "a note changed since it was shown", "share it again")
            made.append((plan, _described(team, plan)))
            transaction.pair = pair
            # By itself, so that undoing this share leaves a project for the notes of others.
            for project in plan.projects.values():
                transaction.commit("found", [Change(None, project)], f"Start {project.path}")
            for path, data in plan.new_files.items():
                transaction.attach(path, data)
            changes = [Change(team.load_if_there(note.path), note) for note in plan.shared]
            transaction.commit("share", changes, title)
        return plan.new_files | {n.path: n.raw for n in (*plan.projects.values(), *plan.shared)}

    delivery = deliver(team, pair, commit)
    plan, result = made[0]
    warnings = [*result.warnings, *filter(None, [delivery.warning])]
    try:
        with view.transaction() as transaction:
            transaction.pair = pair
            transaction.commit("share", plan.own_changes(), title)
        warnings += transaction.warnings
    except MdmemError as error:
        warnings.append(f"your own copy stays too: {error}")
    return replace(result, applied=True, branch=delivery.branch, warnings=tuple(warnings))


def shared_note(view: VaultView, result: ShareResult, warnings: Sequence[str]) -> SaveResult:
    sources = with_sources(view, wait=False)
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

    def is_only_typed_text(shown: ShareResult) -> bool:
        if shown.attachments:
            message = f"it would take {shown.attachments[0].path} along"
            raise MdmemError("unconfirmed", message, "`mdmem share` shows that, and asks")
        return True

    try:
        result = share(view, [f"./{saved.path}"], name, is_only_typed_text)
    except MdmemError as error:
        message = f"it is saved as {saved.path}, for you alone: {error.message}"
        raise MdmemError(error.code, message, error.hint) from None
    return replace(shared_note(view, result, saved.warnings), similar=saved.similar)
