"""Which texts of a team's directives the user has approved or rejected.

Each decision is a file in the user's own vault, so it follows their machines and binds nobody
else. It is named by a hash of what the directive says and of where it applies, and holds the note.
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
    said = (note.title, note.body.replace("\r\n", "\n").strip())
    return short_hash(json.dumps([said, reach, code]).encode(), 32)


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
        return dict(name.partition(".")[::2] for name in sorted(self._files()))

    def writes(self, wording: str, decision: str, note: Document) -> list["Write"]:
        """Return the writes to the user's vault that record a decision."""
        from mdmem.sync.writer import Write

        writes = []
        for each in (APPROVED, REJECTED):
            path = f"{self._folder}/{wording}.{each}"
            there = read_if_there(self._root / path)
            if (there is not None) != (each == decision):
                writes.append(Write(path, there, note.raw if each == decision else None))
        return writes

    def last_approved(self, note: Document) -> Document | None:
        """Return a text of this note that was approved before, to show what has changed."""
        files = (self._root / self._folder / f for f in self._files() if f.endswith(APPROVED))
        newest_first = sorted(files, key=os.path.getmtime, reverse=True)
        earlier = (parse_note(note.path, file.read_bytes()) for file in newest_first)
        return next((e for e in earlier if (e.id or e.title) == (note.id or note.title)), None)
