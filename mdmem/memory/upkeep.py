"""Indexing, syncing, and the state of both."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from mdmem.base.errors import MdmemError
from mdmem.index.catalog import Problem
from mdmem.index.embedder import embedder_for
from mdmem.index.embedding import count_pending, embed_pending
from mdmem.index.index import EVERYTHING
from mdmem.index.models import NO_MODEL
from mdmem.index.store import Store
from mdmem.memory.context import Context
from mdmem.memory.resolving import list_conflicts
from mdmem.memory.usage import flush_usage
from mdmem.sync.checkout import Checkout
from mdmem.sync.cycle import SyncReport, run_cycle
from mdmem.sync.health import SyncStatus, sync_status

Progress = Callable[[str, int, int], None]
"""Told the stage (`notes` or `vectors`), how many are done, and how many there are."""


@dataclass
class IndexReport:
    """`embedded` counts the passages embedded by this call, and `pending` those still waiting."""

    notes: int
    passages: int
    embedded: int
    pending: int
    problems: list[Problem]
    warnings: list[str] = field(default_factory=list)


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


def _report(context: Context, store: Store) -> IndexReport:
    catalog, model, hidden = store.catalog, context.settings.search_model, context.hidden(store)
    pending = 0 if model == NO_MODEL else count_pending(catalog, model)
    # A problem can name a hidden note, or one whose header could not say that it is hidden.
    problems = [] if context.agent else catalog.problems()
    notes = catalog.count("notes") - len(hidden)
    return IndexReport(notes, catalog.count("passages"), 0, pending, problems)


def update_index(
    context: Context, *, vectors: bool, rebuild: bool, progress: Progress | None
) -> IndexReport:
    index, model = context.index, context.settings.search_model
    tell = progress or (lambda stage, done, total: None)
    if rebuild:
        index.rebuild()
    index.catch_up([EVERYTHING], partial(tell, "notes"))
    report = index.use(partial(_report, context))
    if vectors and report.pending:
        try:
            embedder = embedder_for(model, context.place.home.model_cache)
            embed_pending(index, embedder, partial(tell, "vectors"))
        except MdmemError as error:
            if error.code != "no_model":
                raise
            report.warnings.append(f"search is by keyword only: {error}")
        else:
            report.embedded, report.pending = report.pending, 0
    return report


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
    impatient = replace(context, settings=replace(context.settings, sync_timeout=patience))
    try:
        sync(impatient.calling_as(agent=None), allow_deletes=False, offline=False, env=None)
    except MdmemError:
        return False
    return True


def status(context: Context) -> Status:
    place, settings = context.place, context.settings
    report = context.read(partial(_report, context))
    state = sync_status(Checkout(place, settings))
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
