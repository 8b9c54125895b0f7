"""Memory that is kept as markdown: basic-memory's, Claude Code's own, and notebooks of facts."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePosixPath

from mdmem.capture.omissions import Omitted
from mdmem.capture.transcripts import as_object, read_lines
from mdmem.errors import MdmemError, invalid
from mdmem.files.state import short_hash
from mdmem.notes.dates import timestamp
from mdmem.notes.document import Document, parse_note, read_tags
from mdmem.transfer import lotargo
from mdmem.transfer.incoming import Incoming, Origin
from mdmem.transfer.items import Item, Unknown

_INDEX_LINE = re.compile(r"\s*(?:#.*|[-*] \[.*\]\(.*\.md\).*)?")
_CLAUDE_TYPES = {"user": "fact", "feedback": "fact", "project": "fact", "reference": "note"}
_OWN_KEYS = ("title", "type", "tags", "created", "updated")


def read_markdown(item: Item, raw: bytes) -> Iterator[Incoming | Omitted]:
    note = parse_note(item.name, raw)
    in_memory_folder = (
        PurePosixPath((item.path or Path(item.name)).as_posix()).parent.name == "memory"
    )
    if not note.is_text:
        raise invalid("it is not UTF-8 text", "save it as UTF-8")
    if note.get("permalink"):
        yield _copied(
            item,
            note,
            f"basic-memory:{_project_of(item, note)}{note.get('permalink')}",
            f"basic-memory/{item.name}",
        )
    elif lotargo.is_notebook(note):
        yield from lotargo.facts(note)
    elif item.file_name == "MEMORY.md" and all(map(_INDEX_LINE.fullmatch, note.body.splitlines())):
        yield Omitted("list of memory files")
    elif in_memory_folder or (
        note.get("name") and note.get("description") and note.get("type", "metadata")
    ):
        yield _claude_memory(item, note)
    else:
        raise Unknown


def _project_of(item: Item, note: Document) -> str:
    """Return the project's name as a prefix for a permalink that lacks it.

    Older permalinks are only the path within a project, and two projects may share one.
    """
    parts = (item.path or Path(item.name)).parts
    permalink = str(note.get("permalink"))
    depth = permalink.count("/") + 2
    has_project = permalink.startswith("main/")
    return f"{parts[-depth]}/" if len(parts) >= depth and not has_project else ""


def _copied(item: Item, note: Document, source: str, name: str) -> Incoming:
    own = {key: value for key, value in note.header.values.items() if key.lower() not in _OWN_KEYS}
    own |= {f"original_{key}": own[key] for key in ("id", "source") if key in own}
    return Incoming(
        source,
        note.title,
        note.types[0],
        note.body,
        created=timestamp(note.created or item.modified),
        updated=note.updated and timestamp(note.updated),
        tags=read_tags(note.get("tags")),
        keys=own | {"private": note.private or None},
        name=name,
    )


def _claude_memory(item: Item, note: Document) -> Incoming:
    """Read one of Claude Code's memory files.

    Its folder's name has lost the project's path, which the transcripts beside it still have.
    """
    project = item.path.parent.parent if item.path else Path(item.name).parent.parent
    folders = []
    if item.path:
        for log in islice(project.glob("*.jsonl"), 20):
            with suppress(OSError, MdmemError), item.beside(f"../{log.name}") as stream:
                lines = (line.decode("utf-8-sig", "replace") for line in islice(stream, 30))
                folders += [each["cwd"] for each in read_lines(lines) if each.get("cwd")]
    kind = str(as_object(note.get("metadata")).get("type") or note.get("type") or "")
    where = short_hash(os.fsencode(project.name), 6)
    made = _copied(
        item, note, f"claude-memory:{where}/{note.name}", f"claude-memory/{item.file_name}"
    )
    name = str(note.get("name") or "")
    made.title = str(note.get("description") or note.get("name") or note.title)
    made.type = _CLAUDE_TYPES.get(kind, "note")
    made.tags = list(made.tags)
    if kind:
        made.tags.append(kind)
    made.keys = {"aliases": [name] if name else None, "private": made.keys["private"]}
    if folders:
        made.origin = Origin(folder=min(folders, key=len))
    elif re.match("-|[A-Za-z]--", project.name):
        guess = project.name.replace("-", "/")
        if os.path.isdir(guess):
            made.origin = Origin(guess)
        else:
            made.origin = Origin(name=guess.rpartition("/")[2])
    return made
