"""The cross-encoder, which reads the query and a passage together."""

import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from mdmem.errors import MdmemError
from mdmem.index.models import Model

RETRY_SECONDS = 600
# The pair must fit the model's window with room for the passage.
LONGEST_QUERY = 600
LEAST_READABLE = 0.5


class Reranker(Model):
    setting = "search.reranker"
    _next_download = 0.0

    def _kind(self) -> Any:
        from fastembed.rerank.cross_encoder import TextCrossEncoder

        return TextCrossEncoder

    def _register(self, name: str, model_file: str) -> None:
        from fastembed.common.model_description import ModelSource

        self._kind().add_custom_model(name, ModelSource(hf=name), model_file)

    def ready(self) -> None:
        """Load the model, fetching it if need be.

        After a failed download there is none for a while, so that searches do not keep waiting for
        a hub.
        """
        download = time.monotonic() >= self._next_download
        try:
            self.load(download=download)
        except MdmemError as error:
            if download:
                self._next_download = time.monotonic() + RETRY_SECONDS
                self._fault = error
            hint = f"try again when online, or set {self.setting} to a local folder"
            raise MdmemError("no_model", self._fault.message, hint) from error

    def reads(self, query: str) -> bool:
        """Tell whether the model has words for enough of the query."""
        return self.readable_share(query) >= LEAST_READABLE

    def scores(self, query: str, passages: Sequence[str]) -> list[float]:
        return list(map(float, self._model.rerank(query[:LONGEST_QUERY], passages, batch_size=4)))


@cache
def reranker_for(name: str, cache_folder: Path) -> Reranker:
    return Reranker(name, cache_folder)
