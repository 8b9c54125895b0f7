"""Files that are not notes. Like notes, they are linked by path or by name."""

import os
import posixpath

from mdmem.access.view import VaultView
from mdmem.config.sources import REPO_DOCS
from mdmem.files.patterns import fold
from mdmem.notes.names import is_note
from mdmem.search.graph import beside


class Attachments:
    def __init__(self, view: VaultView) -> None:
        self.view = view
        self.root = view.root
        self._by_name: dict[str, list[str]] | None = None

    def find(self, source: str, written: str) -> str | None:
        if is_note(written):
            return None
        paths = (beside(source, written), beside("", written))
        path = next((p for p in paths if p[:2] != ".." and os.path.exists(self.root / p)), None)
        if path is None and "." in written and self.view.source != REPO_DOCS:
            named = self._names().get(fold(posixpath.basename(written)), ())
            ending = "/" + fold(written)
            path = min((p for p in named if f"/{fold(p)}".endswith(ending)), key=len, default=None)
        return None if path is None or self.view.policy.hides_path(path) else path

    def named(self, name: str) -> list[str]:
        return self._names().get(fold(name), [])

    def canvases(self) -> list[str]:
        return [
            p for name, paths in self._names().items() if name.endswith(".canvas") for p in paths
        ]

    def _names(self) -> dict[str, list[str]]:
        if self._by_name is None:
            self._by_name = {}
            for folder, folders, names in os.walk(self.root):
                folders[:] = [name for name in folders if not name.startswith(".")]
                prefix = os.path.relpath(folder, self.root).replace(os.sep, "/")
                for name in sorted(names):
                    paths = self._by_name.setdefault(fold(name), [])
                    paths.append(posixpath.normpath(f"{prefix}/{name}"))
        return self._by_name
