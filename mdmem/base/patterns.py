"""Path patterns in settings, with the syntax of `.gitignore`."""

import unicodedata
from collections.abc import Callable
from functools import lru_cache

from mdmem.base.errors import MdmemError


def fold(text: str) -> str:
    """`text` without the differences of case and Unicode form that some file systems ignore."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text.casefold())


@lru_cache(maxsize=16)
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Whether a path matches. Case is ignored, so `diary/` guards `Diary/` on every system."""
    if not patterns:
        return lambda path: False
    import pathspec

    try:
        spec = pathspec.GitIgnoreSpec.from_lines(fold(p).removeprefix("./") for p in patterns)
    except ValueError as error:
        raise MdmemError("settings", str(error), "write it as in a .gitignore file") from None
    return lambda path: spec.match_file(fold(path))
