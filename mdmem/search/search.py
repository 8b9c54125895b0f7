"""One search, from its text to its hits."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from mdmem.config.settings import SEARCH_MODES, Settings
from mdmem.errors import MdmemError, invalid, over_limit, require_positive
from mdmem.index.analysis import WORD
from mdmem.index.embedder import embedder_for
from mdmem.index.embedding import SPARING_CORES, STEP, embed_step
from mdmem.index.index import Index
from mdmem.index.models import NO_MODEL
from mdmem.index.record import embedded_text
from mdmem.index.scan import stamp_of
from mdmem.index.store import Store
from mdmem.results.search import Hits
from mdmem.search import ranking
from mdmem.search.evidence import Meaning, gather, meaning_of
from mdmem.search.filters import Selection
from mdmem.search.hit_details import describe, linked_from
from mdmem.search.keywords import KeywordSearch
from mdmem.search.ranking import Ranked
from mdmem.search.reranker import Reranker, reranker_for
from mdmem.search.strength import measure, strength_of

DEPTH = 100
# A search embeds up to this many waiting passages itself, so that a fresh edit is found by meaning.
EMBED_WHILE_SEARCHING = 2 * STEP


@dataclass(frozen=True)
class Request:
    """The options of one search. One that is None comes from the settings."""

    query: str
    mode: str | None = None
    limit: int | None = None
    rerank: bool | None = None
    explain: bool = False
    only_strong: bool = False
    """Leave out each hit that is not good enough to be injected into a session."""


def search(
    index: Index, settings: Settings, request: Request, select: Callable[[Store], Selection]
) -> Hits:
    """Search an index that the caller has caught up."""
    run = _Search(index, settings, request, select)
    run.prepare()

    # The watcher may not yet have heard that a note was moved, changed or removed.
    def hits_and_stale_paths(store: Store) -> tuple[Hits, list[str]]:
        found = run.hits(store)
        return found, _stale_paths(index, found, store)

    hits, stale = index.use(hits_and_stale_paths)
    if stale:
        index.catch_up([os.path.dirname(path) for path in stale])
        hits = index.use(run.hits)
    return hits


def scores(
    index: Index, settings: Settings, request: Request, select: Callable[[Store], Selection]
) -> dict[str, float]:
    """Return the best notes' scores by their paths, scaled so that the highest is 1."""
    run = _Search(index, settings, request, select)
    run.prepare()
    return index.use(run.scores)


def _records(store: Store, selection: Selection) -> frozenset[int]:
    """Return the notes that were recorded or copied in, unless the search is among those alone."""

    def find() -> frozenset[int]:
        return frozenset().union(*(store.catalog.having("type", t) for t in ranking.RECORD_TYPES))

    records = store.cached("records", find)
    searched = store.paths().keys() if selection.only is None else selection.only
    return frozenset() if not records or searched <= records else records


def _stale_paths(index: Index, hits: Hits, store: Store) -> list[str]:
    paths = [each.path for each in (*hits, *hits.linked)]
    known = store.catalog.files_at(paths)

    def is_current(path: str) -> bool:
        try:
            return known[path].stamp == stamp_of(os.lstat(os.path.join(index.location.root, path)))
        except (KeyError, OSError):
            return False

    return [path for path in paths if not is_current(path)]


class _Search:
    def __init__(
        self,
        index: Index,
        settings: Settings,
        request: Request,
        select: Callable[[Store], Selection],
    ) -> None:
        self.index = index
        self.settings = settings
        self.request = request
        self.select = select
        self.mode = request.mode or settings.search_mode
        self.limit = settings.search_limit if request.limit is None else request.limit
        if self.mode not in SEARCH_MODES:
            raise invalid(
                f"there is no search mode {self.mode!r}", "use " + ", ".join(SEARCH_MODES)
            )
        require_positive("limit", self.limit)
        encoded = request.query.encode(errors="replace")
        if len(encoded) > settings.limits_query:
            raise over_limit("the query", "limits.query", settings.limits_query)
        self.query = encoded.decode()
        self.meaning: Meaning | None = None
        self.reranker: Reranker | None = None
        self.warnings: list[str] = []

    def prepare(self) -> None:
        """Load the models. One that cannot be had costs its signal, and a warning."""
        settings = self.settings
        cache = self.index.location.dirs.model_cache
        if self.mode == "hybrid" and settings.search_model == NO_MODEL:
            self.mode = "keyword"
        if self.mode != "keyword":
            try:
                self._embed()
            except MdmemError as error:
                self.mode = "keyword"
                self.warnings.append(f"searched by keyword only: {error}")
        rerank = settings.search_rerank if self.request.rerank is None else self.request.rerank
        if rerank:
            try:
                reranker = reranker_for(settings.search_reranker, cache)
                reranker.ready()
                self.reranker = reranker
            except MdmemError as error:
                self.warnings.append(f"not reranked: {error}")

    def _embed(self) -> None:
        index = self.index
        embedder = embedder_for(self.settings.search_model, index.location.dirs.model_cache)
        embedder.load(download=False)
        matrix = index.use(lambda store: store.matrix(embedder.name))
        pending = matrix.pending
        if pending <= EMBED_WHILE_SEARCHING:
            for _ in range(0, pending, STEP):
                embed_step(index, embedder, SPARING_CORES)
        elif not matrix.coverage:
            raise MdmemError("no_vectors", "no passage is embedded yet", "`mdmem index` does that")
        else:
            waiting = f"{pending:,} passages are not embedded yet, and are found by keyword only"
            self.warnings.append(f"{waiting}; `mdmem index` finishes them")
        if WORD.search(self.query):
            self.meaning = meaning_of(self.query, embedder, self.settings.search_prefix)

    def hits(self, store: Store) -> Hits:
        keywords = KeywordSearch(store, self.query, self.select(store))
        depth = max(DEPTH, self.limit * 2)
        evidence = gather(store, self.query, keywords, self.meaning, self.mode, depth)
        records = _records(store, keywords.selection)
        found_records = records.intersection(
            [*evidence.notes, *(row[1] for row in evidence.cosines)]
        )
        if len(found_records) > depth // 2:
            # They may have crowded every written note out of the candidates.
            without = keywords.selection._replace(without=keywords.selection.without | records)
            written = KeywordSearch(store, self.query, without)
            evidence.add(gather(store, self.query, written, self.meaning, self.mode, depth))
        candidates = ranking.fuse(evidence, self.settings.search_fusion)
        # The reranker, too, reads only the languages that it was trained on.
        if self.reranker and self.reranker.reads(self.query):
            candidates = ranking.rerank(candidates, partial(self._judge, store, self.reranker))
        if found_records:
            candidates = ranking.demote_records(candidates, records)
        best = ranking.by_note(candidates)[: self.limit]
        if self.request.only_strong:
            best = [
                each for each in best if measure(keywords, evidence, [each], self.meaning).strong
            ]
        found = describe(store, keywords, best, explain=self.request.explain)
        hits = Hits(found, self.mode, self.warnings + keywords.warnings)
        hits.weak = not hits or strength_of(keywords, evidence, candidates, self.meaning).weak
        hits.linked = [] if hits.weak else linked_from(store, keywords, best)
        hits.corrections = keywords.corrections if self.mode != "semantic" else {}
        return hits

    def scores(self, store: Store) -> dict[str, float]:
        keywords = KeywordSearch(store, self.query, self.select(store))
        evidence = gather(store, self.query, keywords, self.meaning, self.mode, DEPTH)
        best = ranking.by_note(ranking.fuse(evidence, self.settings.search_fusion))[: self.limit]
        paths = store.paths()
        return {paths[each.note]: each.score / (best[0].score or 1) for each in best}

    def _judge(self, store: Store, reranker: Reranker, best: list[Ranked]) -> list[float]:
        passages = (store.catalog.passage(each.note, each.passage) for each in best)
        return reranker.scores(
            self.query, [embedded_text(p.context, p.text) if p else "" for p in passages]
        )
