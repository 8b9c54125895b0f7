"""From something incoming to the bytes of its note, redacted, and never an instruction."""

from typing import Any

from mdmem.base.home import short_hash
from mdmem.capture import digest
from mdmem.capture.session_notes import MOST_FILES, dated_name
from mdmem.memory.agent_rules import as_proposal, is_directive
from mdmem.memory.context import Context
from mdmem.notes import splice
from mdmem.notes.dates import read_date, timestamp
from mdmem.notes.document import LONGEST_TITLE, Document, encoded, read_tags, scalars
from mdmem.notes.names import slug, without_suffix
from mdmem.notes.prose import headline
from mdmem.notes.templates import render_note
from mdmem.transfer.incoming import Incoming, id_of

HASH_KEY, TEXT_KEY, LAST_KEY = "source_hash", "text_hash", "last_message"
_DATED_FOLDERS = ("session", "conversation")


def _stamp(value: object) -> str | None:
    return timestamp(moment) if (moment := read_date(value)) else None


def text_hash(text: str) -> str:
    """Tells whether a note's text is still as it came."""
    return "t" + short_hash(" ".join(text.split()).encode(), 8)


def composed(context: Context, new: Incoming, source_hash: str) -> tuple[dict[str, Any], str]:
    """Its header and its text."""
    redact, given = context.redact, dict(new.keys)
    title, created, updated = redact(new.title), _stamp(new.created), _stamp(new.updated)
    if new.talk:
        turns = digest.turns_of(new.talk.cleaned(context.settings))
        text = "\n\n".join(digest.rendered(turn, whole=True) for turn in turns)
        if turns:
            title = title.strip() or digest.title_of(turns)
            created, updated = (
                created or _stamp(turns[0].time or None),
                _stamp(new.talk.events[-1].time or None),
            )
            given["files"] = digest.edited_in(turns)[:MOST_FILES]
    else:
        text = redact(new.text).replace("\r\n", "\n")
    header = {
        "id": id_of(new.source),
        "title": " ".join(title.split())[:LONGEST_TITLE] or headline(text) or "Untitled",
        "type": redact(new.type).strip() or "note",
        "tags": list(read_tags(redact.within(list(new.tags)))),
        "created": created or timestamp(),
        "updated": updated,
        "source": redact(new.source),
        HASH_KEY: source_hash,
        TEXT_KEY: text_hash(text),
        LAST_KEY: updated if new.talk else None,
        "supersedes": [
            *map(id_of, new.supersedes),
            *redact.within(scalars(given.get("supersedes"))),
        ],
    }
    # With `repos`, a note could make its folder a project.
    more = {k: v for k, v in redact.within(given).items() if k.lower() not in (*header, "repos")}
    return header | more, text


def name_for(context: Context, new: Incoming, header: dict[str, Any]) -> str:
    """Below the scope's folder."""
    if new.name:
        return "/".join(map(slug, without_suffix(context.redact(new.name)).split("/"))) + ".md"
    if header["type"] in _DATED_FOLDERS:
        return dated_name(header["type"], header["created"], header["title"], header["id"][1:])
    folder = {"source": "sources", "handoff": "handoffs"}.get(header["type"], "imported")
    return f"{folder}/{slug(header['title'])}.md"


def unapproved(context: Context, note: Document) -> Document:
    """An imported directive waits for approval, even where agents' own are trusted."""
    return as_proposal(context, note) if is_directive(note) else note


def created_note(context: Context, path: str, header: dict[str, Any], text: str) -> Document:
    return unapproved(
        context, context.parse(path, encoded(render_note(context.place.root, header, text)))
    )


def updated_note(context: Context, note: Document, header: dict[str, Any], text: str) -> Document:
    """The text is replaced. In the header, what its owner may have set stays."""
    values = {HASH_KEY: header[HASH_KEY], "updated": header["updated"] or timestamp()}
    carried = (TEXT_KEY, LAST_KEY, "supersedes", "files", "accepted", "private", "pinned")
    values |= {key: header[key] for key in carried if header.get(key)}
    if note.types == ("conversation",) and header["type"] == "session":  # Small talk became work.
        values |= {key: header[key] for key in ("type", "title")}
    for key, value in values.items():
        note = context.parse(note.path, encoded(splice.set_key(note, key, value)))
    return unapproved(context, context.parse(note.path, encoded(splice.set_body(note, text))))
