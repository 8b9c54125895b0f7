"""Telling what a file is by its content, and reading it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

from mdmem.capture.digest import is_trivial, turns_of
from mdmem.capture.omissions import Omitted
from mdmem.capture.transcripts import (
    Json,
    Transcript,
    as_object,
    as_objects,
    from_records,
    read_lines,
)
from mdmem.config.settings import Settings
from mdmem.errors import invalid, over_limit
from mdmem.notes.names import is_note
from mdmem.results.listing import Problem
from mdmem.transfer import (
    chatgpt,
    claude_ai,
    databases,
    exporting,
    gemini,
    json_stream,
    memories,
    notebooks,
)
from mdmem.transfer.incoming import Incoming, Origin, Verbatim
from mdmem.transfer.items import Item, Unknown

Read = Incoming | Verbatim | Omitted | Problem
HEAD = 1 << 20
# What a reader raises when a field is not of the kind that its format has.
ODD_SHAPE = (TypeError, KeyError, AttributeError, ValueError, OverflowError, RecursionError)


def read_item(item: Item, settings: Settings, scratch: Path) -> Iterator[Read]:
    """Yield what a file holds.

    Raise `Unknown`, or an `MdmemError` that names what is wrong with the file.
    """
    try:
        for each in _read(item, settings, scratch):
            yield _session(each, item) if isinstance(each, Transcript) else each
    except UnicodeDecodeError:
        raise invalid("it is not UTF-8 text", "export it again") from None
    except ODD_SHAPE as error:
        raise invalid(f"its content is not as its format has it ({type(error).__name__})") from None


def _read(item: Item, settings: Settings, scratch: Path) -> Iterator[Read | Transcript]:
    with item.open() as stream:
        magic = stream.read(16)
        stream.seek(0)
        if magic == databases.MAGIC:
            yield from databases.read_database(item, scratch)
        elif is_note(item.name):
            if item.size > settings.limits_note:
                raise over_limit("it", "limits.note", settings.limits_note)
            yield from notebooks.read_markdown(item, stream.read())
        elif item.file_name.lower().replace(" ", "") == "myactivity.html":
            raise invalid("this Takeout is in HTML", "ask for it again, with My Activity as JSON")
        elif magic.strip(b"\xef\xbb\xbf\xfe\xff\0 \t\r\n")[:1] in (b"[", b"{", b"") and magic:
            yield from _json(item, json_stream.as_text(stream), settings.limits_document)
        else:
            raise Unknown


def _json(item: Item, stream: IO[str], most: int) -> Iterator[Read | Transcript]:
    head = stream.read(HEAD).lstrip()
    if re.match(r"\[\s*[{\]]", head):
        yield from _entries(item, json_stream.items(stream, head[1:], most))
    elif not head.startswith("{"):
        raise Unknown
    elif start := exporting.START.match(head):
        yield from map(exporting.read_entry, json_stream.items(stream, head[start.end() :], most))
    elif _ends_an_object(head.partition("\n")[0]) or item.name.endswith(".jsonl"):
        first_lines = (head + stream.readline(most)).split("\n")
        other_lines = iter(lambda: stream.readline(most), "")
        records = read_lines(chain(first_lines, other_lines))
        yield from _object(item, next(records), records)
    elif item.size > most:
        raise over_limit("it", "limits.document", most)
    else:
        try:
            whole = json.loads(head + stream.read(), strict=False)
        except json.JSONDecodeError as error:
            raise invalid(
                f"it is cut short or damaged in line {error.lineno:,}", "export it again"
            ) from None
        yield from _object(item, whole, iter(()))


def _ends_an_object(line: str) -> bool:
    return line.rstrip(" \t\r").endswith("}")


def _reader_of(entry: Json) -> Callable[[Item], Iterable[Read]] | None:
    """Return what reads an entry of a chat service's export, or None if it is no such entry."""
    if "mapping" in entry:
        return lambda _: [chatgpt.conversation(entry)]
    if "chat_messages" in entry:
        return lambda _: [claude_ai.conversation(entry)]
    if entry.keys() & claude_ai.MEMORY_KEYS:
        return partial(claude_ai.memories, entry)
    if claude_ai.is_project(entry):
        return lambda _: claude_ai.project(entry)
    return None


def _entries(item: Item, entries: Iterable[Any]) -> Iterator[Read | Transcript]:
    objects = map(as_object, entries)
    activity: list[Json] = []
    odd = []
    known = False
    for number, entry in enumerate(objects, 1):
        read = None
        if reader := _reader_of(entry):
            known = True
            with suppress(*ODD_SHAPE):
                read = list(reader(item))
        if read is not None:
            yield from read
        elif gemini.is_activity(entry):
            activity.append(entry)
        elif (
            number == 1 and not known and ("type" in entry or not entry.keys() & {"title", "uuid"})
        ):
            # `jq -s` makes an array of a transcript's lines.
            if not (transcript := from_records(chain([entry], objects))):
                raise Unknown
            yield transcript
        else:
            odd.append(Problem(item.name, f"entry {number:,} is no conversation that can be read"))
    if odd and not (known or activity):
        raise Unknown
    if activity:
        yield from gemini.takeout(activity)
    yield from odd


def _object(item: Item, first: Json, more: Iterator[Json]) -> Iterator[Read | Transcript]:
    """Read a file by its one object, or by the first of those on its lines."""
    if _reader_of(first):
        yield from _entries(item, chain([first], more))
    elif "chunkedPrompt" in first:
        yield gemini.ai_studio(first, item.file_name.removesuffix(".json"), item.modified)
    elif "memories" in first and "version" in first:
        yield from memories.mem0ry(as_objects(first["memories"]), as_objects(first.get("handoffs")))
    elif "observations" in first:
        tool = "claude-mem" if "totalObservations" in first else "open-mem"
        folder = str(first["project"]) if tool == "open-mem" and first.get("project") else None
        yield from memories.observations(tool, as_objects(first["observations"]), folder)
        yield from memories.summaries(tool, as_objects(first.get("summaries")), folder)
        yield from memories.prompts(
            as_objects(first.get("sessions")), as_objects(first.get("prompts"))
        )
    elif first.get("format") == exporting.FORMAT:
        yield from map(exporting.read_entry, as_objects(first["notes"]))
    elif transcript := from_records(chain([first], more)):
        yield transcript
    elif item.file_name.startswith("manifest"):
        message = "this is only Claude.ai's list of downloads"
        raise invalid(message, "fetch the ZIPs that it links to, and import those")
    else:
        raise Unknown


def _session(talk: Transcript, item: Item) -> Incoming:
    """Turn a transcript into a session note.

    Small talk and subagents are kept as conversations, which no briefing lists.
    """
    if not talk.cwd:
        with suppress(OSError), item.beside("../.project_root") as marker:
            talk.cwd = marker.read(4096).decode(errors="replace").strip()
    origin = Origin(talk.cwd or None, talk.repository) if talk.cwd or talk.repository else None
    is_work = origin and not talk.part and not is_trivial(turns_of(talk.events))
    return Incoming(
        ":".join(filter(None, (talk.agent, talk.session or item.file_name, talk.part))),
        "",
        "session" if is_work else "conversation",
        talk=talk,
        keys={"agent": talk.agent, "session": talk.session or None, "branch": talk.branch},
        origin=origin,
    )
