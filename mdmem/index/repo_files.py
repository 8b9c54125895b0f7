"""Which files of a repository are its docs."""

import os
import posixpath
import re
from functools import cache
from pathlib import Path

from mdmem.config.settings import VAULT_CONFIG
from mdmem.files.patterns import matcher
from mdmem.git.repository import Repository
from mdmem.notes.names import NOTE_SUFFIXES, displayable, is_visible

PATHSPECS = tuple(f":(icase)*{suffix}" for suffix in NOTE_SUFFIXES)
_OFF, _ON = {"off", "false", "none"}, {"on", "true", "all"}
_NOT_ITS_OWN = tuple(
    f":(exclude,attr:linguist-{kind}{value})"
    for kind in ("vendored", "generated")
    for value in ("", "=true")
)
_VENDORED = re.compile(
    r"(?i)(^|/)(node_modules|bower_components|vendor(ed)?|_vendor|(third|3rd)[-_]?party"
    r"|site-packages|Pods|_build|_site|_?generated|__generated__|testdata|fixtures|__snapshots__)/"
    r"|^(dist|target|deps|external)/|[._](generated|gen)\.md$"
)
# Clients load these by themselves, as instructions.
_INSTRUCTIONS = re.compile(
    r"(^|/)((AGENTS?|CLAUDE|GEMINI|QWEN|WARP)(\.(local|override))?|SKILL)\.md$"
    r"|\.(instructions|prompt|chatmode|agent)\.md$|copilot-instructions\.md$"
)


def is_off(patterns: tuple[str, ...]) -> bool:
    return bool(patterns) and patterns[-1].lower() in _OFF


def tracked_markdown(repository: Repository) -> list[str]:
    """Return the markdown in git's index, less what is vendored, generated or an instruction."""
    listed = repository.ask("ls-files", "-z", "--", *PATHSPECS, *_NOT_ITS_OWN, globs=True)
    return [
        path
        for path in dict.fromkeys(os.fsdecode(listed).split("\0")[:-1])
        if is_visible(path)
        and displayable(path) == path
        and not _VENDORED.search(path)
        and not _INSTRUCTIONS.search(path)
    ]


def docs_among(
    paths: list[str], root: Path, patterns: tuple[str, ...], vault: Path
) -> frozenset[str]:
    """Return those that `sources.repo` wants. A vault's notes are under that vault's rules."""
    narrowing = [each for each in patterns if each.lower() not in _OFF | _ON]
    tests = [(matcher((each.removeprefix("!"),)), each[0] != "!") for each in reversed(narrowing)]
    by_default = not narrowing or narrowing[0].startswith("!")

    def wanted(path: str) -> bool:
        """The last pattern that matches decides, so that `!docs/` works by itself."""
        return next((verdict for matches, verdict in tests if matches(path)), by_default)

    @cache
    def is_kept_out(folder: str) -> bool:
        here = root / folder
        if here == vault or os.path.islink(here) or os.path.exists(here / VAULT_CONFIG):
            return True
        return is_kept_out(posixpath.dirname(folder)) if folder else vault in root.parents

    return frozenset(p for p in paths if wanted(p) and not is_kept_out(posixpath.dirname(p)))
