"""The keys that link a note to code, to the notes that it replaces, and to an end date."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mdmem.access.combined_view import with_sources
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError, invalid
from mdmem.notes.document import Document, scalars
from mdmem.notes.names import without_suffix
from mdmem.ops.retention import deadline
from mdmem.projects.tying import record_files


@dataclass(frozen=True)
class Relations:
    files: Sequence[str] = ()
    supersedes: Sequence[str] = ()
    ttl: str | None = None
    confirm: bool = False
    """Record the files that the note already has, as they are now."""

    def prepare(self, view: VaultView) -> None:
        """Index the other sources if a ref may need that, while no write lock is held."""
        try:
            for ref in self.supersedes:
                view.find(ref)
        except MdmemError:
            with_sources(view)

    def keys(
        self, view: VaultView, note: Document | None, text: str, *, is_directive: bool
    ) -> tuple[dict[str, Any], list[str]]:
        """Return the keys to set in a new note, or in `note`, and any warnings.

        `text` is what the note is to say, which may name symbols.
        """
        keys: dict[str, Any] = {}
        warnings: list[str] = []
        if self.files or self.confirm:
            keys, warnings = record_files(view.scope, self.files, note, text)
        if self.supersedes:
            sources = with_sources(view, wait=False)
            paths = [sources.find(ref) for ref in self.supersedes]
            if note and note.path in paths:
                raise invalid(f"{note.path} cannot supersede itself", "name the older note")
            if not is_directive:
                rules = (p for p in paths if sources.is_rule(sources.load(p)))
                warnings += [f"{path} gives way only to another directive" for path in rules]
            existing = scalars(note.get("supersedes")) if note else []
            keys["supersedes"] = list(dict.fromkeys([*existing, *map(link_to, paths)]))
        if self.ttl is not None:
            keys["forget_after"] = deadline(self.ttl)
        return keys, warnings


def link_to(path: str) -> str:
    """Return a link by the whole path, since a successor often has the same name."""
    if re.search(r"[\[\]|#]", path):
        raise invalid(f"a link cannot hold the name {path}", "rename that note first")
    return f"[[{without_suffix(path)}]]"
