"""Changes to protected notes that wait for approval, each a file under `.mdmem/proposals/`.

A file holds the text that the agent saw and the text that it wants, so the change can be merged
into whatever the note says by then. No two machines write the same file.
"""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from mdmem.files.state import read_if_there, read_json, short_hash
from mdmem.notes.copies import PROPOSALS, original_of
from mdmem.notes.document import Document, encoded, parse_note


class PendingChange(NamedTuple):
    time: str
    file: str
    agent: str
    base: str
    text: str

    @property
    def note(self) -> Document:
        """The note as the agent saw it."""
        return parse_note(original_of(self.file), encoded(self.base))


def proposal_file(before: Document, after: Document, agent: str) -> tuple[str, bytes]:
    """Return the path and the content of the file that holds a change."""
    now = datetime.now(UTC)
    name = f"{now:%Y%m%d%H%M%S%f}-{short_hash(after.raw, 6)}"
    content = {"agent": agent, "time": now.isoformat(), "base": before.text, "text": after.text}
    data = json.dumps(content, ensure_ascii=False, indent=1).encode()
    return f"{PROPOSALS}/{before.path}/{name}.json", data + b"\n"


def all_pending(root: Path) -> list[PendingChange]:
    """Return every change that waits, oldest first."""
    found = []
    for file in (root / PROPOSALS).rglob("*.json"):
        match read_json(file):
            case {"time": str(time), "agent": str(agent), "base": str(base), "text": str(text)}:
                name = file.relative_to(root).as_posix()
                found.append(PendingChange(time, name, agent, base, text))
    return sorted(found)


def pending_changes(root: Path, note: Document) -> list[PendingChange]:
    """Return the changes that wait for a note. They follow its id if an editor has renamed it."""

    def is_for_note(change: PendingChange) -> bool:
        made_on = change.note
        if made_on.path == note.path:
            return not made_on.id or made_on.id == note.id
        if not note.id or made_on.id != note.id:
            return False
        return parse_note(made_on.path, read_if_there(root / made_on.path) or b"").id != note.id

    return list(filter(is_for_note, all_pending(root)))


def with_changes(note: Document, changes: list[PendingChange]) -> Document:
    """Return the note as the changes would leave it. Where two clash, the later one wins."""
    from mdmem.merge.files import merge_file

    data = note.raw
    for change in changes:
        wanted = encoded(change.text)
        merged = merge_file(note.path, encoded(change.base), data, wanted, 1)
        data = merged.data if merged else wanted
    return parse_note(note.path, data)
