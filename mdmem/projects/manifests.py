"""What a checkout is built with, by its manifests."""

import os
import re
from contextlib import suppress

from mdmem.files.patterns import fold
from mdmem.projects.questions import question
from mdmem.projects.workspace import Workspace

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


def words_in(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]{2,}", fold(text)))


@question(placeholder=([], []))
def tools_in(workspace: Workspace, candidates: list[str]) -> tuple[list[str], list[str]]:
    """Return the checkout's languages, and those of `candidates` that its manifests mention."""
    languages: set[str] = set()
    words: set[str] = set()
    root = workspace.root
    for name, language in _MANIFESTS.items():
        if root and os.path.isfile(root / name):
            languages.update(language.split())
            with suppress(OSError), open(root / name, "rb") as stream:
                words |= words_in(stream.read(MANIFEST_BYTES).decode(errors="replace"))
    return sorted(languages), sorted(words.intersection(candidates))
