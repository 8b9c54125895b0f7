"""The version of a note that a caller has in mind, which a new body from it is merged against.

It is the version that the caller read, with its own edits since. Local state keeps it for a day.
"""

import json
import time
from contextlib import suppress
from pathlib import Path

from mdmem.access.view import VaultView
from mdmem.files.state import read_json, short_hash, write_json, write_state
from mdmem.notes.document import Document, parse_note

KEEP_SECONDS = 86400


def _file(view: VaultView, note: Document) -> Path:
    key = json.dumps([view.agent, view.caller.session, note.id or view.source.prefix + note.path])
    return view.location.last_reads / short_hash(key.encode(), 20)


def _is_old(file: Path) -> bool:
    return time.time() - file.stat().st_mtime > KEEP_SECONDS


def last_read(view: VaultView, note: Document) -> Document | None:
    file = _file(view, note)
    try:
        return None if _is_old(file) else parse_note(note.path, file.read_bytes())
    except FileNotFoundError:
        return None


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.splitlines()} - {""}


def _unread_file(view: VaultView, note: Document) -> Path:
    return _file(view, note).with_suffix(".unread")


def _unread_lines(view: VaultView, note: Document) -> set[str]:
    if not last_read(view, note):
        return _lines(note.body)
    return set(read_json(_unread_file(view, note)).get("lines", ()))


def count_unread_and_dropped(view: VaultView, note: Document, body: str) -> int:
    """Count the lines that `body` would drop though the caller was never shown them."""
    return len((_unread_lines(view, note) & _lines(note.body)) - _lines(body))


def remember_part(view: VaultView, note: Document, shown: str) -> None:
    """Who reads a part has seen neither the rest, nor what others have added to it."""
    unread = _unread_lines(view, note) - _lines(shown)
    remember_read(view, last_read(view, note) or note)
    with suppress(OSError):
        write_json(_unread_file(view, note), {"lines": sorted(unread)}, durable=False)


def remember_whole(view: VaultView, note: Document) -> None:
    remember_read(view, note)
    with suppress(OSError):
        _unread_file(view, note).unlink()


def follow_move(view: VaultView, note: Document, moved: Document) -> None:
    """Keep what was read of a note that has no id, and so is known by its path."""
    for file_of in (_file, _unread_file):
        with suppress(OSError):
            file_of(view, note).replace(file_of(view, moved))


def remember_read(view: VaultView, note: Document) -> None:
    folder = view.location.last_reads
    with suppress(OSError):  # A full disk must not stop a read.
        write_state(_file(view, note), note.raw, durable=False)
        tidied = folder / "tidied"
        if not tidied.exists() or _is_old(tidied):
            for file in filter(_is_old, list(folder.iterdir())):
                file.unlink()
            tidied.touch()
