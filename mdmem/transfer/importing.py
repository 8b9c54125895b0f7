"""`import`: a file, a folder or a ZIP of chats, transcripts or another tool's memories."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import IO

from mdmem.access.history import ids_out_of_reach
from mdmem.access.view import VaultView
from mdmem.capture.omissions import Omitted, kind_of
from mdmem.documents import archives
from mdmem.errors import MdmemError, invalid, storage_errors
from mdmem.results.index import Progress
from mdmem.results.listing import Problem
from mdmem.results.transfer import Transfer, list_omitted
from mdmem.text import counted
from mdmem.transfer.backup import MANIFEST
from mdmem.transfer.file_access import readable
from mdmem.transfer.filing import Filing
from mdmem.transfer.formats import ODD_SHAPE, read_item
from mdmem.transfer.incoming import Incoming, Verbatim
from mdmem.transfer.intake import Intake, intake
from mdmem.transfer.items import Item, Unknown, file_item, in_folder, in_zip

# In a folder or an archive, other files are attachments, and these come with the exports.
_WORTH_REPORTING = re.compile(r"(?i)\.(jsonl?|db|sqlite3?)$")
_COMPANIONS = re.compile(
    r"(?i)(users?|user_settings|message_feedback|model_comparisons|logs|settings"
    r"|shared_conversations|group_chats|shopping|sora|export_manifest|sessions-index|config"
    r"|conversation_asset_file_names|.*\.meta)\.json"
)
_MOST_EXPLAINED = 10
_SQLITE_JOURNALS = ("-wal", "-shm")
_UNKNOWN = "it is no chat export, transcript or memory store that mdmem knows"


def import_from(
    view: VaultView,
    names: Sequence[str],
    *,
    verbatim: bool,
    again: bool,
    dry_run: bool,
    progress: Progress | None,
) -> Transfer:
    paths = [readable(view, name) for name in names]
    with intake(view, Filing(view), dry_run=dry_run) as taking:
        taking.verbatim = verbatim and not view.agent
        taking.unwanted = ids_out_of_reach(view, removed=not again or bool(view.agent))
        reader = _FileReader(taking, progress)
        for path in paths:
            items = list(in_folder(path)) if path.is_dir() else [file_item(path, path.name)]
            for item in items:
                reader.take(item, named=not path.is_dir(), depth=0)
        report = taking.report
        report.omitted = _in_order(view, reader.omitted)
        if count := len(taking.left_out):
            why = "" if view.agent else ", as they were removed before; --again brings them back"
            report.warnings.append(f"left out {counted(count, 'note')}{why}")
        has_notes = taking.steps or taking.left_out
        if has_notes or (not report.problems and any(map(Path.is_file, paths))):
            report.warnings += reader.empty_named if has_notes else reader.empty[:_MOST_EXPLAINED]
            what = view.redact(", ".join(path.name for path in paths))
            return taking.finish("import", what, dry_run=dry_run)
    why = f" ({reader.empty[0]})" if reader.empty else ""
    raise taking.failure(f"{', '.join(names)} holds nothing that can be imported{why}")


def _in_order(view: VaultView, omitted: Mapping[str, int]) -> dict[str, int]:
    """Sort the kinds by count. Those named by a format are mostly bookkeeping, and go last."""
    counts: Counter[str] = Counter()
    for kind, count in omitted.items():
        counts[view.redact(kind)] += count
    return dict(sorted((+counts).items(), key=lambda pair: (":" in pair[0], -pair[1], pair[0])))


def _within_reach(view: VaultView, item: Item) -> Item:
    """Apply an agent's limits to the item, and to the files beside it that readers also open."""
    path = item.path
    if not view.agent or not path:
        return item

    def beside(name: str) -> IO[bytes]:
        with suppress(MdmemError):
            return open(readable(view, os.fspath(path.parent / name)), "rb")
        raise FileNotFoundError(name)

    readable(view, os.fspath(path))
    return replace(item, beside=beside)


class _FileReader:
    """This hands what files hold to an intake, and accounts for the rest."""

    def __init__(self, taking: Intake, progress: Progress | None) -> None:
        self.taking = taking
        self.view = taking.view
        self.progress = progress
        self.omitted: Counter[str] = Counter()
        self.empty: list[str] = []
        """Why each file of a known format gave no note."""
        self.empty_named: list[str] = []
        """The same, for only the files that the caller named."""

    def take(self, item: Item, *, named: bool, depth: int) -> bool:
        """Read a file or an archive, and tell whether the report accounts for it by name."""
        try:
            with storage_errors(), archives.damage(), ExitStack() as stack:
                item = _within_reach(self.view, item)
                stream = stack.enter_context(item.open())
                is_zip = stream.read(2) == archives.MAGIC and (
                    named or item.name.lower().endswith(".zip")
                )
                if not is_zip or depth > 1:
                    with self.taking.whole():
                        self._read(item, named=named)
                    return True
                limit = self.view.settings.limits_archive
                archive = stack.enter_context(archives.open_zip(stream, "limits.archive", limit))
                if MANIFEST in archive.namelist():
                    raise invalid("it is a backup", "restore it with `mdmem init PATH --from FILE`")
                known = [self.take(each, named=False, depth=depth + 1) for each in in_zip(archive)]
                if named and not any(known):
                    raise Unknown
                return any(known)
        except Unknown:
            return self._unknown(item, named=named)
        except MdmemError as error:
            self.taking.refuse(item.name, error)
            return True

    def _unknown(self, item: Item, *, named: bool) -> bool:
        is_data = _WORTH_REPORTING.search(item.name) and not _COMPANIONS.fullmatch(item.file_name)
        if named or is_data:
            reason = f"{_UNKNOWN}; for a document, use `mdmem ingest`"
            self.taking.report.problems.append(Problem(item.name, reason))
            return True
        if not item.name.endswith(_SQLITE_JOURNALS):  # These are read with their database.
            self.omitted[kind_of("file", PurePosixPath(item.name).suffix.lower())] += 1
        return False

    def _read(self, item: Item, *, named: bool) -> None:
        """Take in a file's notes. If it turns out to be damaged, nothing of it is counted."""
        settings = self.view.settings
        problems = []
        omitted: Counter[str] = Counter()
        has_notes = False
        for each in read_item(item, settings, self.taking.scratch):
            if isinstance(each, Problem):
                problems.append(each)
            elif isinstance(each, Omitted):
                omitted[each.kind] += each.number
            elif problem := self._add(item, each):
                problems.append(problem)
            elif isinstance(each, Verbatim):
                has_notes = True
            else:
                if each.talk:
                    omitted.update(each.talk.omissions(settings))
                if each.is_empty:
                    omitted["empty conversation" if each.talk else "empty memory"] += 1
                else:
                    has_notes = True
        self.taking.report.problems += problems
        self.omitted.update(omitted)
        if not has_notes and not problems:
            held = list_omitted(_in_order(self.view, omitted))
            why = f"it holds only {held}" if held else "it has no conversations or memories in it"
            self.empty.append(f"{item.name} gave no note, as {why}")
            if named:
                self.empty_named.append(self.empty[-1])

    def _add(self, item: Item, new: Incoming | Verbatim) -> Problem | None:
        problem = None
        try:
            if isinstance(new, Verbatim):
                self.taking.add_verbatim(new)
            else:
                self.taking.add(new)
        except (MdmemError, *ODD_SHAPE) as error:
            why = "one of its fields is of an odd kind"
            if isinstance(error, MdmemError):
                why = str(error)
            name = new.path if isinstance(new, Verbatim) else new.source
            problem = Problem(f"{item.name}, {self.view.redact(name)}", why)
        if self.progress:
            self.progress("import", len(self.taking.steps), 0)
        return problem
