"""A note in few words, for an agent: a short ref, its title, and the start of what it says."""

import re

from mdmem.access.snapshot import Snapshot
from mdmem.config.sources import REPO, REPO_DOCS
from mdmem.notes.document import Document
from mdmem.recall.page import excerpt
from mdmem.recall.session_text import outcome
from mdmem.results.listing import Entry, origin_of

LONGEST_SHORT_REF = 12
LINE_BYTES = 400
# A decision record opens with its date, its status and its background.
_DECISION = re.compile(r"(?ims)^#{2,3} +decision(?: outcome)?:? *$(.+?)(?=^#{1,2} |\Z)")


def short_ref(notes: Snapshot, entry: Entry) -> str:
    """Return the note's id if that is short and names it alone, or else its path."""
    name = entry.id or ""
    is_short = entry.source != REPO and name.isalnum() and len(name) <= LONGEST_SHORT_REF
    return name if is_short and len(notes.having("id", name)) == 1 else entry.path


def note_line(notes: Snapshot, key: int, entry: Entry, *facts: str | None) -> str:
    """Return the line that names a note. It warns if the note's code has been rewritten."""
    stale = notes.stale(key)
    warning = f" May be out of date: {'; '.join(map(str, stale[:2]))}." if stale else ""
    about = ", ".join(filter(None, (*facts, origin_of(entry))))
    line = f"- `{short_ref(notes, entry)}` {entry.title} ({about}){warning}"
    return excerpt(" ".join(line.split()), LINE_BYTES + len(entry.path))


def text_of(note: Document) -> str:
    """Return what a note says, without a heading that repeats its title, or a session's outcome."""
    body = note.body.replace("\r\n", "\n").strip()
    if note.has_type("session"):
        return outcome(body)
    if note.prefix == REPO_DOCS.prefix and (decision := _DECISION.search(body)):
        return decision[1].strip()
    first, _, rest = body.partition("\n")
    return rest.strip() if first.lstrip("# ") == note.title else body


def gist(note: Document, most_bytes: int) -> str:
    return excerpt(" ".join(text_of(note)[: 4 * most_bytes].split()), most_bytes)
