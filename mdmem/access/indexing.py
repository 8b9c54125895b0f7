"""Bringing the index up to date on request."""

from functools import partial

from mdmem.access.backend import backend_of
from mdmem.access.combined_view import with_sources
from mdmem.access.labels import labelled
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError
from mdmem.index.catch_up import EVERYTHING
from mdmem.index.embedder import embedder_for
from mdmem.index.embedding import count_pending, embed_pending
from mdmem.index.models import NO_MODEL
from mdmem.index.store import Store
from mdmem.results.index import IndexReport, Progress


def index_report(view: VaultView) -> IndexReport:
    model = view.settings.search_model

    def count(store: Store) -> IndexReport:
        catalog = store.catalog
        hidden = view.policy.hidden_ids(store)
        notes = catalog.count("notes") - len(hidden)
        passages = catalog.count("passages") - catalog.count_passages_of(hidden)
        pending = 0 if model == NO_MODEL else count_pending(store, model)
        # A problem can name a hidden note, or one whose header could not say that it is hidden.
        problems = [] if view.agent else catalog.problems()
        return IndexReport(notes, passages, 0, min(pending, passages), problems)

    return backend_of(view).read(count)


def update_indexes(
    view: VaultView, *, vectors: bool, rebuild: bool, progress: Progress | None
) -> IndexReport:
    """Update every source's index, and add up their reports."""
    options = {"vectors": vectors, "rebuild": rebuild}
    total = _update_index(view, progress=progress, **options)
    sources = with_sources(view)
    for other in sources.parts[1:]:
        report = labelled(other.source, _update_index(other, progress=progress, **options))
        total.notes += report.notes
        total.passages += report.passages
        total.embedded += report.embedded
        total.pending += report.pending
        # What is wrong with a repository's frontmatter is not the user's to mend.
        total.problems += report.problems if other.source.is_team else []
    total.warnings += sources.warnings
    return total


def _update_index(
    view: VaultView, *, vectors: bool, rebuild: bool, progress: Progress | None
) -> IndexReport:
    backend = backend_of(view)
    tell = progress or (lambda stage, done, total: None)
    if rebuild:
        backend.index.rebuild()
    backend.catch_up([EVERYTHING], partial(tell, "notes"))
    report = index_report(view)
    if vectors and report.pending:
        try:
            embedder = embedder_for(view.settings.search_model, view.location.dirs.model_cache)
            embed_pending(backend.index, embedder, partial(tell, "vectors"))
        except MdmemError as error:
            if error.code != "no_model":
                raise
            report.warnings.append(f"search is by keyword only: {error}")
        else:
            report.embedded, report.pending = report.pending, 0
    return report
