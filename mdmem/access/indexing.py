"""Bringing the index up to date on request."""

from collections.abc import Callable
from functools import partial

from mdmem.access.backend import backend_of
from mdmem.access.combined_view import with_sources
from mdmem.access.labels import labelled
from mdmem.access.view import VaultView
from mdmem.access.withheld import embedding_for
from mdmem.errors import MdmemError
from mdmem.index import attachments
from mdmem.index.catch_up import EVERYTHING
from mdmem.index.models import NO_MODEL
from mdmem.index.store import Store
from mdmem.results.index import IndexReport, Progress
from mdmem.search.reranker import fetch_reranker


def index_report(view: VaultView) -> IndexReport:
    backend = backend_of(view)
    has_model = view.settings.search_model != NO_MODEL

    def count(store: Store) -> IndexReport:
        catalog = store.catalog
        hidden = view.policy.hidden_ids(store)
        notes = catalog.count("notes") - len(hidden | store.attachments())
        passages = catalog.count("passages") - catalog.count_passages_of(hidden)
        pending = embedding_for(backend, view.settings).count_pending(store) if has_model else 0
        # A problem can name a hidden note, or one whose header could not say that it is hidden.
        problems = [] if view.agent else catalog.problems()
        report = IndexReport(notes, passages, 0, min(pending, passages), problems)
        report.attachments = len(store.attachments() - hidden)
        if not view.agent and attachments.waiting(store) != attachments.readable(store):
            report.warnings.append(attachments.NEEDS_EXTRA)
        return report

    return backend.read(count)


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
        total.attachments += report.attachments
        total.passages += report.passages
        total.embedded += report.embedded
        total.pending += report.pending
        # What is wrong with a repository's frontmatter is not the user's to mend.
        total.problems += report.problems if other.source.is_team else []
    total.warnings += sources.warnings
    if total.embedded:
        fetch_reranker(view.settings, view.location.dirs.model_cache)
    return total


def _update_index(
    view: VaultView, *, vectors: bool, rebuild: bool, progress: Progress | None
) -> IndexReport:
    backend = backend_of(view)
    tell = progress or (lambda stage, done, total: None)
    if rebuild:
        backend.index.rebuild()
    backend.catch_up([EVERYTHING], partial(tell, "notes"))

    def embed() -> tuple[int, list[str]]:
        return _embed(view, partial(tell, "vectors")) if vectors else (0, [])

    embedded, warnings = embed()
    if attachments.read_waiting(backend.index, partial(tell, "attachments")) and not warnings:
        more, warnings = embed()
        embedded += more
    report = index_report(view)
    report.embedded = min(embedded, report.passages)
    report.warnings += warnings
    return report


def _embed(view: VaultView, progress: Callable[[int, int], None]) -> tuple[int, list[str]]:
    """Return how many passages were embedded, or why none could be."""
    if view.settings.search_model == NO_MODEL:
        return 0, []
    backend = backend_of(view)
    try:
        return embedding_for(backend, view.settings).finish(backend.index, progress), []
    except MdmemError as error:
        if error.code != "no_model":
            raise
        return 0, [f"search is by keyword only: {error}"]
