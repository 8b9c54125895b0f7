"""The note that stands for a session, whether it was captured or imported."""

from collections.abc import Mapping
from typing import Any

from mdmem.capture import digest
from mdmem.capture.digest import Turn
from mdmem.index.store import Store
from mdmem.memory.context import Context
from mdmem.memory.placing import free_names
from mdmem.notes.dates import timestamp
from mdmem.notes.document import Document, encoded
from mdmem.notes.names import new_id, slug
from mdmem.notes.prose import headline
from mdmem.notes.templates import render_note

MOST_FILES = 50
NAME_LETTERS = 40


def session_path(context: Context, session: str, kind: str = "session") -> str | None:
    """That session's note in the caller's project."""

    def find(store: Store) -> str | None:
        scope, paths = context.scope_in(store), store.paths()
        keys = store.catalog.having("=session", session) & store.catalog.having("type", kind)
        own = (paths[key] for key in keys if scope.projects.owner(paths[key]) == scope.project)
        return min(own, key=len, default=None) if scope.project else None

    return context.read(find)


def dated_name(kind: str, created: str, title: str, unique: str) -> str:
    """`unique` keeps two machines from choosing one name for different notes."""
    stem = slug(headline(title, NAME_LETTERS))
    return f"{kind}s/{created[:7]}/{created[:10]}-{stem}-{unique[:4]}.md"


def session_note(
    context: Context,
    folder: str,
    session: str,
    turns: list[Turn],
    keys: Mapping[str, Any],
    *,
    whole: bool = False,
) -> Document:
    """A new note, under a name that is free."""
    header: dict[str, Any] = {
        "id": new_id(),
        "title": digest.title_of(turns),
        "type": "session",
        "created": timestamp(turns[0].time),
        "updated": timestamp(turns[-1].time),
        "agent": context.agent,
        "session": session,
        "files": digest.edited_in(turns)[:MOST_FILES],
        **keys,
    }
    text = "\n\n".join(digest.rendered(turn, whole=whole) for turn in turns)
    name = dated_name(header["type"], header["created"], header["title"], header["id"])
    raw = encoded(render_note(context.place.root, header, text))
    return context.parse(next(free_names(context, folder + name)), raw)
