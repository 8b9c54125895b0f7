"""The SQLite files of claude-mem, open-mem, myMem0ry and OpenCode."""

import json
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from mdmem.capture.omissions import Omitted
from mdmem.capture.transcripts import Json, Transcript, as_object, opencode
from mdmem.errors import invalid
from mdmem.transfer import memories
from mdmem.transfer.incoming import Incoming
from mdmem.transfer.items import Item, Unknown

MAGIC = b"SQLite format 3\0"


def read_database(item: Item, scratch: Path) -> Iterator[Incoming | Transcript | Omitted]:
    """Read a copy of the database, since SQLite writes beside a file even when only reading it."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        for suffix in ("", "-wal"):
            with (
                suppress(FileNotFoundError),
                item.beside(item.file_name + suffix) as source,
                open(Path(folder, "db" + suffix), "wb") as copy,
            ):
                shutil.copyfileobj(source, copy)
        try:
            with closing(sqlite3.connect(Path(folder, "db"))) as db:
                db.row_factory = sqlite3.Row
                db.text_factory = lambda data: data.decode(errors="replace")
                yield from _contents(db, item)
        except sqlite3.Error as error:
            raise invalid(
                f"the database is cut short or damaged ({error})", "copy it again"
            ) from None


def _contents(db: sqlite3.Connection, item: Item) -> Iterator[Incoming | Transcript | Omitted]:
    tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def rows(table: str) -> Iterator[Json]:
        return map(dict, db.execute(f"SELECT * FROM {table}") if table in tables else ())

    has_version_1 = {"session", "message", "part"} <= tables
    if has_version_1 or "session_v2" in tables:
        current = {session["id"]: session for session in rows("session_v2")}
        for session in current.values():
            yield _opencode(session, _messages_2(db, session, has_parts="session_part" in tables))
        for session in rows("session") if has_version_1 else ():
            if session["id"] not in current:
                yield _opencode(session, _messages_1(db, session))
        yield Omitted("prompt that was never sent", len(list(rows("session_inbox"))))
    elif "memories" in tables:
        yield from memories.mem0ry(rows("memories"), rows("handoffs"))
    elif "observations" in tables:
        columns = {row["name"] for row in db.execute("PRAGMA table_info(observations)")}
        tool = "claude-mem" if "project" in columns else "open-mem"
        inside = item.path and item.path.parent.name == ".open-mem"
        folder = str(item.path.parent.parent) if item.path and inside else None
        yield from memories.observations(tool, rows("observations"), folder)
        yield from memories.summaries(tool, rows("session_summaries"), folder)
        yield from memories.prompts(rows("sdk_sessions"), rows("user_prompts"))
    else:
        raise Unknown


def _opencode(session: Json, messages: list[Json]) -> Transcript:
    info = session | {"parentID": session.get("parent_id")}
    return opencode({"info": info, "messages": messages})


def _of_session(db: sqlite3.Connection, session: Json, table: str, order: str) -> list[sqlite3.Row]:
    sql = f"SELECT * FROM {table} WHERE session_id = ? ORDER BY {order}"
    return db.execute(sql, [session["id"]]).fetchall()


def _data(row: sqlite3.Row) -> Json:
    """Return a row's JSON, or an empty object if that is damaged."""
    with suppress(ValueError, TypeError):
        return as_object(json.loads(row["data"]))
    return {}


def _parts(db: sqlite3.Connection, session: Json, table: str, order: str) -> dict[str, list[Json]]:
    """Return the parts of a session's messages, by the message's id."""
    parts: dict[str, list[Json]] = {}
    for row in _of_session(db, session, table, order):
        parts.setdefault(row["message_id"], []).append(_data(row))
    return parts


def _messages_1(db: sqlite3.Connection, session: Json) -> list[Json]:
    """Return the messages of a session of OpenCode 1, as its export has them."""
    parts = _parts(db, session, "part", "id")
    messages = []
    for row in _of_session(db, session, "message", "time_created, id"):
        data = _data(row)
        info = data | {"time": {"created": row["time_created"]}}
        messages.append({"info": info, "parts": parts.get(row["id"])} if data else {})
    return messages


def _messages_2(db: sqlite3.Connection, session: Json, *, has_parts: bool) -> list[Json]:
    """Return those of OpenCode 2, where an unfinished answer has its content in another table."""
    parts = _parts(db, session, "session_part", "ordinal") if has_parts else {}
    messages = []
    for row in _of_session(db, session, "session_message", "seq"):
        data = _data(row)
        messages.append(data | {"type": row["type"], "parts": parts.get(row["id"])} if data else {})
    return messages
