"""The cross-encoder, which reads the query and a passage together."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from mdmem.config.settings import DEFAULT_RERANKER, Settings
from mdmem.errors import MdmemError
from mdmem.files.state import short_hash, write_state
from mdmem.index.embedding import CORES
from mdmem.index.models import MODEL_FILES, NO_MODEL, Model

DOWNLOAD_AGAIN_SECONDS, LOOK_AGAIN_SECONDS = 600, 30
# The pair must fit the model's window with room for the passage.
LONGEST_QUERY = 600
LEAST_READABLE = 0.5
MOST_CORES = 4


class Reranker(Model):
    setting = "search.reranker"
    _next_look = 0.0

    def _kind(self) -> Any:
        from fastembed.rerank.cross_encoder import TextCrossEncoder

        return TextCrossEncoder

    def _register(self, name: str, model_file: str) -> None:
        from fastembed.common.model_description import ModelSource

        self._kind().add_custom_model(name, ModelSource(hf=self.name), model_file)

    def _description(self) -> Any:
        if self.name != DEFAULT_RERANKER:
            return super()._description()
        # The file that fastembed lists is not quantised: four times the size, and slower.
        if not self._listed(name := f"{self.name}, quantised"):
            self._register(name, MODEL_FILES[0])
        return self._listed(name)

    def fetch(self) -> None:
        """Load the model, downloading it if need be.

        After a failed download no process tries for a while, so that none keeps waiting for a hub.
        """
        failure = self.cache_folder / f"failed-{short_hash(self.name.encode())}"
        try:
            is_due = abs(time.time() - failure.stat().st_mtime) > DOWNLOAD_AGAIN_SECONDS
        except OSError:
            is_due = True
        try:
            self.load(download=is_due)
        except MdmemError as error:
            if is_due and not self.folder:
                with suppress(OSError):
                    write_state(failure, b"", durable=False)
            is_download = not self.folder and self.name != NO_MODEL
            hint = (
                f"try again later, or set {self.setting} to a folder" if is_download else error.hint
            )
            raise MdmemError("no_model", error.message, hint) from error

    def is_at_hand(self) -> bool:
        """Load the model if it is on this machine, and say whether it is."""
        if self._model is None and time.monotonic() >= self._next_look:
            try:
                self.load(download=False)
            except MdmemError:
                self._next_look = time.monotonic() + LOOK_AGAIN_SECONDS
        return self._model is not None

    def reads(self, query: str) -> bool:
        """Tell whether the model has words for enough of the query."""
        return self.readable_share(query) >= LEAST_READABLE

    def scores(self, query: str, passages: Sequence[str]) -> list[float]:
        """Score each passage by itself, as a quantised model scales a whole batch at once."""
        from concurrent.futures import ThreadPoolExecutor

        def score(passage: str) -> float:
            return float(next(iter(self._model.rerank(query[:LONGEST_QUERY], [passage]))))

        # With the longest first, the cores finish together.
        texts = sorted(set(passages), key=len, reverse=True)
        with ThreadPoolExecutor(min(CORES, MOST_CORES)) as pool:
            found = dict(zip(texts, pool.map(score, texts), strict=True))
        return [found[passage] for passage in passages]


@cache
def reranker_for(name: str, cache_folder: Path) -> Reranker:
    return Reranker(name, cache_folder)


def reranks_close_calls(settings: Settings) -> bool:
    """Whoever has turned the embedding model off wants no other model either."""
    names_none = NO_MODEL in (settings.search_model, settings.search_reranker)
    return settings.search_rerank and settings.search_mode != "keyword" and not names_none


def fetch_reranker(settings: Settings, cache_folder: Path) -> None:
    """Have the model at hand for later searches. They do without it if this fails."""
    if reranks_close_calls(settings):
        with suppress(MdmemError, OSError):
            reranker_for(settings.search_reranker, cache_folder).fetch()
