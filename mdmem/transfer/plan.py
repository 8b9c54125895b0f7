"""What an intake has decided on, and writing that in one commit. A dry run leaves it unapplied."""

import sqlite3
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from mdmem.base.printing import counted
from mdmem.index.catalog import Problem
from mdmem.memory.context import Context
from mdmem.memory.placing import Placement
from mdmem.notes.write import blob_id, read_if_there
from mdmem.sync import messages
from mdmem.sync.operation import Write


@dataclass
class Transfer:
    """Each of `created`, `updated` and `skipped` is a list of notes' paths."""

    created: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    dry_run: bool = False
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Step:
    """With no `row` of the stage, the note is left as it is."""

    path: str
    row: int | None = None
    before: str | None = None
    """The blob id of the version that it replaces."""
    where: Placement | None = None
    rank: float = 0.0
    """Of two versions of one thing, the higher is taken."""


def summarise(steps: Collection[Step], report: Transfer) -> None:
    for step in steps:
        changed = report.updated if step.before else report.created
        (changed if step.row else report.skipped).append(step.path)


def apply(
    context: Context,
    stage: sqlite3.Connection,
    steps: Collection[Step],
    report: Transfer,
    op: str,
    what: str,
) -> None:
    """What cannot be written moves from the report's notes to its problems."""
    root, staged = context.place.root, [step for step in steps if step.row]
    refused: dict[str, str] = {}

    def writes() -> Iterator[Write]:
        starts = {write.path: write for step in staged if step.where for write in step.where.writes}
        yield from (write for write in starts.values() if not (root / write.path).exists())
        for step in staged:
            ((raw,),) = stage.execute("SELECT raw FROM notes WHERE rowid = ?", [step.row])
            before = read_if_there(root / step.path)
            if (None if before is None else blob_id(before)) == step.before:
                yield Write(step.path, before, raw)
            else:
                refused[step.path] = "it changed meanwhile; run this again"

    title = messages.one_line(f"{op.capitalize()} {counted(len(staged), 'note')} from {what}")
    with context.operation() as operation:
        refused.update(operation.write_many(op, title, writes()))
    report.problems += [Problem(path, reason) for path, reason in refused.items()]
    report.created = [path for path in report.created if path not in refused]
    report.updated = [path for path in report.updated if path not in refused]
    report.warnings += operation.warnings
