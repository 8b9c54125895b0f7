"""The keys that tie a note to code, to the notes that it replaces, and to an end date."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mdmem.base.errors import invalid
from mdmem.memory.context import Context
from mdmem.memory.refs import resolve
from mdmem.memory.retention import deadline
from mdmem.memory.staleness import record_files
from mdmem.notes.document import Document, scalars
from mdmem.notes.names import without_suffix


@dataclass(frozen=True)
class Ties:
    files: Sequence[str] = ()
    supersedes: Sequence[str] = ()
    ttl: str | None = None
    confirm: bool = False
    """Record the files that the note already has, as they are now."""

    def keys(self, context: Context, note: Document | None) -> tuple[dict[str, Any], list[str]]:
        """What to set in a new note, or in `note`, and any warnings."""
        keys: dict[str, Any] = {}
        told: list[str] = []
        if self.files or self.confirm:
            keys, told = record_files(context.scope, self.files, note)
        if self.supersedes:
            paths = [resolve(context, ref) for ref in self.supersedes]
            if note and note.path in paths:
                raise invalid(f"{note.path} cannot supersede itself", "name the older note")
            if not (note and note.has_type("directive")):
                rules = (p for p in paths if context.load(p).has_type("directive"))
                told += [f"{path} gives way only to another directive" for path in rules]
            held = scalars(note.get("supersedes")) if note else []
            keys["supersedes"] = list(dict.fromkeys([*held, *map(link_to, paths)]))
        if self.ttl is not None:
            keys["forget_after"] = deadline(self.ttl)
        return keys, told


def link_to(path: str) -> str:
    """By its whole path, since a successor often has the same name."""
    if re.search(r"[\[\]|#]", path):
        raise invalid(f"a link cannot hold the name {path}", "rename that note first")
    return f"[[{without_suffix(path)}]]"
