"""mdmem's own export: JSON that holds each note's exact bytes."""

import base64
import io
import json
import os
import re
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any, cast

from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError, invalid
from mdmem.notes.names import is_note
from mdmem.projects.caller import EVERY_PROJECT
from mdmem.results.listing import Entry, Problem
from mdmem.results.transfer import ExportResult
from mdmem.search.filters import Filters
from mdmem.transfer.file_access import located
from mdmem.transfer.incoming import Verbatim

FORMAT = "mdmem-export"
MOST_RETURNED_BYTES = 100_000
START = re.compile(rf'\{{\s*"format":\s*"{FORMAT}",\s*"version":\s*1,\s*"notes":\s*\[')


def export(
    view: VaultView, file: str | os.PathLike[str] | IO[bytes] | None, filters: Filters
) -> ExportResult:
    """Write to `file`, or with none to the result's text. An agent may only make a new file."""
    if file is None:
        buffer = io.BytesIO()
        done = export(view, buffer, filters)
        if view.agent and buffer.tell() > MOST_RETURNED_BYTES:
            raise invalid(f"that is {buffer.tell():,} bytes", "give a path, or a filter")
        return ExportResult(None, done.notes, buffer.getvalue().decode(), done.warnings)
    warnings: list[str] = []
    pieces = (piece.encode() for piece in _pieces(view, filters, warnings))
    opening = next(pieces)  # A bad filter is refused before a file is touched.
    target = located(view, os.fspath(file)) if isinstance(file, str | os.PathLike) else None
    if target and (
        is_note(target.name) or (target.is_file() and (view.agent or _holds_other(target)))
    ):
        raise invalid(f"{target} is a note's name, or is taken", "name a new JSON file")
    with open(target, "wb") if target else nullcontext(cast(IO[bytes], file)) as stream:
        stream.write(opening)
        count = sum(1 for piece in pieces if stream.write(piece))
    return ExportResult(str(target) if target else None, count - 1, warnings=tuple(warnings))


def _holds_other(file: Path) -> bool:
    with open(file, "rb") as stream:
        head = stream.read(200)
    return bool(head) and FORMAT.encode() not in head


def _entries(view: VaultView, filters: Filters) -> list[Entry]:
    """Return what is exported, superseded and expired notes included.

    A project that is named is exported alone, with the notes of all its branches and sessions.
    """

    def matching(notes: Snapshot) -> list[Entry]:
        selection = notes.select({**filters, "inactive": True})
        if view.caller.project in (None, EVERY_PROJECT):
            keys = set(filter(selection.admits, notes.paths()))
        else:
            keys = set(notes.members(notes.scope.project))
            if selection.only is not None:
                keys &= selection.only
        return sorted(notes.entries_of(keys).values(), key=lambda entry: entry.path)

    return view.read(matching)


def _pieces(view: VaultView, filters: Filters, warnings: list[str]) -> Iterator[str]:
    """Yield the export's opening, each note, and its closing."""
    entries = _entries(view, filters)
    yield f'{{"format": "{FORMAT}", "version": 1, "notes": ['
    separator = "\n"
    for entry in entries:
        try:
            note = view.load_if_there(entry.path, view.settings.limits_sync)
        except MdmemError as error:
            if error.code != "limit":
                raise
            warnings.append(f"left out: {error}")
            continue
        if note is None:
            continue
        fields = {key: getattr(entry, key) for key in ("path", "title", "type", "tags", "created")}
        fields["hash"] = note.hash
        if note.is_text:
            fields["text"] = note.text
        else:
            fields["base64"] = base64.b64encode(note.raw).decode()
        yield separator + json.dumps(fields, ensure_ascii=False)
        separator = ",\n"
    yield "\n]}\n"


def read_entry(entry: Any) -> Verbatim | Problem:
    try:
        raw = entry["text"].encode() if "text" in entry else base64.b64decode(entry["base64"])
        return Verbatim(entry["path"].encode().decode(), raw)
    except (TypeError, KeyError, AttributeError, ValueError):
        return Problem("the export", "one of its notes lacks a path or a text")
