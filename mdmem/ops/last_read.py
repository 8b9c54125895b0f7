"""The version of a note that a caller has in mind, which a new body from it is merged against.

It is the version that the caller read, with its own edits since. Local state keeps it for a day.
"""

import json
import time
from contextlib import suppress
from pathlib import Path

from mdmem.access.view import VaultView
from mdmem.files.state import short_hash, write_state
from mdmem.notes.document import Document, parse_note

KEEP_SECONDS = 86400


def _file(view: VaultView, note: Document) -> Path:
    key = json.dumps([view.agent, view.caller.session, note.id or note.path])
    return view.location.last_reads / short_hash(key.encode(), 20)


def _is_old(file: Path) -> bool:
    return time.time() - file.stat().st_mtime > KEEP_SECONDS


def last_read(view: VaultView, note: Document) -> Document | None:
    file = _file(view, note)
    try:
        return None if _is_old(file) else parse_note(note.path, file.read_bytes())
    except FileNotFoundError:
        return None


def remember_read(view: VaultView, note: Document) -> None:
    folder = view.location.last_reads
    with suppress(OSError):  # A full disk must not stop a read.
        write_state(_file(view, note), note.raw, durable=False)
        tidied = folder / "tidied"
        if not tidied.exists() or _is_old(tidied):
            for file in filter(_is_old, list(folder.iterdir())):
                file.unlink()
            tidied.touch()
