"""`import`: a file, a folder or a ZIP of chats, transcripts or another tool's memories."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from mdmem.base.errors import MdmemError, invalid, storage_errors
from mdmem.index.catalog import Problem
from mdmem.memory.context import Context
from mdmem.memory.indexing import Progress
from mdmem.transfer import archives
from mdmem.transfer.backup import MANIFEST
from mdmem.transfer.filing import Filing
from mdmem.transfer.formats import ODD_SHAPE, read_item
from mdmem.transfer.incoming import Verbatim
from mdmem.transfer.intake import Intake, intake
from mdmem.transfer.items import Item, Unknown, file_item, in_folder, in_zip
from mdmem.transfer.plan import Transfer
from mdmem.transfer.reach import readable

# In a folder or an archive, other files are attachments, and these come with the exports.
_WORTH_A_WORD = re.compile(r"(?i)\.(jsonl?|db|sqlite3?)$")
_COMPANIONS = re.compile(
    r"(?i)(users?|user_settings|projects|memories|message_feedback|model_comparisons|logs|settings"
    r"|shared_conversations|group_chats|shopping|sora|export_manifest|sessions-index|config"
    r"|conversation_asset_file_names|.*\.meta)\.json"
)
_UNKNOWN = "it is no chat export, transcript or memory store that mdmem knows"


def import_from(
    context: Context,
    names: Sequence[str],
    *,
    verbatim: bool,
    dry_run: bool,
    progress: Progress | None,
) -> Transfer:
    paths = [readable(context, name) for name in names]
    with intake(context, Filing(context), dry_run=dry_run) as taking:
        taking.verbatim = verbatim
        for path in paths:
            items = list(in_folder(path)) if path.is_dir() else [file_item(path, path.name)]
            for item in items:
                _take(taking, item, progress, named=not path.is_dir(), depth=0)
        if taking.steps or (not taking.report.problems and any(map(Path.is_file, paths))):
            what = context.redact(", ".join(path.name for path in paths))
            return taking.finish("import", what, dry_run=dry_run)
    raise taking.failure(f"{', '.join(names)} holds nothing that can be imported")


def _within_reach(context: Context, item: Item) -> Item:
    """Readers also open what lies beside a file, and an agent's limits hold for that too."""
    if not (context.agent and (path := item.path)):
        return item

    def beside(name: str) -> IO[bytes]:
        with suppress(MdmemError):
            return open(readable(context, os.fspath(path.parent / name)), "rb")
        raise FileNotFoundError(name)

    readable(context, os.fspath(path))
    return replace(item, beside=beside)


def _take(
    taking: Intake, item: Item, progress: Progress | None, *, named: bool, depth: int
) -> None:
    context, problems = taking.context, taking.report.problems
    try:
        with storage_errors(), archives.damage(), ExitStack() as stack:
            item = _within_reach(context, item)
            stream = stack.enter_context(item.open())
            is_zip = stream.read(2) == archives.MAGIC and (
                named or item.name.lower().endswith(".zip")
            )
            if not is_zip or depth > 1:
                with taking.whole():
                    problems += list(_read(taking, item, progress))
                return
            limit = context.settings.limits_archive
            archive = stack.enter_context(archives.open_zip(stream, "limits.archive", limit))
            if MANIFEST in archive.namelist():
                raise invalid("it is a backup", "restore it with `mdmem init PATH --from FILE`")
            before = len(taking.steps), len(problems)
            for member in in_zip(archive):
                _take(taking, member, progress, named=False, depth=depth + 1)
            if before == (len(taking.steps), len(problems)) and named:
                raise Unknown
    except Unknown:
        if named or (_WORTH_A_WORD.search(item.name) and not _COMPANIONS.fullmatch(item.file_name)):
            problems.append(Problem(item.name, f"{_UNKNOWN}; for a document, use `mdmem ingest`"))
    except MdmemError as error:
        taking.refuse(item.name, error)


def _read(taking: Intake, item: Item, progress: Progress | None) -> Iterator[Problem]:
    context = taking.context
    for each in read_item(item, context.settings, taking.scratch):
        if isinstance(each, Problem):
            yield each
            continue
        try:
            taking.add_verbatim(each) if isinstance(each, Verbatim) else taking.add(each)
        except (MdmemError, *ODD_SHAPE) as error:
            why = (
                str(error)
                if isinstance(error, MdmemError)
                else "one of its fields is of an odd kind"
            )
            name = each.path if isinstance(each, Verbatim) else each.source
            yield Problem(f"{item.name}, {context.redact(name)}", why)
        if progress:
            progress("import", len(taking.steps), 0)
