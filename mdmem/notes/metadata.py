"""The frontmatter keys that give a note behaviour, read into plain values that the index keeps."""

import json
import re
from typing import NamedTuple

from mdmem.notes.dates import read_date, timestamp
from mdmem.notes.document import Document, scalars
from mdmem.notes.yaml_values import as_text

DEFAULT_IMPORTANCE = 3
SESSION_NOTE = "session_note"
TRANSCRIPT_OF = "transcript_of"
_KEYS = frozenset(
    ("pinned", "proposed", "importance", "forget_after", "accepted", "agent", "session", "branch")
) | {"scope", "supersedes", "superseded_by", "files", "repos", "reviewed", "share_with"}


class Metadata(NamedTuple):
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
    pinned_by: str | None = None
    """The agent that pinned it. A pin without one is the user's."""
    derived_from: str | None = None
    """The link to the session that mdmem made it from. It is empty if only `session` tells."""
    anchors: dict[str, str] | None = None
    """The lines and symbols that it is about, each with the fingerprints of its lines."""
    inferred_anchors: dict[str, str] | None = None
    """The same for the symbols that its text names, in files that it is tied to as a whole."""
    commits: tuple[str, ...] = ()
    lines_written: str | None = None
    """The fingerprints of some lines that a session wrote."""
    machine: str | None = None
    reviewed: str | None = None
    superseded_by: tuple[str, ...] = ()
    """The notes of a team that replace it. They could not say so themselves."""
    share_with: str | None = None
    """The team that an agent has proposed it for."""
    status: str | None = None
    """Why a repository's decision record no longer holds: superseded, rejected or deprecated."""

    @property
    def pinned_by_user(self) -> bool:
        return self.pinned and not self.pinned_by


NO_METADATA = Metadata()


def metadata_of(note: Document) -> Metadata:
    if _KEYS.isdisjoint(map(str.lower, note.header.values)):
        return NO_METADATA

    def text(key: str) -> str | None:
        return next(iter(scalars(note.get(key))), None)

    is_project = note.key("repos") and note.has_type("project")
    level = text("importance") or ""
    return Metadata(
        pinned=note.flag("pinned"),
        proposed=note.flag("proposed"),
        importance=int(level) if level in list("12345") else DEFAULT_IMPORTANCE,
        forget_after=_deadline(text("forget_after")),
        accepted=note.flag("accepted"),
        auto=note.flag("auto"),
        pinned_by=text("pinned_by"),
        derived_from=_derived_from(note),
        agent=text("agent"),
        session=text("session"),
        branch=text("branch"),
        scope=(text("scope") or "").lower() or None,
        supersedes=tuple(map(_link_target, scalars(note.get("supersedes")))),
        superseded_by=tuple(map(_link_target, scalars(note.get("superseded_by")))),
        share_with=text("share_with"),
        files=note.files,
        hashes=_hashes(note.get("hashes")),
        anchors=_hashes(note.get("anchors")),
        inferred_anchors=_hashes(note.get("inferred_anchors")),
        commits=tuple(scalars(note.get("commits"))),
        lines_written=text("lines_written"),
        machine=text("machine"),
        reviewed=_deadline(text("reviewed")),
        commit=text("commit"),
        repo=text("repo"),
        repos=tuple(repo.lower() for repo in scalars(note.get("repos"))) if is_project else None,
    )


def author_of(note: Document) -> str | None:
    """Return who shared a team's note. A clipped article has an `author` of its own."""
    return " ".join(", ".join(scalars(note.get("shared_by", "author"))).split())[:80] or None


def _hashes(value: object) -> dict[str, str] | None:
    if not isinstance(value, dict):
        return None
    return {path: as_text(oid) for path, oid in value.items()}


def _link_target(link: str) -> str:
    return re.sub(r"^\[\[|[#|].*\]\]$|\]\]$", "", link)


def _derived_from(note: Document) -> str | None:
    if not note.key("agent"):
        return None  # A person's own key may have one of these names.
    for link in scalars(note.get(SESSION_NOTE, TRANSCRIPT_OF)):
        return _link_target(link)
    return "" if note.flag("auto") and note.has_type("handoff") and note.get("session") else None


def to_stored(metadata: Metadata) -> str | None:
    return None if metadata == NO_METADATA else json.dumps(metadata)


def from_stored(text: str) -> Metadata:
    return Metadata._make(tuple(v) if isinstance(v, list) else v for v in json.loads(text))


def _deadline(text: str | None) -> str | None:
    """Return the deadline as a timestamp. A bare date lasts to the end of that day."""
    moment = read_date(text) if text else None
    if moment and ":" not in (text or ""):
        moment = moment.replace(hour=23, minute=59, second=59)
    return timestamp(moment) if moment else None
