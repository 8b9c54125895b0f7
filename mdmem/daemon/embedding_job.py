"""The daemon's job of fetching the model and embedding whatever has no vector yet."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from mdmem.config.sources import REPO_DOCS
from mdmem.errors import MdmemError, storage_errors
from mdmem.index.embedder import Embedder, embedder_for
from mdmem.index.embedding import SPARING_CORES, embed_pending
from mdmem.index.index import Index
from mdmem.index.indexes import Indexes
from mdmem.index.models import NO_MODEL

log = logging.getLogger("mdmem")

FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 30.0, 3600.0


class _Interrupted(Exception):
    """A repository's docs give way to new notes, and go on in the next round."""


class EmbeddingJob:
    def __init__(self, indexes: Indexes, on_work: Callable[[], None]) -> None:
        self.indexes, self.on_work = indexes, on_work
        self.index = indexes.own
        self.due = threading.Event()
        self.fault: str | None = None
        self.retry = FIRST_RETRY_SECONDS
        self.failed_model = ""
        self.next_try = 0.0

    def run(self) -> None:
        """Wait until a round of embedding is due, and run it."""
        self.due.wait(self.retry if self.fault else None)
        self.due.clear()
        model = self.index.settings.search_model
        if model == NO_MODEL or (model == self.failed_model and time.monotonic() < self.next_try):
            return
        embedder = embedder_for(model, self.index.location.dirs.model_cache)
        try:
            with storage_errors():
                embedder.load(download=True)
                self._embed(self.index, embedder)
            self.fault = None
            self.retry = FIRST_RETRY_SECONDS
        except MdmemError as error:
            log.warning("not embedding: %s", error)
            self.fault = str(error)
            self.retry = min(self.retry * 2, LONGEST_RETRY_SECONDS)
            self.failed_model = model
            self.next_try = time.monotonic() + self.retry
            return
        for index in self.indexes.all()[1:]:
            # A query reports what is wrong with another source.
            with suppress(MdmemError, _Interrupted), storage_errors():
                self._embed(index, embedder)

    def _embed(self, index: Index, embedder: Embedder) -> None:
        def progress(done: int, total: int) -> None:
            self.on_work()
            if done and index.source == REPO_DOCS and self.due.is_set():
                raise _Interrupted

        embed_pending(index, embedder, progress, SPARING_CORES)
        index.use(lambda store: store.matrix(embedder.name))  # So that no search waits for it.
