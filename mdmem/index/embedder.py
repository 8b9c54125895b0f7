"""The embedding model, through fastembed."""

import os
import threading
import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mdmem.base.errors import MdmemError
from mdmem.base.home import private_folder
from mdmem.base.locks import locked
from mdmem.base.settings import DEFAULT_MODEL

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

NO_MODEL = "none"
BATCH_SIZE = 16
_DEFAULT_DIMENSIONS = 384
_MODEL_FILES = (
    "onnx/model_quantized.onnx",
    "onnx/model.onnx",
    "model_quantized.onnx",
    "model.onnx",
)
_LOADING = threading.Lock()


def import_fastembed() -> Any:
    for name in (
        "ORT_DISABLE_TELEMETRY",
        "HF_HUB_DISABLE_TELEMETRY",
        "HF_HUB_DISABLE_PROGRESS_BARS",
    ):
        os.environ[name] = "1"
    warnings.filterwarnings("ignore", "Cannot enable progress bars")
    import fastembed
    from loguru import logger

    logger.disable("fastembed")
    return fastembed


def _register(name: str, model_file: str) -> None:
    fastembed = import_fastembed()
    from fastembed.common.model_description import ModelSource, PoolingType

    if all(model["model"] != name for model in fastembed.TextEmbedding.list_supported_models()):
        fastembed.TextEmbedding.add_custom_model(
            name, PoolingType.MEAN, True, ModelSource(hf=name), _DEFAULT_DIMENSIONS, model_file
        )


class Embedder:
    """Searches only load what is on disk. Indexing also downloads, and repairs a broken copy."""

    def __init__(self, name: str, cache_folder: Path) -> None:
        self.name, self.cache_folder = name, cache_folder
        self._model: Any = None

    @property
    def loaded(self) -> bool:
        return self._model is not None

    def load(self, *, download: bool) -> None:
        if self.loaded:
            return
        if self.name == NO_MODEL:
            raise MdmemError("no_model", "search.model is none")
        try:
            self._open()
        except MdmemError:
            if not download or Path(self.name).expanduser().is_absolute():
                raise
            with locked(private_folder(self.cache_folder) / "download.lock"):
                try:
                    self._open()
                except MdmemError:
                    self._download()
                    self._open()

    def _open(self) -> None:
        with _LOADING:
            if self.loaded:
                return
            name, options = self.name, {}
            folder = Path(name).expanduser()
            if folder.is_absolute():
                file = next((f for f in _MODEL_FILES if (folder / f).is_file()), None)
                if file is None:
                    hint = "set search.model to a folder with an ONNX model and its tokenizer"
                    raise MdmemError("no_model", f"there is no model in {folder}", hint)
                name, options = f"local/{file}", {"specific_model_path": str(folder)}
                _register(name, file)
            elif not any(self.cache_folder.glob("*/")):
                raise self._absent()
            else:
                self._description()
            try:
                self._model = import_fastembed().TextEmbedding(
                    name, str(self.cache_folder), local_files_only=True, **options
                )
            except Exception as error:  # ONNX Runtime and the tokenizer share no narrower base.
                raise self._absent() from error

    def _absent(self) -> MdmemError:
        message = f"the model {self.name} is not downloaded, or is damaged"
        return MdmemError("no_model", message, "`mdmem index` fetches it")

    def _description(self) -> Any:
        _register(DEFAULT_MODEL, _MODEL_FILES[0])
        for model in import_fastembed().TextEmbedding._list_supported_models():
            if model.model.lower() == self.name.lower():
                return model
        hint = "set search.model to one that it lists, to a folder's full path, or to none"
        raise MdmemError("no_model", f"fastembed has no model {self.name}", hint)

    def _download(self) -> None:
        with _LOADING:
            description = self._description()
        # Called directly because fastembed's own retries sleep for 12 s when there is no network.
        try:
            import_fastembed().TextEmbedding.download_files_from_huggingface(
                description.sources.hf,
                str(self.cache_folder),
                [description.model_file, *description.additional_files],
                force_download=True,
            )
        except Exception as error:  # The hub client raises its HTTP library's errors as they are.
            cause = str(error).partition("\n")[0][:200] or type(error).__name__
            hint = "run `mdmem index` when online, or set search.model to a local folder or none"
            message = f"the model {self.name} could not be downloaded ({cause})"
            raise MdmemError("no_model", message, hint) from error

    def passages(self, texts: Sequence[str]) -> "NDArray[np.int8]":
        return _quantise(list(self._model.passage_embed(texts, batch_size=BATCH_SIZE)))

    def query(self, text: str) -> "NDArray[np.int8]":
        return _quantise(list(self._model.query_embed(text)))


def _quantise(vectors: list[Any]) -> "NDArray[np.int8]":
    """Only direction matters, so each vector is scaled to fill the range of a byte."""
    import numpy as np

    matrix = np.asarray(vectors, dtype=np.float32)
    peak = np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-9)
    scaled: NDArray[np.int8] = np.rint(matrix * (127 / peak)).astype(np.int8)
    return scaled


@cache
def embedder_for(name: str, cache_folder: Path) -> Embedder:
    """One for each model in a process, however many vaults are open."""
    return Embedder(name, cache_folder)
