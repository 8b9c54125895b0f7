"""Moving events from the spool into one note for each session.

A note is only ever appended to, so what its owner edits or cuts meanwhile stays that way.
"""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from mdmem.access.change import Change
from mdmem.access.unrestricted import unrestricted
from mdmem.access.view import VaultView
from mdmem.capture import digest
from mdmem.capture.archive import archived
from mdmem.capture.auto_handoff import handoff_changes
from mdmem.capture.digest import Turn
from mdmem.capture.events import ANSWER, END, PROMPT, TOOL
from mdmem.capture.session_notes import code_keys, session_note, session_path, would_publish
from mdmem.capture.spool import Source, SpooledEvent, is_captured, read_spool, spool_folder
from mdmem.config.location import VaultLocation
from mdmem.errors import MdmemError, storage_errors
from mdmem.files.locks import locked
from mdmem.files.patterns import fold
from mdmem.files.state import read_json, short_hash, write_json
from mdmem.notes import splice
from mdmem.notes.dates import timestamp
from mdmem.notes.document import Document, encoded
from mdmem.ops.placement import placement, start_project
from mdmem.ops.projects import names_of
from mdmem.projects.caller import Caller
from mdmem.projects.scope import goes_by
from mdmem.projects.uncommitted import uncommitted_in
from mdmem.recall.instruction_files import refresh_sections
from mdmem.results.sessions import CaptureResult, OpenSession

# An ended session's files are kept this long, so that no late event meets their removal.
KEPT_SECONDS = 86400
GIVEN_UP_SECONDS = 30 * 86400
TO_SUMMARISE = "summarise"


def _progress_file(spool: Path) -> Path:
    return spool.with_suffix(".done")


def note_of_spool(spool: Path) -> str | None:
    """Return the path at which a session's note was last written, if it has one yet."""
    return read_json(_progress_file(spool)).get("note")


def open_sessions(location: VaultLocation) -> list[OpenSession]:
    found = []
    for file in sorted(spool_folder(location).glob("*.jsonl")):
        with suppress(FileNotFoundError):
            state = read_json(_progress_file(file))
            status = file.stat()
            if state.get("closed") == status.st_size:
                continue
            if records := read_spool(file):
                source = records[-1].source
                session = OpenSession(
                    agent=source.agent,
                    session=source.session,
                    folder=source.root,
                    events=sum(record.end > state.get("written", 0) for record in records),
                    last_event=timestamp(status.st_mtime),
                    note=state.get("note"),
                    problem=state.get("problem"),
                )
                found.append(session)
    return found


def write_sessions(view: VaultView, *, end_all: bool = False) -> CaptureResult:
    """Write the turns that have finished, and close the sessions that have ended or gone idle."""
    done = CaptureResult([], [], [])
    folder = spool_folder(view.location)
    if not folder.is_dir():
        return done
    with locked(folder / "spool.lock"):
        for file in sorted(folder.glob("*.jsonl"), key=os.path.getmtime):
            state = read_json(_progress_file(file))
            status = file.stat()
            idle = time.time() - status.st_mtime
            closed = state.get("closed") == status.st_size
            if (closed and idle > KEPT_SECONDS) or ("problem" in state and idle > GIVEN_UP_SECONDS):
                _progress_file(file).unlink(missing_ok=True)
                file.unlink()
                continue
            over = end_all or idle > view.settings.capture_idle
            if closed or (state.get("seen") == status.st_size and not over):
                continue
            try:
                with storage_errors():
                    done.paths.extend(_advance(view, file, state, status.st_size, over=over))
                state.pop("problem", None)
            except Exception as error:  # Even a bug must not hold up the sessions after this one.
                cause = str(error) if isinstance(error, MdmemError) else type(error).__name__
                state["problem"] = cause
                done.warnings.append(f"a session is not in a note yet: {cause}")
            if state != read_json(_progress_file(file)):
                write_json(_progress_file(file), state)
    return done


def _advance(
    view: VaultView, file: Path, state: dict[str, Any], size: int, *, over: bool
) -> list[str]:
    records = read_spool(file)
    repeats = digest.repeats(record.event for record in records)
    records = [record for record, repeated in zip(records, repeats, strict=True) if not repeated]
    if state.get("closed") and all(record.end <= state["closed"] for record in records):
        state |= {"seen": size, "closed": size}  # Only what it had already was sent again.
        return []
    pending = [record for record in records if record.end > state.get("written", 0)]
    over = over or bool(records and records[-1].event.kind == END)
    finished = pending if over else _finished(pending)
    events = [record.event for record in records if not finished or record.end <= finished[-1].end]
    so_far = _with_content(digest.turns_of(events))
    paths = []
    if (finished or over) and so_far:
        # The checkout may be on another branch by now than the one that was worked on.
        worked = next((r for r in reversed(records) if r.event.kind == TOOL), records[-1])
        left = next(filter(None, (r.source.uncommitted for r in reversed(records))), None)
        source = records[-1].source._replace(branch=worked.source.branch, uncommitted=left)
        session = _Session(view, source)
        if session.is_skipped:
            state["written"] = size
        elif session.note() or not digest.is_trivial(so_far):
            done = len(events) - len(finished)
            new = _with_content(digest.turns_of(events[done:], events[:done]))
            paths = session.write(new, so_far, over=over)
            if finished:
                state["written"] = finished[-1].end
            if paths:
                state["note"] = paths[0]
    state |= {"seen": size, "closed": size if over else None}
    return paths


def _with_content(turns: list[Turn]) -> list[Turn]:
    return [turn for turn in turns if not turn.is_empty]


def _finished(records: list[SpooledEvent]) -> list[SpooledEvent]:
    """Return the events up to the last turn's end. An interrupted turn ends at the next prompt."""
    ends = {ANSWER: 1, END: 1, PROMPT: 0}
    cuts = (at + ends[r.event.kind] for at, r in enumerate(records) if r.event.kind in ends)
    return records[: max(cuts, default=0)]


class _Session:
    def __init__(self, view: VaultView, source: Source) -> None:
        root, main_root = map(os.path.expanduser, (source.root, source.main_root))
        self.source = source
        self.has_checkout = not source.elsewhere and os.path.isdir(root)
        caller = Caller(source.agent, root if self.has_checkout else main_root, source.session)
        if source.elsewhere:
            caller = caller._replace(cwd=None, elsewhere=source.elsewhere)
        self.agents_view = view.as_caller(caller)
        self.view = unrestricted(self.agents_view)

    @property
    def is_skipped(self) -> bool:
        """Say whether capture was turned off since its events were recorded."""
        scope = self.view.scope
        settings = self.view.settings
        names = settings.capture_skip_projects
        project = scope.project
        if project and names:
            earlier = set(map(fold, names_of(self.view, project)))
            if any(goes_by(project, name) or fold(name) in earlier for name in names):
                return True
        return bool(scope.workspace.place) and not is_captured(
            settings, scope.workspace, self.source.agent
        )

    def note(self) -> Document | None:
        """Find the session's note by what it records, since it may have been moved."""
        path = session_path(self.view, self.source.session)
        return self.view.load(path) if path else None

    def write(self, new: list[Turn], so_far: list[Turn], *, over: bool) -> list[str]:
        """Write the new turns, and return the notes written, with the session's own first."""
        view = self.view
        source = self.source
        with view.transaction() as transaction:
            where = placement(view, "project")
            before = self.note()
            if before:
                note = self._extended(before, new, so_far)
            elif new:
                note = session_note(
                    view, where.folder, source.session, new, {"branch": source.branch}
                )
            else:
                return []  # Its owner has removed it.
            start_project(transaction, where)
            changes = [Change(before, note)]
            if over:
                changes += self._derived(where.folder, note, so_far)
                transaction.commit("capture", changes, f"Session: {note.title}")
            else:
                transaction.save_unfinished(changes[0], f"Session: {note.title}")
        if over and view.settings.llm_models:
            name = short_hash(note.path.encode())
            write_json(spool_folder(view.location) / TO_SUMMARISE / name, {"note": note.path})
        if over and view.settings.context_rewrite and not source.elsewhere:
            refresh_sections(view, view.scope.workspace.root)
        return [change.path for change in changes if change.after]

    def _derived(self, folder: str, note: Document, turns: list[Turn]) -> list[Change]:
        """Return the transcript and the handoff that an ended session leaves, if it may."""
        if not self.agents_view.policy.can_see(note):
            return []
        changes = archived(self.view, folder, self.source, note)
        repository = self.view.scope.workspace.repository if self.has_checkout else None
        if left := uncommitted_in(repository) if repository else self.source.uncommitted:
            changes += handoff_changes(self.view, folder, self.source.branch, note, turns, left)
        return [c for c in changes if not (c.after and would_publish(self.view, note, c.path))]

    def _extended(self, note: Document, turns: list[Turn], so_far: list[Turn]) -> Document:
        def parsed(text: str) -> Document:
            return self.view.parse(note.path, encoded(text))

        # A crash can come between writing a turn and recording that it is written.
        texts = list(map(digest.rendered, turns))
        body = note.body.rstrip()
        done = max(n for n in range(len(texts) + 1) if body.endswith("\n\n".join(texts[:n])))
        texts = texts[done:]
        if not texts:
            return note
        note = parsed(splice.append(note, "\n\n".join(texts)))
        with suppress(MdmemError):  # A header that its owner broke is left alone.
            earlier = so_far[: -len(turns)]
            if earlier and note.title == digest.title_of(earlier):
                note = parsed(splice.set_key(note, "title", digest.title_of(so_far)))
            for key, value in code_keys(turns, note).items():
                note = parsed(splice.set_key(note, key, value))
            note = parsed(splice.set_key(note, "updated", timestamp(turns[-1].time)))
        return note
