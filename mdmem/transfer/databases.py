"""The SQLite files of claude-mem, open-mem, myMem0ry and OpenCode."""

import json
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from mdmem.capture.events import PROMPT, Event
from mdmem.capture.transcripts import Json, Transcript, opencode
from mdmem.errors import invalid
from mdmem.transfer import memories
from mdmem.transfer.incoming import Incoming, Origin
from mdmem.transfer.items import Item, Unknown

MAGIC = b"SQLite format 3\0"


def read_database(item: Item, scratch: Path) -> Iterator[Incoming | Transcript]:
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


def _contents(db: sqlite3.Connection, item: Item) -> Iterator[Incoming | Transcript]:
    tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def rows(table: str) -> Iterator[Json]:
        return map(dict, db.execute(f"SELECT * FROM {table}") if table in tables else ())

    if {"session", "message", "part"} <= tables:
        yield from (_opencode_session(db, session) for session in rows("session"))
    elif "memories" in tables:
        yield from memories.mem0ry(rows("memories"), rows("handoffs"))
    elif "observations" in tables:
        columns = {row["name"] for row in db.execute("PRAGMA table_info(observations)")}
        tool = "claude-mem" if "project" in columns else "open-mem"
        inside = item.path and item.path.parent.name == ".open-mem"
        folder = str(item.path.parent.parent) if item.path and inside else None
        yield from memories.observations(tool, rows("observations"), folder)
        yield from memories.summaries(tool, rows("session_summaries"), folder)
        yield from _prompts(rows("sdk_sessions"), rows("user_prompts"))
    else:
        raise Unknown


def _prompts(sessions: Iterator[Json], prompts: Iterator[Json]) -> Iterator[Incoming]:
    known = {row.get("content_session_id"): row for row in sessions}
    talks: dict[object, Transcript] = {}
    for row in prompts:
        talk = talks.setdefault(row.get("content_session_id"), Transcript("claude-mem"))
        talk.add(Event(PROMPT, row.get("prompt_text") or ""), row.get("created_at"))
    for key, talk in talks.items():
        session = known.get(key, {})
        origin = Origin(name=session["project"]) if session.get("project") else None
        title = session.get("custom_title") or ""
        yield Incoming(f"claude-mem:prompts:{key}", title, "conversation", talk=talk, origin=origin)


def _opencode_session(db: sqlite3.Connection, session: Json) -> Transcript:
    def of_session(table: str, order: str) -> list[sqlite3.Row]:
        sql = f"SELECT * FROM {table} WHERE session_id = ? ORDER BY {order}"
        return db.execute(sql, [session["id"]]).fetchall()

    messages: dict[str, Json] = {}
    for row in of_session("message", "time_created, id"):
        with suppress(ValueError):
            info = json.loads(row["data"]) | {"time": {"created": row["time_created"]}}
            messages[row["id"]] = {"info": info, "parts": []}
    for row in of_session("part", "id"):
        with suppress(ValueError, KeyError):
            messages[row["message_id"]]["parts"].append(json.loads(row["data"]))
    info = session | {"parentID": session.get("parent_id")}
    return opencode({"info": info, "messages": list(messages.values())})
