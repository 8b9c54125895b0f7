"""`ingest`: each document becomes a `source` note that records its origin and hash."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from mdmem.access.view import VaultView
from mdmem.documents.conversion import Documents
from mdmem.errors import MdmemError, invalid, over_limit, storage_errors
from mdmem.git.runner import without_credentials
from mdmem.index.scan import is_ignored
from mdmem.notes.names import displayable, is_note
from mdmem.ops.placement import placement
from mdmem.privacy.key_files import is_key_file
from mdmem.projects.workspace import Workspace
from mdmem.results.index import Progress
from mdmem.results.transfer import Transfer
from mdmem.transfer.download import fetch, is_url
from mdmem.transfer.file_access import readable
from mdmem.transfer.filing import Filing
from mdmem.transfer.incoming import Incoming
from mdmem.transfer.intake import NAMESAKE, Intake, intake
from mdmem.transfer.versions import earlier_version

# In a folder, these are skipped silently.
_NOT_DOCUMENTS = re.compile(
    r"(?i)^[.~]|^(node_modules|__pycache__|venv)$|[.-]lock(\.\w+)?$"
    r"|\.(png|jpe?g|gif|webp|ico|svg|heic|mp[34]|mov|wav|woff2?|ttf|pyc|so|dll|exe|o|class|jar)$"
)


@dataclass(frozen=True)
class Options:
    title: str | None = None
    tags: Sequence[str] = ()
    scope: str | None = None
    name: str | None = None
    """For bytes that come with none: a file name, which says what kind they are."""
    dry_run: bool = False


@dataclass(frozen=True)
class _Document:
    label: str
    source: str
    load: Callable[[], tuple[bytes, str]]
    name_is_reused: bool = False
    """Whether another document may come under the same source, as downloads and scans do."""


def _source_of(view: VaultView, file: Path) -> str:
    """Return a file's source. A file of a repository has the same one in every clone."""
    workspace = Workspace(view.location, os.fspath(file.parent))
    remote = workspace.repository.remote if workspace.repository else None
    if remote and workspace.root:
        return displayable(f"{remote}/{file.relative_to(workspace.root).as_posix()}")
    return displayable(str(file))


def _load(view: VaultView, file: Path) -> tuple[bytes, str]:
    file = readable(view, os.fspath(file))
    if file.stat().st_size > view.settings.limits_document:
        raise over_limit("it", "limits.document", view.settings.limits_document)
    return file.read_bytes(), displayable(file.name)


def _in_folder(view: VaultView, top: Path) -> Iterator[Path]:
    def wanted(path: Path, inside: str = "") -> bool:
        name = path.relative_to(top).as_posix()
        skipped = _NOT_DOCUMENTS.search(path.name) or path.is_symlink() or is_key_file(name)
        return not (skipped or path == view.location.root or is_ignored(top, name + inside))

    for folder, folders, names in os.walk(top):
        folders[:] = sorted(name for name in folders if wanted(Path(folder, name), "/-"))
        files = (Path(folder, name) for name in sorted(names))
        yield from (
            file for file in files if wanted(file) and file.is_file() and file.stat().st_size
        )


def _documents(view: VaultView, given: str | bytes, options: Options) -> Iterator[_Document]:
    if isinstance(given, bytes):
        if len(given) > view.settings.limits_document:
            raise over_limit("the input", "limits.document", view.settings.limits_document)
        key = options.name or options.title or hashlib.sha256(given).hexdigest()[:12]
        yield _Document("the input", f"input:{key}", lambda: (given, options.name or ""), True)
    elif is_url(given):
        source = without_credentials(given.partition("#")[0])
        yield _Document(
            view.redact(source),
            source,
            partial(fetch, given, view.settings, public_only=bool(view.agent)),
        )
    else:
        path = readable(view, given)
        if path.is_relative_to(view.location.root) and (path.is_dir() or is_note(path.name)):
            raise invalid(f"{given} is in the vault already", "name a document")
        for file in _in_folder(view, path) if path.is_dir() else [path]:
            label = displayable(file.relative_to(path).as_posix() if path.is_dir() else given)
            source = _source_of(view, file)
            yield _Document(label, source, partial(_load, view, file), os.path.isabs(source))


def ingest(
    view: VaultView, sources: Sequence[str | bytes], options: Options, progress: Progress | None
) -> Transfer:
    found = [each for given in sources for each in _documents(view, given, options)]
    if options.title and len(found) > 1:
        raise invalid("a title is for one document", "leave it out")
    filing = Filing(view, placement(view, options.scope))
    with (
        intake(view, filing, dry_run=options.dry_run) as taking,
        Documents(view.settings, taking.scratch) as documents,
    ):
        for number, each in enumerate(found, 1):
            try:
                with storage_errors():
                    _take(taking, documents, each, options)
            except MdmemError as error:
                taking.refuse(each.label, error)
            if progress:
                progress("ingest", number, len(found))
        if taking.steps:
            if len(found) == 1:
                what = found[0].label.rpartition("/")[2]
            else:
                what = f"{len(found):,} documents"
            return taking.finish("ingest", view.redact(what), dry_run=options.dry_run)
    raise taking.failure("there is no document there")


def _take(taking: Intake, documents: Documents, document: _Document, options: Options) -> None:
    data, name = document.load()
    digest = hashlib.sha256(data).hexdigest()
    namesakes = taking.namesakes(document.source)
    if any(taking.is_current(source, digest) for source in namesakes):
        if options.tags or options.title:
            taking.report.warnings.append(f"{document.label} is unchanged, so its note is too")
        return
    made = documents.convert(data, name)
    taking.report.warnings += [f"{document.label} {each}" for each in made.warnings]
    source = document.source
    if document.name_is_reused and namesakes:
        earlier = earlier_version(made.text, namesakes.values())
        own = f"{source}{NAMESAKE}{digest[:8]}"
        source = next((key for key, note in namesakes.items() if note is earlier), own)
        if not earlier:
            other = next(iter(namesakes.values())).path
            taking.report.warnings.append(f"{document.label} is unlike {other}, which stays")
    title = options.title or made.title or name
    taking.add(
        Incoming(
            source,
            title,
            "source",
            made.text,
            tags=options.tags,
            keys={"private": made.private or None},
            hash=digest,
        )
    )
