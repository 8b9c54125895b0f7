"""The frontmatter keys that give a note behaviour, tamed into plain values that the index keeps."""

import json
import re
from typing import Any, NamedTuple

from mdmem.notes.dates import read_date, timestamp
from mdmem.notes.document import Document, scalars
from mdmem.notes.yaml_values import as_text

DEFAULT_IMPORTANCE = 3
_KEYS = frozenset(
    ("pinned", "proposed", "importance", "forget_after", "accepted", "agent", "session", "branch")
) | {"scope", "supersedes", "files", "repos"}


class Marks(NamedTuple):
    pinned: bool = False
    proposed: bool = False
    importance: int = DEFAULT_IMPORTANCE
    forget_after: str | None = None
    accepted: bool = False
    agent: str | None = None
    session: str | None = None
    branch: str | None = None
    scope: str | None = None
    supersedes: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    hashes: dict[str, str] | None = None
    commit: str | None = None
    repo: str | None = None
    repos: tuple[str, ...] | None = None
    """None unless this is a project's note."""
    auto: bool = False


UNMARKED = Marks()


def marks_of(note: Document) -> Marks:
    if _KEYS.isdisjoint(map(str.lower, note.header.values)):
        return UNMARKED

    def text(key: str) -> str | None:
        return next(iter(scalars(note.get(key))), None)

    hashes: Any = note.get("hashes")
    is_project = note.key("repos") and note.has_type("project")
    return Marks(
        pinned=note.flag("pinned"),
        proposed=note.flag("proposed"),
        importance=int(level)
        if (level := text("importance") or "") in list("12345")
        else DEFAULT_IMPORTANCE,
        forget_after=_deadline(text("forget_after")),
        accepted=note.flag("accepted"),
        auto=note.flag("auto"),
        agent=text("agent"),
        session=text("session"),
        branch=text("branch"),
        scope=(text("scope") or "").lower() or None,
        supersedes=tuple(
            re.sub(r"^\[\[|[#|].*\]\]$|\]\]$", "", ref) for ref in scalars(note.get("supersedes"))
        ),
        files=note.files,
        hashes={path: as_text(oid) for path, oid in hashes.items()}
        if isinstance(hashes, dict)
        else None,
        commit=text("commit"),
        repo=text("repo"),
        repos=tuple(repo.lower() for repo in scalars(note.get("repos"))) if is_project else None,
    )


def to_stored(marks: Marks) -> str | None:
    return None if marks == UNMARKED else json.dumps(marks)


def from_stored(text: str) -> Marks:
    return Marks._make(tuple(v) if isinstance(v, list) else v for v in json.loads(text))


def _deadline(text: str | None) -> str | None:
    """A bare date lasts to the end of that day."""
    moment = read_date(text) if text else None
    if moment and ":" not in (text or ""):
        moment = moment.replace(hour=23, minute=59, second=59)
    return timestamp(moment) if moment else None
