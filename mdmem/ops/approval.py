"""Approving and rejecting what agents propose: new directives, and changes to protected notes."""

from difflib import unified_diff
from typing import NamedTuple

from mdmem.access import history
from mdmem.access.change import Change
from mdmem.access.proposals import all_pending, pending_changes, with_changes
from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError
from mdmem.notes.document import Document
from mdmem.notes.metadata import metadata_of
from mdmem.ops.edit import Edit, check_hash, edited, save_result
from mdmem.ops.pinning import briefing_warnings
from mdmem.ops.read import dated_note
from mdmem.results.changes import ChangeResult
from mdmem.results.proposals import ApproveResult, Proposal, Replaced


class _Waiting(NamedTuple):
    note: Document
    """The note as it is on the disk."""
    proposed: Document
    """The note with the changes that wait for it."""
    agents: tuple[str, ...]
    has_changes: bool

    @property
    def is_new(self) -> bool:
        """Whether the note itself is no more than a proposal."""
        return self.note.flag("proposed")


def _waiting(view: VaultView, note: Document) -> _Waiting:
    view.policy.require_owner("approve or reject proposals")
    changes = pending_changes(view.location.root, note)
    agents = [change.agent for change in changes]
    if note.flag("proposed") and (author := metadata_of(note).agent):
        agents.insert(0, author)
    return _Waiting(note, with_changes(note, changes), tuple(dict.fromkeys(agents)), bool(changes))


def proposals(view: VaultView) -> list[Proposal]:
    changed = [change.note for change in all_pending(view.location.root)]

    def candidates(notes: Snapshot) -> set[str]:
        keys = {key for key, each in notes.metadata().items() if each.proposed}
        keys = keys.union(*(notes.having("id", note.id) for note in changed if note.id))
        return {notes.paths()[key] for key in keys}

    paths = view.read(candidates) | {note.path for note in changed}
    found = []
    for note in filter(None, map(view.load_if_there, sorted(paths))):
        waiting = _waiting(view, note)
        if not waiting.is_new and not waiting.has_changes:
            continue
        in_force = _last_approved(view, note) if waiting.is_new else note
        found.append(
            Proposal(
                **vars(dated_note(view, waiting.proposed)),
                agents=waiting.agents,
                diff=_diff(in_force, waiting.proposed) if in_force else None,
                replaces=_replaced(view, waiting),
            )
        )
    return found


def approve(view: VaultView, ref: str, if_hash: str | None) -> ApproveResult:
    with view.transaction() as transaction:
        waiting = _waiting(view, view.resolve(ref))
        check_hash(waiting.note.path, waiting.proposed.hash, if_hash)
        replaces = _replaced(view, waiting)
        approved = waiting.proposed
        if approved.key("proposed"):
            approved = edited(view, approved, Edit(set={"proposed": None}))
        (made,) = transaction.commit("approve", [Change(waiting.note, approved)])
    warnings = transaction.warnings + briefing_warnings(view, approved.path)
    return ApproveResult(**vars(save_result(view, made, warnings)), replaces=replaces)


def reject(view: VaultView, ref: str, if_hash: str | None) -> ChangeResult:
    """Drop the waiting changes. A proposed note goes back to what it was, or to the trash."""
    with view.transaction() as transaction:
        waiting = _waiting(view, view.resolve(ref))
        note = waiting.note
        if not waiting.is_new and not waiting.has_changes:
            message = f"nothing waits for approval in {note.path}"
            raise MdmemError("not_found", message, "`mdmem approve` lists what does")
        check_hash(note.path, waiting.proposed.hash, if_hash)
        kept = _last_approved(view, note) if waiting.is_new else note
        transaction.commit("reject", [Change(note, kept)])
    return ChangeResult((note.path,), tuple(transaction.warnings))


def _last_approved(view: VaultView, note: Document) -> Document | None:
    """Return the note as it was before it became a proposal, if it was ever anything else."""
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

    def paths(notes: Snapshot) -> list[str]:
        graph = notes.graph()
        targets = (graph.resolve(waiting.note.path, ref, None, False) for ref in refs)
        return sorted({notes.paths()[target.note] for target in targets if target})

    older = filter(None, map(view.load_if_there, view.read(paths)))
    return tuple(Replaced(note.path, note.title, note.body.strip()) for note in older)
