"""The rows of other memory tools: claude-mem, open-mem and myMem0ry."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from mdmem.capture.events import PROMPT, Event
from mdmem.capture.omissions import Omitted
from mdmem.capture.transcripts import Json, Transcript
from mdmem.notes.dates import read_date, timestamp
from mdmem.notes.prose import bullets, headline
from mdmem.transfer.incoming import Incoming, Origin

MOST_FILES = 20
_ABSOLUTE = re.compile(r"/|~/|[A-Za-z]:/")
_HOME = re.compile(r"(?:[A-Za-z]:)?/(?:home|Users)/[^/]+")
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


def _current(rows: Iterable[Json]) -> tuple[list[tuple[Json, list[Json]]], Omitted]:
    """Pair each row that was not deleted with the rows that it replaced, and count the others.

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
    current = [(row, replaced.get(key, [])) for key, row in by_id.items() if lives(key)]
    return current, Omitted("deleted memory", len(by_id) - len(current))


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
    # claude-mem calls a worktree's project `parent/worktree`.
    name = str(row.get("merged_into_project") or row.get("project") or "").strip("/")
    return Origin(folder=folder, name=name.partition("/")[0] or None) if folder or name else None


def _in_project(file: str, row: Json, folder: str | None) -> str | None:
    """Return a file's path within its project, or None if it lies outside.

    claude-mem keeps only the name of the project's folder, so that is looked for in the path.
    """
    file = file.replace("\\", "/")
    if not _ABSOLUTE.match(file):
        return file.removeprefix("./")
    if folder:
        tops = [folder.replace("\\", "/").rstrip("/") + "/"]
    else:
        start = home.end() if (home := _HOME.match(file)) else 0
        tops = [
            file[: start + found.end() + 1]
            for name in reversed(str(row.get("project") or "").split("/"))
            if name
            for found in re.finditer(f"/{re.escape(name)}(?=/)", file[start:])
        ]
        tops.sort(key=lambda top: not os.path.exists(top + ".git"))
    return next((file.removeprefix(top) for top in tops if file.startswith(top)), None)


def _files(row: Json, folder: str | None) -> tuple[list[str], Omitted]:
    """Return the files of its project that a row names, and count the others."""
    named = (
        f for key in ("files_modified", "files_edited", "files_read") for f in _list(row.get(key))
    )
    found = [_in_project(file, row, folder) for file in named]
    own = list(dict.fromkeys(filter(None, found)))
    left = found.count(None) + len(own[MOST_FILES:])
    return own[:MOST_FILES], Omitted("name of a file", left)


def observations(
    tool: str, rows: Iterable[Json], folder: str | None = None
) -> Iterator[Incoming | Omitted]:
    current, deleted = _current(rows)
    yield deleted
    for row, replaced in current:
        prose = dict.fromkeys(map(row.get, ("subtitle", "narrative", "text")))
        text = "\n\n".join(filter(None, (*prose, bullets(_list(row.get("facts"))))))
        files, other_files = _files(row, folder)
        yield other_files
        yield Incoming(
            _source(tool, row),
            row.get("title") or headline(text),
            row.get("type") or "note",
            text,
            created=row.get("created_at") or row.get("created_at_epoch"),
            tags=_list(row.get("concepts")),
            keys={
                "files": files,
                "importance": row.get("importance"),
                "session": row.get("memory_session_id") or row.get("session_id"),
                "private": row.get("type") == "sensitive" or None,
            },
            origin=_origin(row, folder),
            supersedes=sorted(_source(tool, old) for old in replaced),
        )


def summaries(
    tool: str, rows: Iterable[Json], folder: str | None = None
) -> Iterator[Incoming | Omitted]:
    for row in map(_snake, rows):
        files, other_files = _files(row, folder)
        yield other_files
        yield Incoming(
            _source(f"{tool}:summary", row),
            headline(row.get("request") or row.get("summary") or ""),
            "session",
            _sections(row, _SUMMARY_PARTS.split()),
            created=row.get("created_at") or row.get("created_at_epoch"),
            tags=_list(row.get("concepts")),
            keys={"session": row.get("memory_session_id") or row.get("session_id"), "files": files},
            origin=_origin(row, folder),
        )


def prompts(sessions: Iterable[Json], rows: Iterable[Json]) -> Iterator[Incoming]:
    """Yield the prompts that claude-mem recorded, as one conversation for each session."""
    known = {row.get("content_session_id"): row for row in sessions}
    talks: dict[object, Transcript] = {}
    for row in rows:
        key = row.get("content_session_id")
        known.setdefault(key, row)
        talk = talks.setdefault(key, Transcript("claude-mem"))
        talk.add(Event(PROMPT, row.get("prompt_text") or ""), row.get("created_at"))
    for key, talk in talks.items():
        talk.events.sort(key=lambda event: event.time)
        title = known[key].get("custom_title") or ""
        origin = _origin(known[key], None)
        yield Incoming(f"claude-mem:prompts:{key}", title, "conversation", talk=talk, origin=origin)


def _mem0ry_origin(row: Json) -> Origin | None:
    named = str(row.get("project_id") or "")
    folder = named.removeprefix("path:") if named.startswith("path:") else row.get("project_path")
    if row.get("scope") == "global" or not (named or folder):
        return None
    return Origin(folder, named or None)


def mem0ry(memories: Iterable[Json], handoffs: Iterable[Json]) -> Iterator[Incoming | Omitted]:
    current, deleted = _current(memories)
    yield deleted
    for row, replaced in current:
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
