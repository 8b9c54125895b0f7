"""Loading and fetching the models that fastembed runs."""

import os
import threading
import unicodedata
import warnings
from abc import ABC, abstractmethod
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any

from mdmem.errors import MdmemError
from mdmem.files.locks import locked
from mdmem.index.analysis import WORD, composed

NO_MODEL = "none"
MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_QUIET = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_PROGRESS_BARS")
_LOADING = threading.Lock()
# An English vocabulary spells out other scripts with a few hundred letters; a model that was
# trained on one has thousands of its words.
LEAST_TOKENS_OF_A_SCRIPT = 1000
LEAST_LETTERS_PER_TOKEN = 3
# ONNX Runtime keeps the memory of its largest batch: 45 MB at this size, 145 at fastembed's own.
# Small batches also pad less, so on a CPU they are the faster.
BATCH_TOKENS = 512


def _prepare_fastembed() -> None:
    os.environ.update(dict.fromkeys(_QUIET, "1"))
    warnings.filterwarnings("ignore", "Cannot enable progress bars")
    from loguru import logger

    logger.disable("fastembed")


def _script(letter: str) -> str:
    return unicodedata.name(letter, "?").split()[0].replace("KATAKANA", "HIRAGANA")


class Model(ABC):
    """A model that fastembed lists, or one in a local folder."""

    setting: str

    def __init__(self, name: str, cache_folder: Path) -> None:
        self.name, self.cache_folder = name, cache_folder
        path = Path(name).expanduser()
        self.folder = path if path.is_absolute() else None
        self._model: Any = None

    @abstractmethod
    def _kind(self) -> Any:
        """Return fastembed's class for this kind of model."""

    @abstractmethod
    def _register(self, name: str, model_file: str) -> None:
        """Describe the model in `self.folder` to fastembed."""

    def load(self, *, download: bool) -> None:
        """Load the model. With `download`, fetch it if the copy is missing or broken."""
        if self._model is not None:
            return
        if self.name == NO_MODEL:
            raise MdmemError("no_model", f"{self.setting} is none")
        try:
            self._open()
        except MdmemError:
            if not download or self.folder:
                raise
            with locked(self.cache_folder / "download.lock"):
                try:
                    self._open()
                except MdmemError:
                    self._download()
                    self._open()

    def _open(self) -> None:
        message = f"the model {self.name} is not fully downloaded yet"
        absent = MdmemError("no_model", message, "`mdmem index` fetches it")
        # With nothing cached, the answer comes without the second that importing fastembed takes.
        if not self.folder and not any(self.cache_folder.glob("models--*")):
            raise absent
        with _LOADING:
            if self._model is not None:
                return
            _prepare_fastembed()
            # Texts run side by side instead. A query would queue for the threads of a shared pool.
            options: dict[str, Any] = {"max_batch_tokens": BATCH_TOKENS, "threads": 1}
            if self.folder:
                hint = f"set {self.setting} to a folder with an ONNX model and its tokenizer"
                absent = MdmemError("no_model", f"there is no usable model in {self.folder}", hint)
                file = next((f for f in MODEL_FILES if (self.folder / f).is_file()), None)
                if file is None:
                    raise absent
                name = f"local:{self.folder}:{file}"
                options["specific_model_path"] = self.folder
                if not self._listed(name):
                    self._register(name, file)
            else:
                name = self._description().model
            try:
                self._model = self._kind()(
                    name, str(self.cache_folder), local_files_only=True, **options
                )
            except Exception as error:  # ONNX Runtime and the tokenizer share no narrower base.
                raise absent from error

    def _listed(self, name: str) -> Any:
        models = self._kind()._list_supported_models()  # noqa: SLF001
        return next((model for model in models if model.model.lower() == name.lower()), None)

    def _description(self) -> Any:
        if description := self._listed(self.name):
            return description
        hint = f"set {self.setting} to one that it lists, to a folder's full path, or to none"
        raise MdmemError("no_model", f"fastembed has no model {self.name}", hint)

    def _download(self) -> None:
        with _LOADING:
            _prepare_fastembed()
            description = self._description()
        # Called directly because fastembed's own retries sleep for 12 s when there is no network.
        try:
            self._kind().download_files_from_huggingface(
                description.sources.hf,
                str(self.cache_folder),
                [description.model_file, *description.additional_files],
                force_download=True,
            )
        except Exception as error:  # The hub client raises its HTTP library's errors as they are.
            cause = (
                str(error).partition("\n")[0][:200].removesuffix(": None.") or type(error).__name__
            )
            hint = f"run `mdmem index` when online, or set {self.setting} to a local folder or none"
            message = f"the model {self.name} could not be downloaded ({cause})"
            raise MdmemError("no_model", message, hint) from error

    @cached_property
    def _scripts(self) -> set[str]:
        tokenizer = self._model.model.tokenizer
        tokens = tokenizer.decode_batch([[number] for number in range(tokenizer.get_vocab_size())])
        counts = Counter(_script(token[-1]) for token in tokens if token[-1:].isalpha())
        return {script for script, count in counts.items() if count >= LEAST_TOKENS_OF_A_SCRIPT}

    def readable_share(self, text: str) -> float:
        """Return the share of `text` that the model's own tokenizer has words for."""
        tokenizer = self._model.model.tokenizer
        read = total = 0
        words = WORD.findall(composed(text).lower())
        for word in words:
            if word.isascii() and not word.isalpha():
                continue
            total += len(word)
            if max(word) > "\u024f" and not "\u1e00" <= max(word) <= "\u1eff":
                read += sum(_script(c) in self._scripts for c in word if not c.isascii())
                continue
            ids = tokenizer.encode(word, add_special_tokens=False).ids
            whole = len(ids) == 1 or len(word) >= LEAST_LETTERS_PER_TOKEN * len(ids)
            if whole and (word.isascii() or tokenizer.decode(ids).strip() == word):
                read += len(word)
        return read / total if total else 1.0
