"""The daemon's slow work on the index: models, vectors, and last of all attachments."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from mdmem.access.backend import Backend
from mdmem.access.withheld import embedding_for
from mdmem.config.sources import REPO_DOCS
from mdmem.errors import MdmemError, storage_errors
from mdmem.index.attachments import read_waiting
from mdmem.index.embedding import SPARING_CORES, Embedding
from mdmem.index.index import Index
from mdmem.index.indexes import Indexes
from mdmem.index.models import NO_MODEL
from mdmem.search.reranker import fetch_reranker

log = logging.getLogger("mdmem")

FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 30.0, 3600.0


class _Interrupted(Exception):
    """Attachments and a repository's docs give way to new notes, and go on in the next round."""


class EmbeddingJob:
    def __init__(
        self, indexes: Indexes, backend: Callable[[], Backend], on_work: Callable[[], None]
    ) -> None:
        self.indexes, self.backend, self.on_work = indexes, backend, on_work
        self.index = indexes.own
        self.due = threading.Event()
        self.fault: str | None = None
        self.retry = FIRST_RETRY_SECONDS
        self.failed_model = ""
        self.next_try = 0.0

    def run(self) -> None:
        """Wait until a round is due, and run it."""
        self.due.wait(self.retry if self.fault else None)
        self.due.clear()
        with suppress(_Interrupted, MdmemError), storage_errors():
            if self.index.is_new():
                return  # A first build must be the only writer, and a round is due when it ends.
            self._embed_all()
            for index in self.indexes.all():
                # A query reports what is wrong with an index.
                with suppress(MdmemError), storage_errors():
                    if read_waiting(index, self._give_way):
                        self.due.set()

    def _give_way(self, done: int, total: int) -> None:
        self.on_work()
        if done and self.due.is_set():
            raise _Interrupted

    def _embed_all(self) -> None:
        settings = self.index.settings
        model = settings.search_model
        if model == NO_MODEL or (model == self.failed_model and time.monotonic() < self.next_try):
            return
        embedding = embedding_for(self.backend(), settings)
        try:
            with storage_errors():
                embedding.embedder.load(download=True)
                self._embed(self.index, embedding)
            self.fault = None
            self.retry = FIRST_RETRY_SECONDS
        except MdmemError as error:
            log.warning("not embedding: %s", error)
            self.fault = str(error)
            self.retry = min(self.retry * 2, LONGEST_RETRY_SECONDS)
            self.failed_model = model
            self.next_try = time.monotonic() + self.retry
            return
        fetch_reranker(settings, self.index.location.dirs.model_cache)
        for index in self.indexes.all()[1:]:
            with suppress(MdmemError), storage_errors():
                self._embed(index, embedding)

    def _embed(self, index: Index, embedding: Embedding) -> None:
        def progress(done: int, total: int) -> None:
            self.on_work()
            if self.index.settings.search_model != embedding.model:
                raise _Interrupted
            if index.source == REPO_DOCS:
                self._give_way(done, total)

        embedding.finish(index, progress, SPARING_CORES)
        index.use(lambda store: store.matrix(embedding.model))  # So that no search waits for it.
