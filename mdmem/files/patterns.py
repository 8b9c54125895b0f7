"""Path patterns in settings, with the syntax of `.gitignore`."""

import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache


def fold(text: str) -> str:
    """Remove the differences of case and Unicode form that some file systems ignore."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text.casefold())


@lru_cache(maxsize=256)
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Return a function that tells whether a path matches any of the patterns.

    Case is ignored, so `diary/` covers `Diary/` on every system.
    """
    if not patterns:
        return lambda path: False
    import pathspec

    lines = []
    for pattern in patterns:
        line = fold(pattern).removeprefix("./")
        # One that git would reject, such as `diary\`, is a Windows path; it must not stop a sync.
        for spelling in (line, line.replace("\\", "/")):
            with suppress(ValueError):
                pathspec.GitIgnoreSpec.from_lines([spelling], backend="simple")
                lines.append(spelling)
                break
    spec = pathspec.GitIgnoreSpec.from_lines(lines)
    return lru_cache(maxsize=100_000)(lambda path: spec.match_file(fold(path)))
