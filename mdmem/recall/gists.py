"""A note in few words, for an agent: a short ref, its title, and the start of what it says."""

from mdmem.access.snapshot import Snapshot
from mdmem.notes.document import Document
from mdmem.projects.staleness import stale_files
from mdmem.recall.page import excerpt
from mdmem.recall.session_text import outcome
from mdmem.results.listing import Entry

LONGEST_SHORT_REF = 12
LINE_BYTES = 400


def short_ref(notes: Snapshot, entry: Entry) -> str:
    """Return the note's id if that is short and names it alone, or else its path."""
    name = entry.id or ""
    is_short = name.isalnum() and len(name) <= LONGEST_SHORT_REF
    return name if is_short and len(notes.having("id", name)) == 1 else entry.path


def note_line(notes: Snapshot, key: int, entry: Entry, *facts: str | None) -> str:
    """Return the line that names a note. It warns if the note's code has been rewritten."""
    stale = stale_files(notes.scope, entry.path, notes.metadata_of(key))
    warning = f" May be out of date: {'; '.join(map(str, stale[:2]))}." if stale else ""
    about = ", ".join(filter(None, facts))
    line = f"- `{short_ref(notes, entry)}` {entry.title} ({about}){warning}"
    return excerpt(" ".join(line.split()), LINE_BYTES + len(entry.path))


def text_of(note: Document) -> str:
    """Return what a note says, without a heading that repeats its title, or a session's outcome."""
    body = note.body.replace("\r\n", "\n").strip()
    if note.has_type("session"):
        return outcome(body)
    first, _, rest = body.partition("\n")
    return rest.strip() if first.lstrip("# ") == note.title else body


def gist(note: Document, most_bytes: int) -> str:
    return excerpt(" ".join(text_of(note)[: 4 * most_bytes].split()), most_bytes)
