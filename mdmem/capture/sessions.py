"""Moving events from the spool into one note for each session.

A note is only ever appended to, so what its owner edits or cuts meanwhile stays that way.
"""

import os
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mdmem.base.caller import Caller
from mdmem.base.errors import MdmemError, storage_errors
from mdmem.base.home import read_json, short_hash, write_json
from mdmem.base.locks import locked
from mdmem.base.patterns import fold
from mdmem.base.place import Place
from mdmem.capture import digest
from mdmem.capture.archive import archived
from mdmem.capture.auto_handoff import handoff_writes
from mdmem.capture.digest import Turn
from mdmem.capture.events import ANSWER, END, PROMPT, TOOL
from mdmem.capture.session_notes import MOST_FILES, session_note, session_path
from mdmem.capture.spool import Record, Source, is_captured, read_spool, spool_folder
from mdmem.memory import instruction_files
from mdmem.memory.context import Context
from mdmem.memory.placing import found_project, placement
from mdmem.memory.project_admin import names_of
from mdmem.memory.scope import goes_by
from mdmem.notes import splice
from mdmem.notes.dates import timestamp
from mdmem.notes.document import Document, encoded
from mdmem.sync.operation import Write
from mdmem.sync.unfinished import CAPTURE

# An ended session's files are kept this long, so that no late event meets their removal.
KEPT_SECONDS = 86400
GIVEN_UP_SECONDS = 30 * 86400
TO_SUMMARISE = "summarise"


@dataclass(frozen=True)
class Queued:
    """A session with events that are in no note yet."""

    agent: str
    session: str
    folder: str
    events: int
    last_event: str
    note: str | None
    problem: str | None


@dataclass
class Captured:
    """The notes that were written, and the sessions that are still open or could not be written."""

    paths: list[str] = field(default_factory=list)
    queue: list[Queued] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def _progress_file(spool: Path) -> Path:
    return spool.with_suffix(".done")


def queue(place: Place) -> list[Queued]:
    found = []
    for file in sorted(spool_folder(place).glob("*.jsonl")):
        with suppress(FileNotFoundError):
            state, status = read_json(_progress_file(file)), file.stat()
            if state.get("closed") != status.st_size and (records := read_spool(file)):
                source, last = records[-1].source, timestamp(status.st_mtime)
                waiting = sum(record.end > state.get("written", 0) for record in records)
                about = (waiting, last, state.get("note"), state.get("problem"))
                found.append(Queued(source.agent, source.session, source.root, *about))
    return found


def write_sessions(context: Context, *, end_all: bool = False) -> Captured:
    """Write the turns that have finished, and close the sessions that have ended or gone idle."""
    done, folder = Captured(), spool_folder(context.place)
    if not folder.is_dir():
        return done
    with locked(folder / "spool.lock"):
        for file in sorted(folder.glob("*.jsonl"), key=os.path.getmtime):
            state, status = read_json(_progress_file(file)), file.stat()
            idle = time.time() - status.st_mtime
            closed = state.get("closed") == status.st_size
            if idle > (
                KEPT_SECONDS if closed else GIVEN_UP_SECONDS if "problem" in state else 1e12
            ):
                _progress_file(file).unlink(missing_ok=True)
                file.unlink()
                continue
            over = end_all or idle > context.settings.capture_idle
            if closed or (state.get("seen") == status.st_size and not over):
                continue
            try:
                with storage_errors():
                    done.paths += _advance(context, file, state, status.st_size, over=over)
                state.pop("problem", None)
            except MdmemError as error:
                state["problem"] = str(error)
                done.warnings.append(f"a session is not in a note yet: {error}")
            if state != read_json(_progress_file(file)):
                write_json(_progress_file(file), state)
    return done


def _advance(
    context: Context, file: Path, state: dict[str, Any], size: int, *, over: bool
) -> list[str]:
    records = read_spool(file)
    repeats = digest.repeats(record.event for record in records)
    records = [record for record, repeated in zip(records, repeats, strict=True) if not repeated]
    pending = [record for record in records if record.end > state.get("written", 0)]
    over = over or bool(records and records[-1].event.kind == END)
    finished = pending if over else _finished(pending)
    so_far = digest.turns_of(
        record.event for record in records if not finished or record.end <= finished[-1].end
    )
    paths = []
    if (finished or over) and so_far:
        # The checkout may be on another branch by now than the one that was worked on.
        worked = next((r for r in reversed(records) if r.event.kind == TOOL), records[-1])
        session = _Session(context, records[-1].source._replace(branch=worked.source.branch))
        if session.is_skipped:
            state |= {"written": size}
        elif session.note() or not digest.is_trivial(so_far):
            paths = session.write(digest.turns_of(r.event for r in finished), so_far, over=over)
            state |= {"written": finished[-1].end} if finished else {}
            state |= {"note": paths[0]} if paths else {}
    state |= {"seen": size, "closed": size if over else None}
    return paths


def _finished(records: list[Record]) -> list[Record]:
    """Up to the last turn's end. An interrupted turn has none, and ends at the next prompt."""
    ends = {ANSWER: 1, END: 1, PROMPT: 0}
    cuts = (at + ends[r.event.kind] for at, r in enumerate(records) if r.event.kind in ends)
    return records[: max(cuts, default=0)]


class _Session:
    def __init__(self, context: Context, source: Source) -> None:
        root, main_root = map(os.path.expanduser, (source.root, source.main_root))
        self.source, self.has_checkout = source, os.path.isdir(root)
        caller = Caller(source.agent, root if self.has_checkout else main_root, source.session)
        self.context = replace(context, caller=caller)

    @property
    def is_skipped(self) -> bool:
        """Capture may have been turned off since its events were recorded."""
        scope, settings = self.context.scope, self.context.settings
        names = settings.capture_skip_projects
        if (project := scope.project) and names:
            earlier = set(map(fold, names_of(self.context, project)))
            if any(goes_by(project, name) or fold(name) in earlier for name in names):
                return True
        return bool(scope.work.root) and not is_captured(settings, scope.work, self.source.agent)

    def note(self) -> Document | None:
        """Found by what it records, since it may have been moved."""
        path = session_path(self.context, self.source.session)
        return self.context.load(path) if path else None

    def write(self, new: list[Turn], so_far: list[Turn], *, over: bool) -> list[str]:
        """The session's note comes first in the result."""
        context, source = self.context, self.source
        with context.operation() as operation:
            where, before = placement(context, "project"), self.note()
            if before:
                note = self._extended(before, new, so_far)
            elif new:
                keys = {"branch": source.branch}
                note = session_note(context, where.folder, source.session, new, keys)
            else:
                return []  # Its owner has removed it.
            found_project(context, operation, where)
            write = Write(note.path, before.raw if before else None, note.raw)
            writes, title = [write], f"Session: {note.title}"
            if over and not context.hides(note):
                writes += archived(context, where.folder, source, note)
                if self.has_checkout:
                    writes += handoff_writes(context, where.folder, source.branch, note, so_far)
            if over:
                operation.write(CAPTURE, title, writes)
            else:
                operation.write_unfinished(title, write)
        if over and context.settings.llm_models:
            name = short_hash(note.path.encode())
            write_json(spool_folder(context.place) / TO_SUMMARISE / name, {"note": note.path})
        if over and context.settings.context_rewrite:
            instruction_files.rewrite_sections(context, instruction_files.BRIEFING)
        return [each.path for each in writes if each.after]

    def _extended(self, note: Document, turns: list[Turn], so_far: list[Turn]) -> Document:
        def parsed(text: str) -> Document:
            return self.context.parse(note.path, encoded(text))

        # A crash can come between writing a turn and recording that it is written.
        texts, held = list(map(digest.rendered, turns)), note.body.rstrip()
        done = max(n for n in range(len(texts) + 1) if held.endswith("\n\n".join(texts[:n])))
        if not (texts := texts[done:]):
            return note
        note = parsed(splice.append(note, "\n\n".join(texts)))
        files = list(dict.fromkeys([*note.files, *digest.edited_in(turns)]))[:MOST_FILES]
        with suppress(MdmemError):  # A header that its owner broke is left alone.
            earlier = so_far[: -len(turns)]
            if earlier and note.title == digest.title_of(earlier):
                note = parsed(splice.set_key(note, "title", digest.title_of(so_far)))
            note = parsed(splice.set_key(note, "files", files or None))
            note = parsed(splice.set_key(note, "updated", timestamp(turns[-1].time)))
        return note
