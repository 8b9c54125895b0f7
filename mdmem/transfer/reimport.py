"""Importing a source again, into a note that someone has edited since."""

import re
from itertools import pairwise

from mdmem.access import history
from mdmem.access.view import VaultView
from mdmem.merge.files import merge_bodies
from mdmem.notes.document import Document
from mdmem.transfer.composing import TEXT_KEY, text_hash

# The version before is looked for among so many of a chat's last turns.
MOST_ENDS = 200


def with_edits(view: VaultView, note: Document, text: str) -> tuple[str, list[str]]:
    """Return the source's new `text` with the note's own edits merged in, and any warnings."""
    if _is_as_imported(note):
        return text, []
    merged, clashed = merge_bodies(_last_imported(view, note, text), note.body, text)
    clash = f"{note.path} and its source have changed the same lines, so both versions are kept"
    return merged, [clash] if clashed else []


def _is_as_imported(note: Document) -> bool:
    return bool(note.get(TEXT_KEY) == text_hash(note.body))


def _last_imported(view: VaultView, note: Document, text: str) -> str | None:
    """Return the text as the last import brought it, or else the latest such that is known."""
    versions = []
    for version in history.versions(view, note.path):
        versions.append(version)
        if _is_as_imported(version):
            break
    imported = versions[-1].body if versions and _is_as_imported(versions[-1]) else None
    # No commit has the text of an import that was merged, but what that changed was the source's.
    for before, after in pairwise(reversed(versions)):
        if imported is not None and before.get(TEXT_KEY) != after.get(TEXT_KEY):
            imported, _ = merge_bodies(before.body, imported, after.body)
    if imported is not None and text_hash(imported) == note.get(TEXT_KEY):
        return imported
    # A chat that has grown still starts as it did.
    ends = [turn.start() for turn in re.finditer(r"\n\n## ", text)][-MOST_ENDS:]
    starts = (text[:end] for end in reversed(ends))
    return next((start for start in starts if text_hash(start) == note.get(TEXT_KEY)), imported)
