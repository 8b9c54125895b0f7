"""Keeping a session's whole transcript beside its note, when `capture.transcripts` asks for it."""

import os

from mdmem.access.change import Change
from mdmem.access.view import VaultView
from mdmem.capture.digest import turns_of
from mdmem.capture.session_notes import session_note, session_path
from mdmem.capture.spool import Source
from mdmem.capture.transcripts import from_records, read_lines
from mdmem.errors import MdmemError
from mdmem.notes.document import Document, encoded
from mdmem.notes.metadata import TRANSCRIPT_OF
from mdmem.notes.splice import set_body
from mdmem.ops.relations import link_to


def archived(view: VaultView, folder: str, source: Source, session: Document) -> list[Change]:
    """Return the change that keeps the transcript; none if it is missing, unknown or too large."""
    if not source.transcript or not view.settings.capture_transcripts:
        return []
    try:
        with open(
            os.path.expanduser(source.transcript), encoding="utf-8", errors="replace"
        ) as stream:
            transcript = from_records(read_lines(stream))
        turns = turns_of(transcript.cleaned(view.settings)) if transcript else []
        if not turns:
            return []
        keys = {"type": "conversation", "files": None, TRANSCRIPT_OF: link_to(session.path)}
        note = session_note(view, folder, source.session, turns, keys, whole=True)
        if path := session_path(view, source.session, "conversation"):
            before = view.load(path)
            return [Change(before, view.parse(path, encoded(set_body(before, note.body))))]
    except (OSError, MdmemError):
        return []
    return [Change(None, note)]
