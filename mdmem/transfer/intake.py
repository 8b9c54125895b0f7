"""Deciding what each incoming note becomes, and staging it in local state.

The stage outlives an interruption, so the next run need not prepare those notes again.
"""

import hashlib
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path

from mdmem.access.change import Change
from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.config.location import VaultLocation
from mdmem.errors import MdmemError, forbidden, invalid
from mdmem.files.locks import locked
from mdmem.files.patterns import fold
from mdmem.files.state import private_folder
from mdmem.git.objects import blob_id
from mdmem.notes.copies import copy_name
from mdmem.notes.dates import timestamp
from mdmem.notes.document import Document, parse_note
from mdmem.notes.names import as_on_disk, inside, is_note, is_safe, numbered, through_link
from mdmem.privacy.redaction import REDACTED
from mdmem.results.listing import Problem
from mdmem.results.transfer import Transfer
from mdmem.transfer import composing
from mdmem.transfer.filing import Filing
from mdmem.transfer.incoming import Incoming, Verbatim, id_of
from mdmem.transfer.plan import Step, apply, summarise
from mdmem.transfer.reimport import with_edits

SAVED_EVERY = 200
NAMESAKE = "#other-"
"""This and part of its hash follow the source of a document whose name was taken."""


class Intake:
    def __init__(self, view: VaultView, filing: Filing, stage: sqlite3.Connection) -> None:
        self.view = view
        self.filing = filing
        self.stage = stage
        self.steps: dict[str, Step] = {}
        self._displaced: dict[str, Step | None] = {}
        self.hashes: dict[str, str] = {}
        self.scratch = scratch_folder(view.location)
        self.first_error: MdmemError | None = None
        self.report = Transfer()
        self.verbatim = False
        """Whether an export comes in as it is."""
        self.unwanted: set[str] = set()
        """The ids of the notes that are not to come in again."""
        self.left_out: set[str] = set()
        self.sources, self.captured, self.taken = view.read(self._survey)

    def _survey(self, notes: Snapshot) -> tuple[dict[str, list[str]], dict[str, str], set[str]]:
        """Return the paths of each source's notes, each captured session's, and all in use."""
        paths = notes.paths()
        sourced = {key: source for source, key in notes.facets("=source")}
        sources: dict[str, list[str]] = {}
        for key, source in sourced.items():
            sources.setdefault(source, []).append(paths[key])
        live = notes.of_type("session") - sourced.keys()
        captured = {name: paths[key] for key in live if (name := notes.metadata_of(key).session)}
        return sources, captured, set(map(fold, paths.values()))

    @contextmanager
    def whole(self) -> Iterator[None]:
        """Keep nothing of a file that turns out to be damaged."""
        self._displaced = {}
        try:
            yield
        except BaseException:
            for key, step in self._displaced.items():
                if step:
                    self.steps[key] = step
                else:
                    del self.steps[key]
            raise

    def _plan(self, key: str, step: Step) -> None:
        self._displaced.setdefault(key, self.steps.get(key))
        self.steps[key] = step
        self.taken.add(fold(step.path))

    def _staged(self, key: str | None, note: Document) -> int | None:
        row = self.stage.execute(
            "REPLACE INTO notes VALUES (?, ?, ?)", (key, note.path, note.raw)
        ).lastrowid
        if row and row % SAVED_EVERY == 0:
            self.stage.commit()
        return row

    def existing(self, source: str) -> Document | None:
        spelled = self.view.redact(source)
        for path in sorted(self.sources.get(fold(spelled), ()), key=len):
            note = self.view.load(path)
            if note.get("source") != spelled:
                continue
            if REDACTED not in spelled or note.id == id_of(source):
                return note
        return None

    @cached_property
    def _namesake_hashes(self) -> dict[str, list[str]]:
        hashes: dict[str, list[str]] = {}
        for source in self.sources:
            name, _, short_hash = source.rpartition(NAMESAKE)
            if name:
                hashes.setdefault(name, []).append(short_hash)
        return hashes

    def namesakes(self, source: str) -> dict[str, Document]:
        """Return the note of each document that came from `source`, by its own source."""
        hashes = self._namesake_hashes.get(fold(self.view.redact(source)), ())
        sources = [source, *(f"{source}{NAMESAKE}{each}" for each in hashes)]
        return {each: note for each in sources if (note := self.existing(each))}

    def is_current(self, source: str, source_hash: str) -> bool:
        note = self.existing(source)
        if not note or str(note.get(composing.HASH_KEY)) != source_hash:
            return False
        self._plan(source, Step(note.path))
        return True

    def add(self, new: Incoming) -> None:
        said = [event[:2] + event[5:7] for event in new.talk.events] if new.talk else new.text
        if not said and (new.talk or not new.title.strip()):
            return
        rank = new.talk.events[-1].time if new.talk else 0.0
        content = ascii((new.title, said, *map(new.keys.get, ("accepted", "pinned", "private"))))
        source_hash = new.hash or hashlib.sha256(content.encode()).hexdigest()
        earlier = self.steps.get(new.source)
        before = self.existing(new.source)
        if not before and id_of(new.source) in self.unwanted:
            self.left_out.add(new.source)
            return
        if earlier and not rank and self.hashes.get(new.source) != source_hash:
            raise invalid("another entry has the same id, and was taken instead")
        self.hashes.setdefault(new.source, source_hash)
        if earlier and earlier.rank >= rank:
            return
        outgrown = before and rank and str(before.get(composing.LAST_KEY) or "") > timestamp(rank)
        if before and (outgrown or str(before.get(composing.HASH_KEY)) == source_hash):
            self._plan(new.source, Step(before.path, rank=rank))
        elif not before and new.talk and (live := self.captured.get(new.talk.session)):
            self._plan(new.source, Step(live, rank=rank))
        else:
            if earlier and not before:
                self.taken.discard(fold(earlier.path))
            self._plan(new.source, self._prepared(new, source_hash, before, rank))

    def _prepared(
        self, new: Incoming, source_hash: str, before: Document | None, rank: float
    ) -> Step:
        view = self.view
        where = None if before else self.filing.of(new.origin)
        old = before.hash if before else None
        how = (
            new.source,
            source_hash,
            old,
            where.folder if where else None,
            view.agent,
            view.settings.privacy_patterns,
        )
        key = hashlib.sha256(ascii(how).encode()).hexdigest()
        for row, path in self.stage.execute("SELECT rowid, path FROM notes WHERE key = ?", [key]):
            reusable = path == before.path if before else self._is_free(path)
            if reusable:
                return Step(path, row, old, where, rank)
        redact = view.redact
        header, text = composing.composed(view, new, source_hash, redact)
        if before:
            text, warnings = with_edits(view, before, text)
            self.report.warnings += warnings
            note = composing.updated_note(view, before, header, text)
            view.check(Change(before, note))
        else:
            assert where
            path = self._free(where.folder + composing.name_for(view, new, header))
            header |= {key: value for key, value in where.keys.items() if value}
            header["agent"] = header.get("agent") or view.agent
            if view.agent and header["supersedes"]:
                # An agent's import puts out of date only what comes with it.
                fresh = self._new_ids()
                header["supersedes"] = [each for each in header["supersedes"] if each in fresh]
            note = composing.created_note(view, path, header, text)
            view.check(Change(None, note, arrives_with=header["supersedes"]))
        self.report.warnings += [f"{note.path}: {each}" for each in redact.warnings]
        return Step(note.path, self._staged(key, note), old, where, rank)

    def _new_ids(self) -> set[str]:
        return {id_of(source) for source, step in self.steps.items() if step.where}

    def _is_free(self, path: str) -> bool:
        return fold(path) not in self.taken and not os.path.lexists(self.view.location.root / path)

    def _free(self, path: str) -> str:
        folder, _, name = path.rpartition("/")
        names = numbered(f"{as_on_disk(self.view.location.root, folder)}/{name}")
        return next(filter(self._is_free, names))

    def add_verbatim(self, entry: Verbatim) -> None:
        """Plan a note of an export. Nothing is overwritten."""
        view = self.view
        root = self.view.location.root
        note = parse_note(inside(root, entry.path), entry.raw)
        if not is_note(note.path) or not is_safe(note.path) or through_link(root, note.path):
            raise invalid("that is no place for a note")
        if not self.verbatim:
            if self._is_there(note):  # It is the vault's own, whatever an import would do to it.
                self._plan(note.path, Step(note.path))
                return
            redact = view.redact
            clean = view.parse(note.path, redact(note.text).encode())
            self.report.warnings += [f"{note.path}: {each}" for each in redact.warnings]
            checked = view.check(Change(None, composing.unapproved(view, clean))).after
            assert checked
            note = checked
        original = note.path
        if os.path.lexists(root / original) and not self._is_there(note):
            if view.agent and not view.load_if_there(original):
                raise forbidden(f"write to {original}", "choose another path")
            note = parse_note(copy_name(original, blob_id(note.raw)), note.raw)
            self.report.warnings.append(
                f"{original} differs here, so the imported one is {note.path}"
            )
        row = None if self._is_there(note) else self._staged(None, note)
        self._plan(note.path, Step(note.path, row))

    def _is_there(self, note: Document) -> bool:
        held = self.view.load_if_there(note.path, self.view.settings.limits_document)
        return held is not None and held.raw == note.raw

    def refuse(self, name: str, error: MdmemError) -> None:
        self.first_error = self.first_error or error
        self.report.problems.append(Problem(name, str(error)))

    def failure(self, otherwise: str) -> MdmemError:
        """Return the error for when nothing came in."""
        first, *rest = self.report.problems or [Problem("", otherwise)]
        more = f" ({len(rest):,} more failed too)" if rest else ""
        code = self.first_error.code if self.first_error else "invalid"
        cause, _, hint = first.reason.partition("; ")
        return MdmemError(code, f"{first.path}: {cause}{more}".removeprefix(": "), hint)

    def finish(self, op: str, what: str, *, dry_run: bool) -> Transfer:
        report, steps = self.report, self.steps.values()
        report.dry_run = dry_run
        summarise(steps, report)
        self.stage.commit()
        if steps and not dry_run:
            apply(self.view, self.stage, steps, self._new_ids(), report, op, what)
        return report


def scratch_folder(location: VaultLocation) -> Path:
    """Return an empty folder: a run that was killed may have left unredacted text in it."""
    folder = location.state / "intake"
    shutil.rmtree(folder, ignore_errors=True)
    return private_folder(folder)


@contextmanager
def intake(view: VaultView, filing: Filing, *, dry_run: bool) -> Iterator[Intake]:
    """Yield an intake, once no other is running."""
    if not dry_run:
        view.require_writable()
    file = view.location.state / "intake.sqlite"
    with locked(file.with_suffix(".lock")):
        try:
            with closing(sqlite3.connect(file)) as stage:
                stage.execute(
                    "CREATE TABLE IF NOT EXISTS notes (key TEXT UNIQUE, path TEXT, raw BLOB)"
                )
                yield Intake(view, filing, stage)
        except sqlite3.Error as error:
            file.unlink()
            raise MdmemError(
                "storage", f"{file}: {error}", "check the disk, then try again"
            ) from None
        file.unlink()
