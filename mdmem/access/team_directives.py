"""Which texts of a team's directives the user has approved or rejected.

Each decision is a file in the user's own vault, so it follows their machines and binds nobody
else. Its name has a hash of what the directive says and of where it applies. It holds the note.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mdmem.config.location import VaultLocation
from mdmem.config.teams import folder_for
from mdmem.files.state import read_if_there, short_hash
from mdmem.index.store import Store
from mdmem.notes.document import Document, parse_note
from mdmem.notes.metadata import metadata_of
from mdmem.projects.projects import Projects, projects_in

if TYPE_CHECKING:
    from mdmem.sync.writer import Write

APPROVED, REJECTED = "approved", "rejected"


def wording_of(note: Document, projects: Projects) -> str:
    metadata, project = metadata_of(note), projects.owner(note.path)
    reach = (project and sorted(project.repos), metadata.scope, metadata.branch, metadata.repo)
    code = (metadata.files, sorted(metadata.anchors or ()))
    said = (note.title, note.body.replace("\r\n", "\n").strip(), metadata.supersedes)
    return short_hash(json.dumps([said, reach, code]).encode(), 32)


def _key_of(note: Document) -> str:
    return short_hash((note.id or note.path).encode(errors="replace"))


def wordings_in(store: Store, root: Path) -> dict[int, str]:
    """Return the wording of each directive in a team's index."""

    def read() -> dict[int, str]:
        paths = {key: store.paths()[key] for key in store.catalog.having("type", "directive")}
        notes = {k: parse_note(p, read_if_there(root / p) or b"") for k, p in paths.items()}
        return {key: wording_of(note, projects_in(store)) for key, note in notes.items()}

    return store.cached("wordings", read)


class Decisions:
    def __init__(self, team: VaultLocation) -> None:
        self._root = team.personal.root
        self._folder = f"{folder_for(team.source)}/directives"

    def _files(self) -> list[str]:
        with suppress(FileNotFoundError, NotADirectoryError):
            return os.listdir(self._root / self._folder)
        return []

    def all(self) -> dict[str, str]:
        """Return the decision on each wording. If two machines differ, it is rejected."""
        decisions = ((name.partition(".")[0], name.rpartition(".")[2]) for name in self._files())
        return dict(sorted(decisions))

    def writes(self, wording: str, decision: str, note: Document) -> list["Write"]:
        """Return the writes to the user's vault that record a decision."""
        from mdmem.sync.writer import Write

        path = f"{self._folder}/{wording}.{_key_of(note)}.{decision}"
        # A teammate could bring an earlier text back, so only the latest decision stays.
        names = (name for name in self._files() if name.startswith(wording))
        earlier = self._about(note) | {name: self._read(name) for name in names}
        paths = {f"{self._folder}/{name}": data for name, data in earlier.items()}
        writes = [Write(each, data, None) for each, data in paths.items() if each != path]
        return writes if path in paths else [*writes, Write(path, None, note.raw)]

    def _read(self, name: str) -> bytes:
        return (self._root / self._folder / name).read_bytes()

    def _about(self, note: Document) -> dict[str, bytes]:
        """Return the files of the decisions on any text of this note."""
        own = _key_of(note)
        names = (name for name in sorted(self._files()) if name.split(".")[1:2] == [own])
        return {name: self._read(name) for name in names}

    def last_approved(self, note: Document) -> Document | None:
        """Return a text of this note that was approved before, to show what has changed."""
        approved = (data for name, data in self._about(note).items() if name.endswith(APPROVED))
        return next((parse_note(note.path, data) for data in approved), None)
