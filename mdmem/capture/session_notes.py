"""The note that stands for a session, whether it was captured or imported."""

from collections.abc import Mapping
from typing import Any

from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.anchors.fingerprints import thinned
from mdmem.capture import digest
from mdmem.capture.digest import Turn
from mdmem.notes.copies import covering
from mdmem.notes.dates import timestamp
from mdmem.notes.document import Document, encoded
from mdmem.notes.metadata import NO_METADATA, metadata_of
from mdmem.notes.names import new_id, slug
from mdmem.notes.prose import headline
from mdmem.notes.templates import render_note
from mdmem.ops.placement import free_path

MOST_FILES, MOST_COMMITS, MOST_LINES = 50, 50, 100
NAME_LETTERS = 40


def session_path(view: VaultView, session: str, kind: str = "session") -> str | None:
    """Return the path of that session's note in the caller's project."""

    def find(notes: Snapshot) -> str | None:
        scope, paths = notes.scope, notes.paths()
        keys = notes.having("=session", session) & notes.of_type(kind)
        own = (paths[key] for key in keys if scope.projects.owner(paths[key]) == scope.project)
        return min(own, key=len, default=None) if scope.project else None

    return view.read(find)


def dated_name(kind: str, created: str, title: str, unique: str) -> str:
    """Return a name by date. `unique` keeps two machines from choosing the same one."""
    stem = slug(headline(title, NAME_LETTERS))
    return f"{kind}s/{created[:7]}/{created[:10]}-{stem}-{unique[:4]}.md"


def code_keys(turns: list[Turn], note: Document | None = None) -> dict[str, Any]:
    """Return the keys that tie a session to code: those that `note` has, and what `turns` add."""
    had = metadata_of(note) if note else NO_METADATA
    files = dict.fromkeys([*had.files, *digest.edited_in(turns)])
    commits = dict.fromkeys([*had.commits, *(each for turn in turns for each in turn.commits)])
    written = (mark for turn in turns for event in turn.tools for mark in event.lines)
    lines = dict.fromkeys([*(had.lines_written or "").split(), *written])
    return {
        "files": list(files)[:MOST_FILES] or None,
        "commits": list(commits)[-MOST_COMMITS:] or None,
        "lines_written": " ".join(thinned(list(lines), MOST_LINES)) or None,
    }


def session_note(
    view: VaultView,
    folder: str,
    session: str,
    turns: list[Turn],
    keys: Mapping[str, Any],
    *,
    whole: bool = False,
) -> Document:
    """Return a new note, under a name that is free."""
    header: dict[str, Any] = {
        "id": new_id(),
        "title": digest.title_of(turns),
        "type": "session",
        "created": timestamp(turns[0].time),
        "updated": timestamp(turns[-1].time),
        "agent": view.agent,
        "session": session,
        **code_keys(turns),
        **keys,
    }
    text = "\n\n".join(digest.rendered(turn, whole=whole) for turn in turns)
    name = dated_name(header["type"], header["created"], header["title"], header["id"])
    raw = encoded(render_note(view.location.root, header, text))
    return view.parse(free_path(view, folder + name), raw)


def would_publish(view: VaultView, session: Document, path: str) -> bool:
    """Say whether a note at `path` would carry a local-only session's text to the remote."""
    is_local = covering(view.settings.sync_local)
    return is_local(session.path) and not is_local(path)
