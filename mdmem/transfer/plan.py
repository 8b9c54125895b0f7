"""What an intake has decided on, and writing that in one commit. A dry run leaves it unapplied."""

import os
import sqlite3
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from mdmem.access.change import Change
from mdmem.access.view import VaultView
from mdmem.notes.document import parse_note
from mdmem.ops.placement import Placement
from mdmem.results.listing import Problem
from mdmem.results.transfer import Transfer
from mdmem.text import counted


@dataclass(frozen=True)
class Step:
    """What happens to one note. With no `row` of the stage, it is left as it is."""

    path: str
    row: int | None = None
    before: str | None = None
    """The hash of the version that it replaces."""
    where: Placement | None = None
    rank: float = 0.0
    """Of two versions of one thing, the higher is taken."""


def summarise(steps: Collection[Step], report: Transfer) -> None:
    for step in steps:
        if not step.row:
            report.skipped.append(step.path)
        elif step.before:
            report.updated.append(step.path)
        else:
            report.created.append(step.path)


def apply(
    view: VaultView,
    stage: sqlite3.Connection,
    steps: Collection[Step],
    new_ids: Collection[str],
    report: Transfer,
    op: str,
    what: str,
) -> None:
    """Write the staged notes. One that cannot be moves from the report's notes to its problems."""
    root = view.location.root
    staged = [step for step in steps if step.row]
    refused: dict[str, str] = {}

    def changes() -> Iterator[Change]:
        notes = (step.where.project_note for step in staged if step.where)
        for note in {note.path: note for note in notes if note}.values():
            if not (root / note.path).exists():
                yield Change(None, note)
        for step in staged:
            ((raw,),) = stage.execute("SELECT raw FROM notes WHERE rowid = ?", [step.row])
            before = view.load_if_there(step.path) if step.before else None
            is_free = not step.before and not os.path.lexists(root / step.path)
            if is_free or (before and before.hash == step.before):
                yield Change(before, parse_note(step.path, raw), arrives_with=new_ids)
            else:
                refused[step.path] = "it changed meanwhile; run this again"

    title = f"{op.capitalize()} {counted(len(staged), 'note')} from {what}"
    with view.transaction() as transaction:
        refused.update(transaction.commit_each(op, changes(), title))
    report.problems += [Problem(path, reason) for path, reason in refused.items()]
    report.created = [path for path in report.created if path not in refused]
    report.updated = [path for path in report.updated if path not in refused]
    report.warnings += transaction.warnings
