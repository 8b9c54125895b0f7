"""The rows of other memory tools: claude-mem, open-mem and myMem0ry."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from mdmem.capture.transcripts import Json
from mdmem.notes.dates import read_date, timestamp
from mdmem.notes.prose import bullets, headline
from mdmem.transfer.incoming import Incoming, Origin

_TEXTS = ("title", "type", "content", "narrative", "subtitle")
_SUMMARY_PARTS = "summary request investigated learned completed key_decisions next_steps notes"


def _snake(row: Json) -> Json:
    """Respell an export's camel case keys with underscores, as its database has them."""
    return {
        re.sub("([A-Z])", r"_\1", key).lower(): str(value) if value and key in _TEXTS else value
        for key, value in row.items()
    }


def _list(value: Any) -> list[str]:
    with suppress(ValueError, TypeError):
        value = json.loads(value)
    return [str(item) for item in (value if isinstance(value, list) else [value]) if item]


def _sections(row: Json, names: Iterable[str]) -> str:
    def body(value: Any) -> str:
        return bullets(_list(value)) if isinstance(value, list) or value[:1] == "[" else value

    parts = ((name, body(row[name])) for name in names if row.get(name))
    return "\n\n".join(
        f"## {n.replace('_', ' ').capitalize()}\n\n{text}" for n, text in parts if text
    )


def _current(rows: Iterable[Json]) -> Iterator[tuple[Json, list[Json]]]:
    """Pair each row that was not deleted with the rows that it replaced.

    These tools mark a replaced row as deleted too.
    """
    by_id = {row.get("id"): row for row in map(_snake, rows)}
    successor = {row["revision_of"]: key for key, row in by_id.items() if row.get("revision_of")}
    successor |= {
        key: row["superseded_by"] for key, row in by_id.items() if row.get("superseded_by")
    }

    def lives(key: object) -> bool:
        seen = set()
        while key in successor and key not in seen and successor[key] in by_id:
            seen.add(key)
            key = successor[key]
        return not by_id[key].get("deleted_at") and key not in successor

    replaced: dict[object, list[Json]] = {}
    for old in successor.keys() & by_id.keys():
        replaced.setdefault(successor[old], []).append(by_id[old])
    return ((row, replaced.get(key, [])) for key, row in by_id.items() if lives(key))


def _source(tool: str, row: Json) -> str:
    """Return a row's source key.

    A numeric id gets the time added, since claude-mem counts from 1 on every machine.
    """
    if isinstance(row["id"], int):
        when = row.get("created_at_epoch") or row.get("created_at")
        return f"{tool}:{row['id']}-{when}"
    return f"{tool}:{row['id']}"


def _origin(row: Json, folder: str | None) -> Origin | None:
    if row.get("scope") in ("user", "global"):
        return None
    name = row.get("merged_into_project") or row.get("project")
    return Origin(folder=folder, name=name and str(name)) if folder or name else None


def observations(tool: str, rows: Iterable[Json], folder: str | None = None) -> Iterator[Incoming]:
    for row, replaced in _current(rows):
        story = row.get("narrative") or row.get("text")
        text = "\n\n".join(
            filter(None, (row.get("subtitle"), story, bullets(_list(row.get("facts")))))
        )
        files = dict.fromkeys([*_list(row.get("files_modified")), *_list(row.get("files_read"))])
        yield Incoming(
            _source(tool, row),
            row.get("title") or headline(text),
            row.get("type") or "note",
            text,
            created=row.get("created_at") or row.get("created_at_epoch"),
            tags=_list(row.get("concepts")),
            keys={
                "files": [name.removeprefix(f"{folder}/") for name in files][:20],
                "importance": row.get("importance"),
                "session": row.get("memory_session_id") or row.get("session_id"),
                "private": row.get("type") == "sensitive" or None,
            },
            origin=_origin(row, folder),
            supersedes=sorted(_source(tool, old) for old in replaced),
        )


def summaries(tool: str, rows: Iterable[Json], folder: str | None = None) -> Iterator[Incoming]:
    for row in map(_snake, rows):
        yield Incoming(
            _source(f"{tool}:summary", row),
            headline(row.get("request") or row.get("summary") or ""),
            "session",
            _sections(row, _SUMMARY_PARTS.split()),
            created=row.get("created_at") or row.get("created_at_epoch"),
            tags=_list(row.get("concepts")),
            keys={"session": row.get("memory_session_id") or row.get("session_id")},
            origin=_origin(row, folder),
        )


def _mem0ry_origin(row: Json) -> Origin | None:
    named = str(row.get("project_id") or "")
    folder = named.removeprefix("path:") if named.startswith("path:") else row.get("project_path")
    if row.get("scope") == "global" or not (named or folder):
        return None
    return Origin(folder, named or None)


def mem0ry(memories: Iterable[Json], handoffs: Iterable[Json]) -> Iterator[Incoming]:
    for row, replaced in _current(memories):
        narrowed = {
            "context": {"scope": "branch", "branch": row.get("context")},
            "session": {"scope": "session", "session": row.get("session_id")},
        }
        yield Incoming(
            _source("mymem0ry", row),
            row.get("title") or headline(row["content"] or ""),
            row.get("memory_type") or "note",
            row["content"] or "",
            created=row.get("created_at"),
            updated=row.get("updated_at"),
            tags=_list(row.get("tags")),
            keys={
                "pinned": bool(row.get("pinned")) or None,
                **narrowed.get(row.get("scope", ""), {}),
            },
            origin=_mem0ry_origin(row),
            supersedes=sorted(_source("mymem0ry", old) for old in replaced),
        )
    for row in handoffs:
        end = read_date(row.get("expires_at"))
        closed = row.get("status", "open") != "open"
        yield Incoming(
            _source("mymem0ry:handoff", row),
            headline(row["summary"]),
            "handoff",
            f"{row['summary']}\n\n{_sections(row, ('next_steps', 'open_questions'))}",
            created=row.get("created_at"),
            keys={
                "agent": row.get("from_agent"),
                "branch": row.get("context"),
                "accepted": (row.get("accepted_at") or True) if closed else None,
                "forget_after": end and timestamp(end),
            },
            origin=_mem0ry_origin(row),
        )
