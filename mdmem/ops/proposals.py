"""What waits for approval: directives, agents' changes to guarded notes, and notes for a team."""

from contextlib import suppress
from difflib import unified_diff
from itertools import chain
from typing import NamedTuple

from mdmem.access import history
from mdmem.access.combined_view import team_views, with_sources
from mdmem.access.labels import labelled
from mdmem.access.proposals import with_changes
from mdmem.access.snapshot import Snapshot
from mdmem.access.source_views import TeamView
from mdmem.access.view import VaultView
from mdmem.config.sources import PERSONAL
from mdmem.errors import MdmemError
from mdmem.files.state import read_json, write_json
from mdmem.notes.document import Document
from mdmem.notes.metadata import metadata_of
from mdmem.ops.read import dated_note
from mdmem.ops.share import preview
from mdmem.results.proposals import Proposal, Replaced
from mdmem.results.teams import ShareResult

_SHOWN = "shown-proposals.json"


class Waiting(NamedTuple):
    note: Document
    """The note as it is on the disk."""
    proposed: Document
    """The note with the changes that wait for it."""
    agents: tuple[str, ...]
    has_changes: bool
    is_new: bool
    """The note itself is not in force: it is a proposal, or a team's unapproved directive."""
    share_with: str | None


def waiting_for(view: VaultView, note: Document) -> Waiting:
    view.policy.require_owner("approve or reject proposals")
    changes = view.proposals.of(note)
    agents = [change.agent for change in changes]
    proposed = with_changes(note, changes)
    is_new, share_with = note.flag("proposed"), metadata_of(proposed).share_with
    if view.source.is_team:
        is_new, share_with = note.has_type("directive") and not view.is_rule(note), None
    elif (is_new or share_with) and (author := metadata_of(note).agent):
        agents.insert(0, author)
    return Waiting(note, proposed, tuple(dict.fromkeys(agents)), bool(changes), is_new, share_with)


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
    found = [*_proposals_in(view), *chain.from_iterable(of_teams)]
    with suppress(OSError):
        shown = {
            each.path: each.hash for each in found if each.share_with or each.source != PERSONAL
        }
        if shown != read_json(view.location.state / _SHOWN):
            write_json(view.location.state / _SHOWN, shown, durable=False)
    return found


def _proposals_in(view: VaultView) -> list[Proposal]:
    found = []
    for note in filter(None, map(view.load_if_there, _waiting_in(view))):
        waiting = waiting_for(view, note)
        if not (waiting.is_new or waiting.has_changes or waiting.share_with):
            continue
        in_force = last_approved(view, note) if waiting.is_new else note
        is_changed = in_force and in_force.raw != waiting.proposed.raw
        shared, obstacle = _share_of(view, waiting)
        found.append(
            Proposal(
                **vars(dated_note(view, waiting.proposed)),
                agents=waiting.agents,
                diff=_diff(in_force, waiting.proposed) if in_force and is_changed else None,
                replaces=replaced(view, waiting),
                share_with=waiting.share_with,
                share=shared,
                obstacle=obstacle,
            )
        )
    return found


def _share_of(view: VaultView, waiting: Waiting) -> tuple[ShareResult | None, str | None]:
    if not waiting.share_with:
        return None, None
    try:
        return preview(view, waiting.proposed, waiting.share_with), None
    except MdmemError as error:
        return None, str(error)


def shown_hash(view: VaultView, path: str) -> str | None:
    """Return the hash that the last list gave a team's note, or one that is to go to a team."""
    return read_json(view.location.personal.state / _SHOWN).get(view.source.prefix + path)


def forget_shown(view: VaultView, path: str) -> None:
    file = view.location.personal.state / _SHOWN
    shown = read_json(file)
    if shown.pop(view.source.prefix + path, None):
        write_json(file, shown, durable=False)


def last_approved(view: VaultView, note: Document) -> Document | None:
    """Return the note as it was before it became a proposal, if it was ever anything else."""
    if isinstance(view, TeamView):
        return view.decisions.last_approved(note)
    versions = history.versions(view, note.path)
    return next((version for version in versions if not version.flag("proposed")), None)


def _diff(old: Document, new: Document) -> str:
    lines = unified_diff(old.text.splitlines(), new.text.splitlines(), lineterm="")
    return "\n".join(list(lines)[2:])  # The first two lines would name the files.


def replaced(view: VaultView, waiting: Waiting) -> tuple[Replaced, ...]:
    """Return the notes that an approval would put out of date."""
    refs = set(metadata_of(waiting.proposed).supersedes)
    if not waiting.is_new:
        refs -= set(metadata_of(waiting.note).supersedes)

    if not refs:
        return ()
    view = with_sources(view, wait=False)

    def paths(notes: Snapshot) -> list[str]:
        graph = notes.graph()
        targets = (graph.resolve(waiting.note.path, ref, None, False) for ref in refs)
        return sorted({notes.paths()[target.note] for target in targets if target})

    older = filter(None, map(view.load_if_there, view.read(paths)))
    return tuple(Replaced(note.path, note.title, note.body.strip()) for note in older)
