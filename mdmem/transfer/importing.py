"""`import`: a file, a folder or a ZIP of chats, transcripts or another tool's memories."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from mdmem.access.history import ids_out_of_reach
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError, invalid, storage_errors
from mdmem.results.index import Progress
from mdmem.results.listing import Problem
from mdmem.results.transfer import Transfer
from mdmem.text import counted
from mdmem.transfer import archives
from mdmem.transfer.backup import MANIFEST
from mdmem.transfer.file_access import readable
from mdmem.transfer.filing import Filing
from mdmem.transfer.formats import ODD_SHAPE, read_item
from mdmem.transfer.incoming import Verbatim
from mdmem.transfer.intake import Intake, intake
from mdmem.transfer.items import Item, Unknown, file_item, in_folder, in_zip

# In a folder or an archive, other files are attachments, and these come with the exports.
_WORTH_REPORTING = re.compile(r"(?i)\.(jsonl?|db|sqlite3?)$")
_COMPANIONS = re.compile(
    r"(?i)(users?|user_settings|projects|memories|message_feedback|model_comparisons|logs|settings"
    r"|shared_conversations|group_chats|shopping|sora|export_manifest|sessions-index|config"
    r"|conversation_asset_file_names|.*\.meta)\.json"
)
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
        for path in paths:
            items = list(in_folder(path)) if path.is_dir() else [file_item(path, path.name)]
            for item in items:
                _take(taking, item, progress, named=not path.is_dir(), depth=0)
        if count := len(taking.left_out):
            why = "" if view.agent else ", as they were removed before; --again brings them back"
            taking.report.warnings.append(f"left out {counted(count, 'note')}{why}")
        if (
            taking.steps
            or taking.left_out
            or (not taking.report.problems and any(map(Path.is_file, paths)))
        ):
            what = view.redact(", ".join(path.name for path in paths))
            return taking.finish("import", what, dry_run=dry_run)
    raise taking.failure(f"{', '.join(names)} holds nothing that can be imported")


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


def _take(
    taking: Intake, item: Item, progress: Progress | None, *, named: bool, depth: int
) -> None:
    view = taking.view
    problems = taking.report.problems
    try:
        with storage_errors(), archives.damage(), ExitStack() as stack:
            item = _within_reach(view, item)
            stream = stack.enter_context(item.open())
            is_zip = stream.read(2) == archives.MAGIC and (
                named or item.name.lower().endswith(".zip")
            )
            if not is_zip or depth > 1:
                with taking.whole():
                    problems += list(_read(taking, item, progress))
                return
            limit = view.settings.limits_archive
            archive = stack.enter_context(archives.open_zip(stream, "limits.archive", limit))
            if MANIFEST in archive.namelist():
                raise invalid("it is a backup", "restore it with `mdmem init PATH --from FILE`")
            before = len(taking.steps), len(problems)
            for member in in_zip(archive):
                _take(taking, member, progress, named=False, depth=depth + 1)
            if before == (len(taking.steps), len(problems)) and named:
                raise Unknown
    except Unknown:
        if named or (
            _WORTH_REPORTING.search(item.name) and not _COMPANIONS.fullmatch(item.file_name)
        ):
            problems.append(Problem(item.name, f"{_UNKNOWN}; for a document, use `mdmem ingest`"))
    except MdmemError as error:
        taking.refuse(item.name, error)


def _read(taking: Intake, item: Item, progress: Progress | None) -> Iterator[Problem]:
    view = taking.view
    for each in read_item(item, view.settings, taking.scratch):
        if isinstance(each, Problem):
            yield each
            continue
        try:
            if isinstance(each, Verbatim):
                taking.add_verbatim(each)
            else:
                taking.add(each)
        except (MdmemError, *ODD_SHAPE) as error:
            why = "one of its fields is of an odd kind"
            if isinstance(error, MdmemError):
                why = str(error)
            name = each.path if isinstance(each, Verbatim) else each.source
            yield Problem(f"{item.name}, {view.redact(name)}", why)
        if progress:
            progress("import", len(taking.steps), 0)
