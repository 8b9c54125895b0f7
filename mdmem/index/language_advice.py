"""Noticing that much of a vault is in a language that its model cannot read."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from mdmem.config.settings import Settings
from mdmem.index.languages import ENGLISH, detect_language, is_stop_word

MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SAMPLED_NOTES, SAMPLED_BYTES = 100, 3000
LEAST_SHARE, LEAST_NOTES, LEAST_WORDS = 0.25, 3, 8
LEAST_ACCENTED_SHARE = 0.15
_ENGLISH_MODELS = re.compile(
    r"all-minilm|all-mpnet|bge-\w+-en\b|nomic-embed-text(?!-v2)|mxbai-embed"
)
_NOT_PROSE = re.compile(r"(?s)\A---.*?\n---|```.*?(?:```|\Z)|https?://\S+")
# Two characters of a script without spaces are about one word.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{1,2}|[^\W\d_\u3040-\u9fff]+")


@lru_cache(maxsize=4 * SAMPLED_NOTES)
def _is_foreign(text: str) -> bool | None:
    """Say whether a note is in another language than English. None if it is too short to tell."""
    prose = _NOT_PROSE.sub(" ", text)
    words = _WORD.findall(prose.lower())
    if len(words) < LEAST_WORDS:
        return None
    accented = sum(not word.isascii() for word in words)
    english = sum(is_stop_word(word, ENGLISH) for word in words)
    is_accented = accented > max(LEAST_ACCENTED_SHARE * len(words), english)
    return is_accented or detect_language(prose.strip()) != ENGLISH


def language_advice(root: Path, paths: Sequence[str], settings: Settings) -> list[str]:
    """Return a warning with the command that switches the model, if a sample calls for it."""
    if settings.search_mode == "keyword" or not _ENGLISH_MODELS.search(
        settings.search_model.lower()
    ):
        return []
    verdicts = []
    for path in sorted(paths)[:: math.ceil(len(paths) / SAMPLED_NOTES) or 1]:
        with suppress(OSError), open(root / path, "rb") as stream:
            verdicts.append(_is_foreign(stream.read(SAMPLED_BYTES).decode("utf-8-sig", "ignore")))
    foreign, judged = verdicts.count(True), len(verdicts) - verdicts.count(None)
    if foreign < max(LEAST_NOTES, LEAST_SHARE * judged):
        return []
    return [
        f"about {round(foreign / judged, 1):.0%} of these notes are not in English, so they are"
        " found by their words alone. To find them by meaning, run"
        f" `mdmem config set search.model {MULTILINGUAL_MODEL}`"
    ]
