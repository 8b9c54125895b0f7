"""Keeping a session's whole transcript beside its note, when `capture.transcripts` asks for it."""

import os

from mdmem.base.errors import MdmemError
from mdmem.capture.digest import turns_of
from mdmem.capture.session_notes import session_note, session_path
from mdmem.capture.spool import Source
from mdmem.capture.transcripts import from_records, read_lines
from mdmem.memory.context import Context
from mdmem.memory.ties import link_to
from mdmem.notes.document import Document, encoded
from mdmem.notes.splice import set_body
from mdmem.sync.operation import Write


def archived(context: Context, folder: str, source: Source, session: Document) -> list[Write]:
    """A transcript that is missing, unknown or too large does not stop the session's note."""
    if not source.transcript or not context.settings.capture_transcripts:
        return []
    try:
        with open(
            os.path.expanduser(source.transcript), encoding="utf-8", errors="replace"
        ) as stream:
            transcript = from_records(read_lines(stream))
        if not (turns := turns_of(transcript.cleaned(context.settings)) if transcript else []):
            return []
        keys = {"type": "conversation", "files": None, "transcript_of": link_to(session.path)}
        note = session_note(context, folder, source.session, turns, keys, whole=True)
        if path := session_path(context, source.session, "conversation"):
            before = context.load(path)
            return [Write(path, before.raw, encoded(set_body(before, note.body)))]
    except (OSError, MdmemError):
        return []
    return [Write(note.path, None, note.raw)]
