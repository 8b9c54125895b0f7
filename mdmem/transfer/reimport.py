"""Importing a source again, into a note that someone has edited since."""

import re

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
    unedited = next(filter(_is_as_imported, history.versions(view, note.path)), None)
    if unedited and unedited.get(TEXT_KEY) == note.get(TEXT_KEY):
        return unedited.body
    # That import was a merge, so no commit has its text. A chat that has grown still starts so.
    ends = [turn.start() for turn in re.finditer(r"\n\n## ", text)][-MOST_ENDS:]
    starts = (text[:end] for end in reversed(ends))
    found = next((start for start in starts if text_hash(start) == note.get(TEXT_KEY)), None)
    return found or (unedited.body if unedited else None)
