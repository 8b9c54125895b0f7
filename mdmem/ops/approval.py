"""Approving and rejecting: directives, agents' changes to guarded notes, and notes for a team."""

from dataclasses import replace
from difflib import unified_diff
from itertools import chain
from typing import NamedTuple

from mdmem.access import history
from mdmem.access.change import Change
from mdmem.access.combined_view import team_views, with_sources
from mdmem.access.labels import labelled
from mdmem.access.proposals import with_changes
from mdmem.access.snapshot import Snapshot
from mdmem.access.source_views import TeamView
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError
from mdmem.notes.document import Document
from mdmem.notes.metadata import metadata_of
from mdmem.ops.edit import Edit, check_hash, edited, save_result
from mdmem.ops.pinning import briefing_warnings
from mdmem.ops.read import dated_note
from mdmem.ops.share import preview, share, shared_note
from mdmem.results.changes import ChangeResult, SaveResult
from mdmem.results.proposals import ApproveResult, Proposal, Replaced
from mdmem.results.teams import ShareResult


class _Waiting(NamedTuple):
    note: Document
    """The note as it is on the disk."""
    proposed: Document
    """The note with the changes that wait for it."""
    agents: tuple[str, ...]
    has_changes: bool
    is_new: bool
    """The note itself is not in force: it is a proposal, or a team's unapproved directive."""
    share_with: str | None


def _waiting(view: VaultView, note: Document) -> _Waiting:
    view.policy.require_owner("approve or reject proposals")
    changes = view.proposals.of(note)
    agents = [change.agent for change in changes]
    proposed = with_changes(note, changes)
    is_new, share_with = note.flag("proposed"), metadata_of(proposed).share_with
    if view.source.is_team:
        is_new, share_with = note.has_type("directive") and not view.is_rule(note), None
    elif (is_new or share_with) and (author := metadata_of(note).agent):
        agents.insert(0, author)
    return _Waiting(note, proposed, tuple(dict.fromkeys(agents)), bool(changes), is_new, share_with)


def _waiting_in(view: VaultView) -> list[str]:
    changed = [change.note for change in view.proposals.all()]

    def candidates(notes: Snapshot) -> set[str]:
        if isinstance(view, TeamView):
            keys = view.undecided()
        else:
            keys = {
                key for key, each in notes.metadata().items() if each.proposed or each.share_with
            }
        keys = keys.union(*(notes.having("id", note.id) for note in changed if note.id))
        return {entry.path for entry in notes.entries_of(keys).values()}

    return sorted(view.read(candidates) | {note.path for note in changed})


def waiting_paths(view: VaultView) -> list[str]:
    """Return the notes, in every vault, for which something may wait."""
    vaults = (view, *team_views(view))
    return [each.source.prefix + path for each in vaults for path in _waiting_in(each)]


def proposals(view: VaultView) -> list[Proposal]:
    of_teams = (labelled(team.source, _proposals_in(team)) for team in team_views(view))
    return [*_proposals_in(view), *chain.from_iterable(of_teams)]


def _proposals_in(view: VaultView) -> list[Proposal]:
    found = []
    for note in filter(None, map(view.load_if_there, _waiting_in(view))):
        waiting = _waiting(view, note)
        if not (waiting.is_new or waiting.has_changes or waiting.share_with):
            continue
        in_force = _last_approved(view, note) if waiting.is_new else note
        is_changed = in_force and in_force.raw != waiting.proposed.raw
        shared, obstacle = _share_of(view, waiting)
        found.append(
            Proposal(
                **vars(dated_note(view, waiting.proposed)),
                agents=waiting.agents,
                diff=_diff(in_force, waiting.proposed) if in_force and is_changed else None,
                replaces=_replaced(view, waiting),
                share_with=waiting.share_with,
                share=shared,
                obstacle=obstacle,
            )
        )
    return found


def _share_of(view: VaultView, waiting: _Waiting) -> tuple[ShareResult | None, str | None]:
    if not waiting.share_with:
        return None, None
    try:
        return preview(view, [f"./{waiting.note.path}"], waiting.share_with), None
    except MdmemError as error:
        return None, str(error)


def approve(view: VaultView, ref: str, if_hash: str | None) -> ApproveResult:
    with view.transaction() as transaction:
        waiting = _waiting(view, view.resolve(ref))
        check_hash(waiting.note.path, waiting.proposed.hash, if_hash)
        replaces = _replaced(view, waiting)
        approved = waiting.proposed
        if approved.key("proposed") and not view.source.is_team:
            approved = edited(view, approved, Edit(set={"proposed": None}))
        (made,) = transaction.commit("approve", [Change(waiting.note, approved)])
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
        waiting = _waiting(view, view.resolve(ref))
        note = waiting.note
        is_teams_rule = view.source.is_team and note.has_type("directive")
        if not (waiting.is_new or waiting.has_changes or waiting.share_with or is_teams_rule):
            message = f"nothing waits for approval in {note.path}"
            raise MdmemError("not_found", message, "`mdmem approve` lists what does")
        check_hash(note.path, waiting.proposed.hash, if_hash)
        kept: Document | None = note
        if not view.source.is_team:
            kept = _last_approved(view, note) if waiting.is_new else note
            if kept and kept.key("share_with"):
                kept = edited(view, kept, Edit(set={"share_with": None}))
        transaction.commit("reject", [Change(note, kept)])
    return ChangeResult((note.path,), tuple(transaction.warnings))


def _last_approved(view: VaultView, note: Document) -> Document | None:
    """Return the note as it was before it became a proposal, if it was ever anything else."""
    if isinstance(view, TeamView):
        return view.decisions.last_approved(note)
    versions = history.versions(view, note.path)
    return next((version for version in versions if not version.flag("proposed")), None)


def _diff(old: Document, new: Document) -> str:
    lines = unified_diff(old.text.splitlines(), new.text.splitlines(), lineterm="")
    return "\n".join(list(lines)[2:])  # The first two lines would name the files.


def _replaced(view: VaultView, waiting: _Waiting) -> tuple[Replaced, ...]:
    """Return the notes that an approval would put out of date."""
    refs = set(metadata_of(waiting.proposed).supersedes)
    if not waiting.is_new:
        refs -= set(metadata_of(waiting.note).supersedes)

    if not refs:
        return ()
    view = with_sources(view)

    def paths(notes: Snapshot) -> list[str]:
        graph = notes.graph()
        targets = (graph.resolve(waiting.note.path, ref, None, False) for ref in refs)
        return sorted({notes.paths()[target.note] for target in targets if target})

    older = filter(None, map(view.load_if_there, view.read(paths)))
    return tuple(Replaced(note.path, note.title, note.body.strip()) for note in older)
