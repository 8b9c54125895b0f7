"""Bringing the index up to date on request."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from mdmem.base.errors import MdmemError
from mdmem.index.catalog import Problem
from mdmem.index.catch_up import EVERYTHING
from mdmem.index.embedder import embedder_for
from mdmem.index.embedding import count_pending, embed_pending
from mdmem.index.models import NO_MODEL
from mdmem.index.store import Store
from mdmem.memory.context import Context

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


def index_report(context: Context, store: Store) -> IndexReport:
    catalog, model, hidden = store.catalog, context.settings.search_model, context.hidden(store)
    pending = 0 if model == NO_MODEL else count_pending(store, model)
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
    report = index.use(partial(index_report, context))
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
