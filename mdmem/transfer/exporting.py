"""mdmem's own export: JSON that holds each note's exact bytes."""

import base64
import io
import json
import os
import re
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, cast

from mdmem.base.errors import invalid
from mdmem.index.catalog import Problem
from mdmem.memory.context import Context
from mdmem.memory.reading import list_notes
from mdmem.notes.names import is_note
from mdmem.search.filters import Filters
from mdmem.transfer.incoming import Verbatim
from mdmem.transfer.reach import located

FORMAT = "mdmem-export"
MOST_RETURNED_BYTES = 100_000
START = re.compile(rf'\{{\s*"format":\s*"{FORMAT}",\s*"version":\s*1,\s*"notes":\s*\[')


@dataclass(frozen=True)
class Exported:
    file: str | None
    notes: int
    text: str | None = None


def export(
    context: Context, file: str | os.PathLike[str] | IO[bytes] | None, filters: Filters
) -> Exported:
    """With no file, the result has the text. An agent may only make a new file."""
    if file is None:
        done = export(context, held := io.BytesIO(), filters)
        if context.agent and held.tell() > MOST_RETURNED_BYTES:
            raise invalid(f"that is {held.tell():,} bytes", "give a path, or a filter")
        return Exported(None, done.notes, held.getvalue().decode())
    pieces = (piece.encode() for piece in _pieces(context, filters))
    opening = next(pieces)  # A bad filter is refused before a file is touched.
    target = located(context, os.fspath(file)) if isinstance(file, str | os.PathLike) else None
    if target and (
        is_note(target.name) or (target.is_file() and (context.agent or _holds_other(target)))
    ):
        raise invalid(f"{target} is a note's name, or is taken", "name a new JSON file")
    with open(target, "wb") if target else nullcontext(cast(IO[bytes], file)) as stream:
        stream.write(opening)
        count = sum(1 for piece in pieces if stream.write(piece))
    return Exported(str(target) if target else None, count - 1)


def _holds_other(file: Path) -> bool:
    with open(file, "rb") as stream:
        return bool(head := stream.read(200)) and FORMAT.encode() not in head


def _pieces(context: Context, filters: Filters) -> Iterator[str]:
    """In pieces, a note to each. Superseded and expired notes are always among them."""
    entries = list_notes(context, {**filters, "inactive": True}, "path", None)
    yield f'{{"format": "{FORMAT}", "version": 1, "notes": ['
    separator = "\n"
    for entry in entries:
        note = context.load(entry.path)
        if not context.hides(note):
            about = {
                key: getattr(entry, key) for key in ("path", "title", "type", "tags", "created")
            }
            content = (
                {"text": note.text}
                if note.is_text
                else {"base64": base64.b64encode(note.raw).decode()}
            )
            yield separator + json.dumps(
                {**about, "hash": note.hash, **content}, ensure_ascii=False
            )
            separator = ",\n"
    yield "\n]}\n"


def read_entry(entry: Any) -> Verbatim | Problem:
    try:
        raw = entry["text"].encode() if "text" in entry else base64.b64decode(entry["base64"])
        return Verbatim(entry["path"].encode().decode(), raw)
    except (TypeError, KeyError, AttributeError, ValueError):
        return Problem("the export", "one of its notes lacks a path or a text")
