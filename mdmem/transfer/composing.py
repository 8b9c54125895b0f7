"""From something incoming to the bytes of its note, redacted, and never an instruction."""

from typing import Any

from mdmem.access.view import VaultView
from mdmem.capture import digest
from mdmem.capture.session_notes import code_keys, dated_name
from mdmem.files.state import short_hash
from mdmem.notes import splice
from mdmem.notes.dates import read_date, timestamp
from mdmem.notes.document import LONGEST_TITLE, Document, encoded, read_tags, scalars
from mdmem.notes.names import slug, without_suffix
from mdmem.notes.prose import headline
from mdmem.notes.templates import render_note
from mdmem.privacy.redaction import Redactor
from mdmem.transfer.incoming import Incoming, id_of

HASH_KEY = "source_hash"
TEXT_KEY = "text_hash"
LAST_KEY = "last_message"
_DATED_FOLDERS = ("session", "conversation")


def _stamp(value: object) -> str | None:
    moment = read_date(value)
    return timestamp(moment) if moment else None


def text_hash(text: str) -> str:
    """Return a hash that tells whether a note's text is still as it was imported."""
    lines = (line.rstrip() for line in text.strip().splitlines())
    return "t" + short_hash("\n".join(lines).encode(), 8)


def composed(
    view: VaultView, new: Incoming, source_hash: str, redact: Redactor
) -> tuple[dict[str, Any], str]:
    """Return the header and the text of the note that `new` becomes."""
    given = dict(new.keys)
    title = redact(new.title)
    created = _stamp(new.created)
    updated = _stamp(new.updated)
    if new.talk:
        turns = digest.turns_of(new.talk.cleaned(view.settings, redact.removed))
        text = "\n\n".join(digest.rendered(turn, whole=True) for turn in turns)
        if turns:
            title = title.strip() or digest.title_of(turns)
            created = created or _stamp(turns[0].time or None)
            updated = _stamp(new.talk.events[-1].time or None)
            given |= code_keys(turns)
    else:
        text = redact(new.text).replace("\r\n", "\n")
    header = {
        "id": id_of(new.source),
        "title": " ".join(title.split())[:LONGEST_TITLE] or headline(text) or "Untitled",
        "type": redact(new.type).strip() or "note",
        "tags": list(read_tags(redact.within(list(new.tags)))),
        "created": created or timestamp(),
        "updated": updated,
        "source": view.redact(new.source),
        HASH_KEY: source_hash,
        TEXT_KEY: text_hash(text),
        LAST_KEY: updated if new.talk else None,
        "supersedes": [
            *map(id_of, new.supersedes),
            *redact.within(scalars(given.get("supersedes"))),
        ],
    }
    # Under its key, a client's id for a session would pass for a session cookie.
    session = None if new.name else given.pop("session", None)
    # With `repos`, a note could make its folder a project.
    more = {k: v for k, v in redact.within(given).items() if k.lower() not in (*header, "repos")}
    return header | {"session": redact.within(session)} | more, text


def name_for(view: VaultView, new: Incoming, header: dict[str, Any]) -> str:
    """Return the note's path below the scope's folder."""
    if new.name:
        return "/".join(map(slug, without_suffix(view.redact(new.name)).split("/"))) + ".md"
    if header["type"] in _DATED_FOLDERS:
        return dated_name(header["type"], header["created"], header["title"], header["id"][1:])
    folder = {"source": "sources", "handoff": "handoffs"}.get(header["type"], "imported")
    return f"{folder}/{slug(header['title'])}.md"


def unapproved(view: VaultView, note: Document) -> Document:
    """Mark an imported directive as proposed, even where agents' own are trusted."""
    if not note.has_type("directive"):
        return note
    return view.parse(note.path, encoded(splice.set_key(note, "proposed", True)))


def created_note(view: VaultView, path: str, header: dict[str, Any], text: str) -> Document:
    return unapproved(
        view, view.parse(path, encoded(render_note(view.location.root, header, text)))
    )


def updated_note(view: VaultView, note: Document, header: dict[str, Any], text: str) -> Document:
    """Return the note with its text replaced. What its owner set in the header stays."""
    values = {HASH_KEY: header[HASH_KEY], "updated": header["updated"] or timestamp()}
    carried = (TEXT_KEY, LAST_KEY, "supersedes", "files", "commits", "lines_written", "accepted")
    values |= {key: header[key] for key in carried if header.get(key)}
    flags = (key for key in ("private", "pinned") if header.get(key) and not note.key(key))
    values |= {key: header[key] for key in flags}
    if note.types == ("conversation",) and header["type"] == "session":  # Small talk became work.
        values |= {key: header[key] for key in ("type", "title")}
    for key, value in values.items():
        note = view.parse(note.path, encoded(splice.set_key(note, key, value)))
    return unapproved(view, view.parse(note.path, encoded(splice.set_body(note, text))))
