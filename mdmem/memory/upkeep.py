"""Syncing on request, and the state of sync and of the index."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from mdmem.base.errors import MdmemError
from mdmem.index.catalog import Problem
from mdmem.memory.context import Context
from mdmem.memory.indexing import index_report
from mdmem.memory.resolving import list_conflicts
from mdmem.memory.usage import flush_usage
from mdmem.sync.checkout import Checkout
from mdmem.sync.cycle import SyncReport, run_cycle
from mdmem.sync.health import SyncStatus, sync_status


@dataclass(frozen=True)
class Status:
    root: str
    initialised: bool
    notes: int
    passages: int
    pending: int
    model: str
    problems: list[Problem]
    conflicts: int
    sync: SyncStatus
    warnings: list[str]


def sync(
    context: Context, *, allow_deletes: bool, offline: bool, env: Mapping[str, str] | None
) -> SyncReport:
    flush_usage(context)
    with context.checkout() as checkout:
        return run_cycle(checkout, allow_deletes=allow_deletes, offline=offline, env=env)


def sync_now(context: Context, patience: float) -> bool:
    """Sync without waiting long for a silent remote, and say whether that succeeded."""
    if context.hurry:
        return context.hurry(patience)
    impatient = replace(context, settings=context.settings.but(sync_timeout=patience))
    try:
        sync(impatient.calling_as(agent=None), allow_deletes=False, offline=False, env=None)
    except MdmemError:
        return False
    return True


def status(context: Context) -> Status:
    place, settings = context.place, context.settings
    report = context.read(partial(index_report, context))
    state = sync_status(
        Checkout(place, settings), context.read(lambda store: set(store.paths().values()))
    )
    return Status(
        root=str(place.root),
        initialised=bool(place.enrolment),
        notes=report.notes,
        passages=report.passages,
        pending=report.pending,
        model=settings.search_model,
        problems=report.problems,
        conflicts=len(list_conflicts(context)),
        sync=replace(state, skipped=[]) if context.agent else state,
        warnings=list(settings.warnings),
    )
