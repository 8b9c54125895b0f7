"""Changes to protected notes that wait for approval, each a file under `.mdmem/proposals/`.

A file holds the text that the agent saw and the text that it wants, so the change can be merged
into whatever the note says by then. No two machines write the same file.
"""

import json
from datetime import UTC, datetime
from typing import NamedTuple

from mdmem.config.location import VaultLocation
from mdmem.config.teams import folder_for
from mdmem.files.state import read_if_there, read_json, short_hash
from mdmem.notes.copies import PROPOSALS, original_of
from mdmem.notes.document import Document, encoded, parse_note


class PendingChange(NamedTuple):
    time: str
    file: str
    path: str
    agent: str
    base: str
    text: str

    @property
    def note(self) -> Document:
        """The note as the agent saw it."""
        return parse_note(self.path, encoded(self.base))


class Proposals:
    """Those for one vault's notes. A team's are kept in the user's own vault, like all others."""

    def __init__(self, location: VaultLocation) -> None:
        self._notes = location.root
        self.root = location.personal.root
        is_team = location.source.is_team
        self._folder = f"{folder_for(location.source)}/proposals" if is_team else PROPOSALS

    def file_for(self, path: str, name: str) -> str:
        return f"{self._folder}/{path}/{name}"

    def new_file(self, before: Document, after: Document, agent: str) -> tuple[str, bytes]:
        """Return the path and the content of the file that holds a change."""
        now = datetime.now(UTC)
        name = f"{now:%Y%m%d%H%M%S%f}-{short_hash(after.raw, 6)}.json"
        content = {"agent": agent, "time": now.isoformat(), "base": before.text, "text": after.text}
        data = json.dumps(content, ensure_ascii=False, indent=1).encode()
        return self.file_for(before.path, name), data + b"\n"

    def all(self) -> list[PendingChange]:
        """Return every change that waits, oldest first."""
        found = []
        for file in (self.root / self._folder).rglob("*.json"):
            match read_json(file):
                case {"time": str(time), "agent": str(agent), "base": str(base), "text": str(text)}:
                    name = file.relative_to(self.root).as_posix()
                    path = original_of(file.parent.relative_to(self.root / self._folder).as_posix())
                    found.append(PendingChange(time, name, path, agent, base, text))
        return sorted(found)

    def of(self, note: Document) -> list[PendingChange]:
        """Return the changes that wait for a note. They follow its id if an editor renames it."""

        def is_for_note(change: PendingChange) -> bool:
            made_on = change.note
            if made_on.path == note.path:
                return not made_on.id or made_on.id == note.id
            if not note.id or made_on.id != note.id:
                return False
            there = read_if_there(self._notes / made_on.path) or b""
            return parse_note(made_on.path, there).id != note.id

        return list(filter(is_for_note, self.all()))


def with_changes(note: Document, changes: list[PendingChange]) -> Document:
    """Return the note as the changes would leave it. Where two clash, the later one wins."""
    from mdmem.merge.files import merge_file

    data = note.raw
    for change in changes:
        wanted = encoded(change.text)
        merged = merge_file(note.path, encoded(change.base), data, wanted, 1)
        data = merged.data if merged else wanted
    return parse_note(note.path, data)
