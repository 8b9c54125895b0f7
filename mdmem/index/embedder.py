"""The embedding model."""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mdmem.config.endpoints import leaves_machine, names_endpoint
from mdmem.config.settings import DEFAULT_MODEL
from mdmem.files.state import read_json
from mdmem.index.models import MODEL_FILES, Model

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_TASK = "Given a web search query, retrieve relevant passages that answer the query"
_RETRIEVE = "Represent this sentence for searching relevant passages: "
# What each family was trained to see before a query and before a passage. fastembed adds neither.
_PREFIXES = (
    (r"\be5\b", "query: ", "passage: "),
    (r"nomic-embed", "search_query: ", "search_document: "),
    (r"bge-\w+-zh", "为这个句子生成表示以用于检索相关文章：", ""),
    (r"bge-\w+-en|arctic-embed|mxbai-embed", _RETRIEVE, ""),
    (r"stella", f"Instruct: {_TASK}.\nQuery: ", ""),
    (r"embeddinggemma", "task: search result | query: ", "title: none | text: "),
    (r"qwen3-embed|papr-embed", f"Instruct: {_TASK}\nQuery:", ""),
)


class Embedder(Model):
    setting = "search.model"
    length: int | None = None
    """That of its vectors, once a model in this process has given one. A server's may change."""

    def _kind(self) -> Any:
        from fastembed import TextEmbedding

        if all(model["model"] != DEFAULT_MODEL for model in TextEmbedding.list_supported_models()):
            _add_model(DEFAULT_MODEL, MODEL_FILES[0], first_token=False, dimensions=384)
        return TextEmbedding

    def _register(self, name: str, model_file: str) -> None:
        assert self.folder
        pooling = read_json(self.folder / "1_Pooling" / "config.json")
        size = read_json(self.folder / "config.json").get("hidden_size", 384)
        _add_model(
            name,
            model_file,
            first_token=bool(pooling.get("pooling_mode_cls_token")),
            dimensions=size,
        )

    @property
    def is_remote(self) -> bool:
        return leaves_machine(self.name)

    def _family(self) -> str:
        return self.folder.name if self.folder else self.name

    @cached_property
    def prefixes(self) -> tuple[str, str]:
        name = self._family().lower()
        return next(((q, p) for family, q, p in _PREFIXES if re.search(family, name)), ("", ""))

    def passages(self, texts: Sequence[str], cores: int = 1) -> "NDArray[np.int8]":
        return _quantise(self._embed_passages([self.prefixes[1] + text for text in texts], cores))

    def query(self, text: str, prefix: str = "") -> "NDArray[np.int8]":
        vector = _quantise(self._embed_query((prefix or self.prefixes[0]) + text))
        if self._model:
            self.length = vector.size
        return vector

    def _embed_passages(self, texts: Sequence[str], cores: int) -> list[Any]:
        """Embed each text by itself.

        A quantised model scales a whole batch at once, so a vector would depend on its neighbours.
        On a CPU this is also the faster way, as nothing is padded.
        """
        from concurrent.futures import ThreadPoolExecutor

        def embed(text: str) -> Any:
            return next(iter(self._model.passage_embed([text])))

        with ThreadPoolExecutor(cores) as pool:
            return list(pool.map(embed, texts))

    def _embed_query(self, text: str) -> list[Any]:
        return list(self._model.query_embed(text))


def _add_model(name: str, model_file: str, *, first_token: bool, dimensions: int) -> None:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    pooling = PoolingType.CLS if first_token else PoolingType.MEAN
    TextEmbedding.add_custom_model(
        name, pooling, True, ModelSource(hf=name), dimensions, model_file
    )


def _quantise(vectors: list[Any]) -> "NDArray[np.int8]":
    """Scale each vector to fill the range of a byte, since only its direction matters."""
    import numpy as np

    matrix = np.asarray(vectors, dtype=np.float32)
    peak = np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-9)
    scaled: NDArray[np.int8] = np.rint(matrix * (127 / peak)).astype(np.int8)
    return scaled


@cache
def embedder_for(name: str, cache_folder: Path) -> Embedder:
    """Return the process's one embedder for this model, however many vaults are open."""
    if names_endpoint(name):
        from mdmem.index.endpoint import EndpointEmbedder

        return EndpointEmbedder(name, cache_folder)
    return Embedder(name, cache_folder)
