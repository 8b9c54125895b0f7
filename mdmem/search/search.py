"""One search, from its text to its hits."""

import heapq
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

from mdmem.config.endpoints import leaves_machine
from mdmem.config.settings import SEARCH_MODES, Settings
from mdmem.errors import MdmemError, invalid, over_limit, require_positive
from mdmem.index import attachments
from mdmem.index.analysis import WORD
from mdmem.index.embedding import SPARING_CORES, STEP, Embedding
from mdmem.index.index import Index
from mdmem.index.models import NO_MODEL
from mdmem.index.record import embedded_text
from mdmem.index.scan import stamp_of
from mdmem.index.store import Store
from mdmem.index.stores import Stores
from mdmem.results.search import Hits
from mdmem.search import ranking
from mdmem.search.evidence import gather
from mdmem.search.filters import Selection
from mdmem.search.hit_details import describe, linked_from
from mdmem.search.keywords import KeywordSearch
from mdmem.search.meaning import Meaning, likeness_to_best, without_common_words
from mdmem.search.operators import Operator, may_have_operators, narrowed, read_operators
from mdmem.search.ranking import Evidence, Ranked
from mdmem.search.reranker import Reranker, reranker_for, reranks_close_calls
from mdmem.search.strength import measure, strength_of

T = TypeVar("T")
DEPTH = 100
# A search embeds up to this many waiting passages itself, so that a fresh edit is found by meaning.
EMBED_WHILE_SEARCHING = 2 * STEP
_Stale = tuple[Index, str]


@dataclass(frozen=True)
class Request:
    """The options of one search. One that is None comes from the settings."""

    query: str
    mode: str | None = None
    limit: int | None = None
    rerank: bool | None = None
    explain: bool = False
    is_typed: bool = False
    """Someone asked for this search. Only then has it operators, finds attachments, and goes to a
    model on another machine: a prompt or a note's text does not."""
    only_strong: bool = False
    """Leave out each hit that is not good enough to be injected into a session."""


class _Use(Protocol):
    def __call__(self, work: Callable[[Stores, Selection], T]) -> T:
        """Run `work` on one version of the indexes, with the notes that may be returned."""


class Searched(NamedTuple):
    """The caught-up indexes that a search reads."""

    indexes: Sequence[Index]
    use: _Use
    embedded_now: Sequence[Index]
    """Those whose few waiting passages the search embeds itself."""
    embedding: Callable[[], Embedding]
    indexed_share: float
    """Below 1 while a first index is being built."""


def search(searched: Searched, settings: Settings, request: Request) -> Hits:
    run = _Search(searched, settings, request)
    run.prepare()

    # The watcher may not yet have heard that a note was moved, changed or removed.
    def hits_and_stale_paths(stores: Stores, selection: Selection) -> tuple[Hits, list[_Stale]]:
        found = run.hits(stores, selection)
        return found, list(_stale_paths(searched.indexes, stores, found))

    hits, stale = searched.use(hits_and_stale_paths)
    if stale and searched.indexed_share < 1:
        # Nothing can be read again just now, and a note that has changed may have become private.
        def is_current(path: str) -> bool:
            return not any(f"{path}/".startswith(f"{each}/") or not each for _, each in stale)

        hits[:] = [hit for hit in hits if is_current(hit.path)]
        hits.linked = []
        return hits
    for index, path in stale:
        index.catch_up([path])
    if stale:
        hits = searched.use(run.hits)
    return hits


def scores(searched: Searched, settings: Settings, request: Request) -> dict[str, float]:
    """Return the best notes' scores by their paths, scaled so that the highest is 1."""
    run = _Search(searched, settings, request)
    run.prepare()
    return searched.use(run.scores)


def _records(stores: Stores, selection: Selection) -> frozenset[int]:
    """Return the notes that were recorded or copied in, unless the search is among those alone."""

    def find(store: Store) -> frozenset[int]:
        return frozenset().union(*(store.catalog.having("type", t) for t in ranking.RECORD_TYPES))

    some = [each for store in stores if (each := store.cached("records", partial(find, store)))]
    if not some:
        return frozenset()
    records = some[0].union(*some[1:]) if some[1:] else some[0]
    parts = selection.by_store(stores)
    searched = (store.paths().keys() if part.only is None else part.only for store, part in parts)
    return frozenset() if all(notes <= records for notes in searched) else records


def _stale_paths(indexes: Sequence[Index], stores: Stores, hits: Hits) -> set[_Stale]:
    roots = {index.source: index for index in indexes}
    found = set()
    shown = [each.path for each in (*hits, *hits.linked)]
    for store in stores:
        index, prefix = roots[store.source], store.source.prefix
        paths = [path.removeprefix(prefix) for path in shown if path.startswith(prefix)]
        for path, known in store.catalog.files_at(paths).items():
            try:
                if known.stamp != stamp_of(os.lstat(os.path.join(index.root, path))):
                    found.add((index, path))
            except OSError:
                found.add((index, os.path.dirname(path)))  # It may have another name there.
    return found


class _Search:
    def __init__(self, searched: Searched, settings: Settings, request: Request) -> None:
        self.searched = searched
        self.model_cache = searched.indexes[0].location.dirs.model_cache
        self.settings = settings
        self.request = request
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
        self.operators: list[Operator] = []
        self.meaning: Meaning | None = None
        self.reranker: Reranker | None = None
        self.warnings: list[str] = []

    def prepare(self) -> None:
        """Load the models. One that cannot be had costs its signal, and a warning."""
        settings = self.settings
        if self.request.is_typed and may_have_operators(self.query):
            self.query, self.operators = self.searched.use(partial(read_operators, self.query))
        stays_here = leaves_machine(settings.search_model) and not self.request.is_typed
        if stays_here or (self.mode == "hybrid" and settings.search_model == NO_MODEL):
            self.mode = "keyword"
        if (share := self.searched.indexed_share) < 1:
            self.mode = "keyword"
            self.warnings.append(
                f"only {share:.0%} of the notes were searched, by keyword, as the first index is"
                " still being built; `mdmem index` waits for it"
            )
        if self.mode != "keyword":
            try:
                self._embed()
            except MdmemError as error:
                self.mode = "keyword"
                self.warnings.append(f"searched by keyword only: {error}")
        reranker = reranker_for(settings.search_reranker, self.model_cache)
        if self.request.rerank:
            try:
                reranker.fetch()
                self.reranker = reranker
            except MdmemError as error:
                self.warnings.append(f"not reranked: {error}")
        elif self.request.rerank is None and self.mode != "keyword":
            self.reranker = reranker if reranks_close_calls(settings) else None

    def _embed(self) -> None:
        embedding = self.searched.embedding()
        embedder = embedding.embedder
        embedder.load(download=False)
        if not WORD.search(self.query):
            return
        query = shortened = self.query
        if embedder.is_remote:
            from mdmem.privacy.redaction import Redactor

            query = Redactor(self.settings.privacy_patterns)(query)
        if self.request.is_typed:
            shortened = without_common_words(query, self.searched.indexes)
        meaning = Meaning(query, shortened, embedder, self.settings.search_prefix)
        # A server is waited for here, where it holds up no other search and may still fail.
        length = embedder.length or meaning.vector.size

        def count(store: Store) -> tuple[int, int]:
            embedding.drop_other_lengths(store, length)
            matrix = store.matrix(embedder.name)
            if matrix.pending():
                meaning.withheld |= embedding.withheld(store).notes
            return matrix.pending(meaning.withheld), len(matrix.rows)

        pending = total = 0
        for index in self.searched.indexes:
            waiting, passages = index.use(count)
            total += passages
            if waiting <= EMBED_WHILE_SEARCHING and index in self.searched.embedded_now:
                for _ in range(0, waiting, STEP):
                    embedding.step(index, SPARING_CORES)
            else:
                pending += waiting
        if pending and pending == total:
            raise MdmemError("no_vectors", "no passage is embedded yet", "`mdmem index` does that")
        if pending:
            left = f"{pending:,} passages are not embedded yet, and are found by keyword only"
            self.warnings.append(f"{left}; `mdmem index` finishes them")
        self.meaning = meaning

    def hits(self, stores: Stores, selection: Selection) -> Hits:
        if self.operators:
            selection = narrowed(selection, self.operators, stores)
        keywords = KeywordSearch(stores, self.query, selection)
        if self.operators and not self.query:
            return self._newest(keywords)
        depth = max(DEPTH, self.limit * 2)
        evidence = gather(self.query, keywords, self.meaning, self.mode, depth)
        records = _records(stores, keywords.selection)
        found_records = records and records.intersection(
            [*evidence.notes, *(row[1] for row in evidence.cosines)]
        )
        if len(found_records) > depth // 2:
            # They may have crowded every written note out of the candidates.
            without = keywords.selection._replace(without=keywords.selection.without | records)
            written = KeywordSearch(stores, self.query, without)
            evidence.add(gather(self.query, written, self.meaning, self.mode, depth))
        candidates = ranking.fuse(evidence, self.settings.search_fusion, self.limit, records)
        if self.request.is_typed and self.meaning and self.settings.search_fusion != "rrf":
            likeness = partial(likeness_to_best, stores, self.meaning.model)
            candidates = ranking.add_feedback(candidates, evidence, likeness)
        if self.reranker and self._is_to_rerank(self.reranker, keywords, evidence, candidates):
            candidates = ranking.rerank(candidates, partial(self._judge, stores, self.reranker))
        if found_records:
            candidates = ranking.demote_records(candidates, records)
        best = ranking.by_note(candidates)[: self.limit]
        if self.request.only_strong:
            best = [
                each for each in best if measure(keywords, evidence, [each], self.meaning).strong
            ]
        found = describe(keywords, best, candidates, explain=self.request.explain)
        hits = Hits(found, self.mode, self.warnings + keywords.warnings)
        hits.weak = not hits or strength_of(keywords, evidence, candidates, self.meaning).weak
        hits.linked = [] if hits.weak else linked_from(keywords, best, found)
        hits.corrections = keywords.corrections if self.mode != "semantic" else {}
        hits.operators = [each.typed for each in self.operators]
        if self.request.is_typed and any(map(attachments.readable, stores)):
            hits.warnings.append("some attachments are not read yet; `mdmem index` finishes them")
        return hits

    def _is_to_rerank(
        self,
        reranker: Reranker,
        keywords: KeywordSearch,
        evidence: Evidence,
        candidates: list[Ranked],
    ) -> bool:
        # One word, or only a time, is no question that a passage could answer better.
        is_question = len(keywords.wordings[0].words) > 1 and not evidence.only_time
        is_due = self.request.rerank or (is_question and ranking.is_close_call(candidates))
        # It, too, reads only the languages that it was trained on.
        return bool(is_due) and reranker.is_at_hand() and reranker.reads(self.query)

    def _newest(self, keywords: KeywordSearch) -> Hits:
        """Answer a query that is only operators."""
        selected = ((when, key) for s in keywords.stores for key, when in s.written().items())
        newest = heapq.nlargest(
            self.limit, (e for e in selected if keywords.selection.admits(e[1]))
        )
        best = [Ranked(key, None, {}) for _, key in newest]
        hits = Hits(describe(keywords, best, [], explain=False), self.mode, self.warnings)
        hits.operators = [each.typed for each in self.operators]
        return hits

    def scores(self, stores: Stores, selection: Selection) -> dict[str, float]:
        keywords = KeywordSearch(stores, self.query, selection)
        evidence = gather(self.query, keywords, self.meaning, self.mode, DEPTH)
        candidates = ranking.fuse(evidence, self.settings.search_fusion, self.limit, frozenset())
        best = ranking.by_note(candidates)[: self.limit]
        return {stores.path(each.note): each.score / (best[0].score or 1) for each in best}

    def _judge(self, stores: Stores, reranker: Reranker, best: list[Ranked]) -> list[float]:
        passages = (stores.passage(each.note, each.passage) for each in best)
        return reranker.scores(
            self.query, [embedded_text(p.context, p.text) if p else "" for p in passages]
        )
