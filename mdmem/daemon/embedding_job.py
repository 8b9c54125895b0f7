"""The daemon's job of fetching the model and embedding whatever has no vector yet."""

import logging
import threading
import time
from collections.abc import Callable

from mdmem.errors import MdmemError, storage_errors
from mdmem.index.embedder import embedder_for
from mdmem.index.embedding import SPARING_CORES, embed_pending
from mdmem.index.index import Index
from mdmem.index.models import NO_MODEL

log = logging.getLogger("mdmem")

FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 30.0, 3600.0


class EmbeddingJob:
    def __init__(self, index: Index, on_work: Callable[[], None]) -> None:
        self.index, self.on_work = index, on_work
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
                embed_pending(
                    self.index, embedder, lambda done, total: self.on_work(), SPARING_CORES
                )
                self.index.use(lambda store: store.matrix(model))  # So that no search waits for it.
            self.fault = None
            self.retry = FIRST_RETRY_SECONDS
        except MdmemError as error:
            log.warning("not embedding: %s", error)
            self.fault = str(error)
            self.retry = min(self.retry * 2, LONGEST_RETRY_SECONDS)
            self.failed_model = model
            self.next_try = time.monotonic() + self.retry
