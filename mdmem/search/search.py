"""One search, from its text to its hits."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from mdmem.base.errors import MdmemError, invalid, over_limit
from mdmem.base.settings import SEARCH_MODES, Settings
from mdmem.index.embedder import NO_MODEL, Embedder, embedder_for
from mdmem.index.embedding import STEP, embed_step
from mdmem.index.index import Index
from mdmem.index.scan import stamp_of
from mdmem.index.store import Store
from mdmem.search.filters import Selection
from mdmem.search.hits import Hit, Hits
from mdmem.search.keywords import KeywordScores, KeywordSearch
from mdmem.search.ranking import Ranked, fuse
from mdmem.search.snippets import snippet_of

if TYPE_CHECKING:
    from mdmem.index.vectors import Matrix

DEPTH = 100
# A search embeds up to this many waiting passages itself, so that a fresh edit is found by meaning.
EMBED_WHILE_SEARCHING = 2 * STEP


def search(
    index: Index,
    settings: Settings,
    query: str,
    *,
    mode: str | None,
    limit: int | None,
    select: Callable[[Store], Selection],
) -> Hits:
    asked = mode or settings.search_mode
    limit = settings.search_limit if limit is None else limit
    if asked not in SEARCH_MODES:
        raise invalid(f"there is no search mode {asked!r}", "use " + ", ".join(SEARCH_MODES))
    if limit < 1:
        raise invalid(f"the limit is {limit}", "ask for at least 1")
    encoded = query.encode(errors="replace")
    if len(encoded) > settings.limits_query:
        raise over_limit("the query", "limits.query", settings.limits_query)

    index.read(lambda store: None)
    warnings = []
    embedder = None
    if asked == "semantic" or (asked == "hybrid" and settings.search_model != NO_MODEL):
        try:
            embedder = _ready(
                index, embedder_for(settings.search_model, index.place.home.model_cache)
            )
        except MdmemError as error:
            warnings.append(f"searched by keyword only: {error}")
    run = _Run(encoded.decode(), asked if embedder else "keyword", limit, embedder, select)
    hits = index.use(run.hits)
    # The watcher may not yet have heard that a note was moved, changed or removed.
    if stale := index.use(lambda store: [h.path for h in hits if _is_stale(index, store, h.path)]):
        index.catch_up([os.path.dirname(path) for path in stale])
        hits = index.use(run.hits)
    hits.warnings[:0] = warnings
    return hits


def _is_stale(index: Index, store: Store, path: str) -> bool:
    state = store.catalog.files_at([path]).get(path)
    try:
        return not state or state.stamp != stamp_of(os.lstat(index.place.root / path))
    except OSError:
        return True


def _matrix(store: Store, model: str) -> "Matrix":
    from mdmem.index.vectors import Matrix

    if model not in store.matrices:
        store.matrices = {model: Matrix(model)}
    matrix: Matrix = store.matrices[model]
    matrix.follow(store.catalog)
    return matrix


def _ready(index: Index, embedder: Embedder) -> Embedder:
    embedder.load(download=False)
    pending = index.use(lambda store: _matrix(store, embedder.name).pending)
    if pending <= EMBED_WHILE_SEARCHING:
        for _ in range(0, pending, STEP):
            embed_step(index, embedder)
    elif not index.use(lambda store: _matrix(store, embedder.name).coverage):
        raise MdmemError("no_vectors", "no passage is embedded yet", "`mdmem index` does that")
    return embedder


class _Run:
    def __init__(
        self,
        query: str,
        mode: str,
        limit: int,
        embedder: Embedder | None,
        select: Callable[[Store], Selection],
    ) -> None:
        self.query, self.mode, self.limit, self.select = query, mode, limit, select
        self.embedder = embedder
        self.vector = embedder.query(query) if embedder and query.strip() else None

    def hits(self, store: Store) -> Hits:
        keywords = KeywordSearch(store, self.query, self.select(store))
        warnings = keywords.warnings
        depth = max(DEPTH, self.limit * 2)
        scores = KeywordScores() if self.mode == "semantic" else keywords.scores(depth)
        similar, trust = None, 1.0
        if self.embedder and self.vector is not None:
            matrix = _matrix(store, self.embedder.name)
            similar, trust = matrix.similarities(self.vector, *keywords.selection), matrix.coverage
            if matrix.pending:
                warnings.append(
                    f"{matrix.pending:,} passages are not embedded yet, and are found by keyword"
                    " only; `mdmem index` finishes them"
                )
        ranked = fuse(scores, similar, trust, depth)[: self.limit]
        return Hits(self._describe(store, keywords, ranked), self.mode, warnings)

    def _describe(self, store: Store, keywords: KeywordSearch, ranked: list[Ranked]) -> list[Hit]:
        entries = store.catalog.entries(each.note for each in ranked)
        hits = []
        for each in ranked:
            key = each.passage
            if "note" in each.signals and "passage" not in each.signals:
                key = keywords.best_passage(each.note) or key
            entry, passage = entries.get(each.note), store.catalog.passage(each.note, key)
            if entry is None or passage is None:
                continue  # Another process replaced the note a moment ago.
            (language,) = store.catalog.column("SELECT language FROM notes WHERE id = ?", each.note)
            wording = next((w for w in keywords.wordings if w.language == language), None)
            line, snippet = snippet_of(passage, wording or keywords.wordings[0])
            hits.append(
                Hit(
                    *(entry.path, entry.id, entry.title, entry.type, entry.tags, entry.created),
                    score=round(each.score, 4),
                    line=line,
                    snippet=snippet,
                    tokens=entry.tokens,
                )
            )
        return hits
