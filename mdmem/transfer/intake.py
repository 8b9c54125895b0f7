"""Deciding what each incoming note becomes, and staging it in local state.

The stage outlives an interruption, so the next run need not prepare those notes again.
"""

import hashlib
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from mdmem.base.errors import MdmemError, invalid
from mdmem.base.home import private_folder
from mdmem.base.locks import locked
from mdmem.base.patterns import fold
from mdmem.base.place import Place
from mdmem.base.redaction import REDACTED
from mdmem.index.catalog import Problem
from mdmem.index.store import Store
from mdmem.memory.agent_rules import vetted
from mdmem.memory.context import Context
from mdmem.notes.dates import timestamp
from mdmem.notes.document import Document, parse_note
from mdmem.notes.names import (
    as_on_disk,
    copy_name,
    inside,
    is_note,
    numbered,
    through_link,
)
from mdmem.notes.write import blob_id, read_if_there
from mdmem.sync.policy import is_safe
from mdmem.transfer import composing
from mdmem.transfer.filing import Filing
from mdmem.transfer.incoming import Incoming, Verbatim, id_of
from mdmem.transfer.plan import Step, Transfer, apply, summarise

SAVED_EVERY = 200


class Intake:
    def __init__(self, context: Context, filing: Filing, stage: sqlite3.Connection) -> None:
        self.context, self.filing, self.stage = context, filing, stage
        self.steps: dict[str, Step] = {}
        self._displaced: dict[str, Step | None] = {}
        self.hashes: dict[str, str] = {}
        self.scratch = scratch_folder(context.place)
        self.first_error: MdmemError | None = None
        self.report = Transfer()
        self.verbatim = False
        """Whether an export comes in as it is."""
        self.sources, self.captured, self.taken = context.read(self._survey)

    def _survey(self, store: Store) -> tuple[dict[str, list[str]], dict[str, str], set[str]]:
        hidden, paths = self.context.hidden(store), store.paths()
        sources: dict[str, list[str]] = {}
        sourced = dict(store.catalog.rows("SELECT note, value FROM facets WHERE kind = '=source'"))
        for key in sourced.keys() - hidden:
            sources.setdefault(sourced[key], []).append(paths[key])
        live = store.catalog.having("type", "session") - sourced.keys() - hidden
        captured = {name: paths[key] for key in live if (name := store.marks_of(key).session)}
        return sources, captured, set(map(fold, paths.values()))

    @contextmanager
    def whole(self) -> Iterator[None]:
        """Nothing is kept of a file that turns out to be damaged."""
        self._displaced = {}
        try:
            yield
        except BaseException:
            for key, step in self._displaced.items():
                self.steps.update({key: step}) if step else self.steps.pop(key)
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
        spelled = self.context.redact(source)
        notes = map(self.context.load, sorted(self.sources.get(fold(spelled), ()), key=len))
        return next(
            (
                note
                for note in notes
                if note.get("source") == spelled
                and (REDACTED not in spelled or note.id == id_of(source))
            ),
            None,
        )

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
        earlier, before = self.steps.get(new.source), self.existing(new.source)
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
            self.taken -= {fold(earlier.path)} if earlier and not before else set()
            self._plan(new.source, self._prepared(new, source_hash, before, rank))

    def _prepared(
        self, new: Incoming, source_hash: str, before: Document | None, rank: float
    ) -> Step:
        context, where = self.context, None if before else self.filing.of(new.origin)
        old = blob_id(before.raw) if before else None
        how = (
            new.source,
            source_hash,
            old,
            where and where.folder,
            context.agent,
            context.settings.privacy_patterns,
        )
        key = hashlib.sha256(ascii(how).encode()).hexdigest()
        for row, path in self.stage.execute("SELECT rowid, path FROM notes WHERE key = ?", [key]):
            if path == before.path if before else self._is_free(path):
                return Step(path, row, old, where, rank)
        header, text = composing.composed(context, new, source_hash)
        if before:
            if before.get(composing.TEXT_KEY) != composing.text_hash(before.body):
                told = (
                    f"{before.path} was edited here; `mdmem history` has the text that is replaced"
                )
                self.report.warnings.append(told)
            note = vetted(context, before, composing.updated_note(context, before, header, text))[0]
        else:
            assert where
            path = self._free(where.folder + composing.name_for(context, new, header))
            header |= {key: value for key, value in where.keys.items() if value}
            header["agent"] = header.get("agent") or context.agent
            # An agent's import puts out of date only what comes with it.
            fresh = (
                {id_of(source) for source, step in self.steps.items() if step.where}
                if context.agent and header["supersedes"]
                else None
            )
            header["supersedes"] = [
                old for old in header["supersedes"] if fresh is None or old in fresh
            ]
            note = composing.created_note(context, path, header, text)
            if not where.writes and context.hides_path(path):
                raise MdmemError("forbidden", f"agents may not write to {path}")
        return Step(note.path, self._staged(key, note), old, where, rank)

    def _is_free(self, path: str) -> bool:
        return fold(path) not in self.taken and not os.path.lexists(self.context.place.root / path)

    def _free(self, path: str) -> str:
        folder, _, name = path.rpartition("/")
        names = numbered(f"{as_on_disk(self.context.place.root, folder)}/{name}")
        return next(filter(self._is_free, names))

    def add_verbatim(self, entry: Verbatim) -> None:
        """Nothing is overwritten."""
        context, root = self.context, self.context.place.root
        path, raw = inside(root, entry.path), entry.raw
        if not is_note(path) or not is_safe(path) or through_link(root, path):
            raise invalid("that is no place for a note")
        if not self.verbatim:
            clean = context.parse(path, context.redact(raw.decode(errors="replace")).encode())
            raw = composing.unapproved(context, vetted(context, None, clean)[0]).raw
        if read_if_there(root / path) not in (None, raw) or (root / path).is_dir():
            path, original = copy_name(path, blob_id(raw)), path
            self.report.warnings.append(f"{original} differs here, so the imported one is {path}")
        if read_if_there(root / path) == raw:
            self._plan(path, Step(path))
        else:
            self._plan(path, Step(path, self._staged(None, parse_note(path, raw))))

    def refuse(self, name: str, error: MdmemError) -> None:
        self.first_error = self.first_error or error
        self.report.problems.append(Problem(name, str(error)))

    def failure(self, otherwise: str) -> MdmemError:
        """One line, for when nothing came in."""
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
            apply(self.context, self.stage, steps, report, op, what)
        return report


def scratch_folder(place: Place) -> Path:
    """Emptied first: a run that was killed may have left a copy there that is not redacted."""
    shutil.rmtree(folder := place.state / "intake", ignore_errors=True)
    return private_folder(folder)


@contextmanager
def intake(context: Context, filing: Filing, *, dry_run: bool) -> Iterator[Intake]:
    """One at a time."""
    with context.checkout() as checkout:
        if not dry_run and (refusal := checkout.read_only()):
            raise refusal
    file = context.place.state / "intake.sqlite"
    with locked(file.with_suffix(".lock")):
        try:
            with closing(sqlite3.connect(file)) as stage:
                stage.execute(
                    "CREATE TABLE IF NOT EXISTS notes (key TEXT UNIQUE, path TEXT, raw BLOB)"
                )
                yield Intake(context, filing, stage)
        except sqlite3.Error as error:
            file.unlink()
            raise MdmemError(
                "storage", f"{file}: {error}", "check the disk, then try again"
            ) from None
        file.unlink()
