"""Which global notes have something to do with the project that an agent is briefed on."""

import os
import re
from collections.abc import Set
from contextlib import suppress
from pathlib import Path

from mdmem.access.snapshot import Snapshot
from mdmem.files.patterns import fold
from mdmem.notes.metadata import DEFAULT_IMPORTANCE

MANIFEST_BYTES = 20_000
# The files that show what a project is built with, and the words for that.
_MANIFESTS = {
    "pyproject.toml": "python",
    "requirements.txt": "python",
    "setup.py": "python",
    "package.json": "javascript node",
    "tsconfig.json": "typescript",
    "Cargo.toml": "rust cargo",
    "go.mod": "golang",
    "Gemfile": "ruby",
    "pom.xml": "java maven",
    "build.gradle": "java gradle",
    "build.gradle.kts": "kotlin gradle",
    "composer.json": "php",
    "mix.exs": "elixir",
    "Package.swift": "swift",
    "CMakeLists.txt": "cmake",
    "Dockerfile": "docker",
    "compose.yaml": "docker",
    "docker-compose.yml": "docker",
}


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]{2,}", fold(text)))


def _tools_in(root: Path | None) -> tuple[set[str], set[str]]:
    """Return the checkout's languages, and every word of its manifests."""
    languages: set[str] = set()
    words: set[str] = set()
    for name, language in _MANIFESTS.items():
        if root and os.path.isfile(root / name):
            languages.update(language.split())
            with suppress(OSError), open(root / name, "rb") as stream:
                words |= _words(stream.read(MANIFEST_BYTES).decode(errors="replace"))
    return languages, words


def unrelated(notes: Snapshot, keys: Set[int], name: str) -> set[int]:
    """Return those of `keys` that share no subject with the project called `name`.

    What the user has marked as always wanted is never among them.
    """
    scope, entries = notes.scope, notes.entries()
    own = notes.of_this_project()
    languages, mentioned = _tools_in(scope.workspace.root)
    subjects = _words(name) | languages | {fold(tag) for key in own for tag in entries[key].tags}
    written = own - notes.of_type("session")
    mentioned |= subjects | _words(" ".join(entries[key].title for key in written))
    wanted = notes.of_type("directive", "handoff")

    def is_related(key: int) -> bool:
        entry, metadata = entries[key], notes.metadata_of(key)
        if key in wanted or metadata.pinned or metadata.importance > DEFAULT_IMPORTANCE:
            return True
        if metadata.repo and scope.workspace.is_one_of((metadata.repo,)):
            return True
        return bool(_words(entry.title) & subjects or set(map(fold, entry.tags)) & mentioned)

    return {key for key in keys - own if not is_related(key)}
