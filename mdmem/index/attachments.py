"""Reading the PDFs and other documents that lie in a vault.

A catch-up only lists them as waiting, since one can take minutes to read. Their text is kept by
their content, so that a move or a new index reads none again.
"""

import hashlib
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING

from mdmem.config.sources import REPO_DOCS
from mdmem.errors import MdmemError, over_limit
from mdmem.files.locks import locked
from mdmem.files.state import private_folder, read_if_there, write_state
from mdmem.index.attachment_names import remember_naming
from mdmem.index.record import Reading
from mdmem.index.scan import FileState, is_racy, stamp_of
from mdmem.index.store import Store

if TYPE_CHECKING:
    from mdmem.documents.conversion import Documents
    from mdmem.index.index import Index

# Raise it when documents are read differently.
TEXT_VERSION = 1
NEEDS_EXTRA = (
    "Office files and EPUBs are not searched without the extra `documents`;"
    " install mdmem[documents], and run `mdmem index`"
)


def _folder(index: "Index") -> Path:
    return index.location.state / "attachments"


def _file(index: "Index", digest: str) -> Path:
    return _folder(index) / f"{digest}-{TEXT_VERSION}.md"


def waiting(store: Store) -> list[str]:
    sql = "SELECT path FROM files WHERE hash IS NULL AND problem IS NULL"
    if store.source == REPO_DOCS:
        return []
    return store.cached("waiting", lambda: store.catalog.column(sql))


def readable(store: Store) -> list[str]:
    """Return the waiting ones that this installation can read."""

    def find() -> list[str]:
        from mdmem.documents.conversion import has_readers, needs_extra

        return waiting(store) if has_readers() else [*filterfalse(needs_extra, waiting(store))]

    return store.cached("readable", find) if waiting(store) else []


def text_of(index: "Index", store: Store, path: str) -> bytes | None:
    """Return the text that the index has of an attachment."""
    state = store.catalog.files_at([path]).get(path)
    return read_if_there(_file(index, state.hash)) if state and state.hash else None


def forget_texts(index: "Index") -> None:
    shutil.rmtree(_folder(index), ignore_errors=True)


def read_waiting(index: "Index", progress: Callable[[int, int], None]) -> int:
    """Index each waiting attachment, and return how many were. Searches go on meanwhile."""
    indexed = 0
    if paths := index.use(readable):
        from mdmem.documents.conversion import Documents

        with Documents(index.settings, private_folder(_folder(index))) as documents:
            for done, path in enumerate(paths):
                progress(done, len(paths))
                with locked(index.folder / "attachments.lock"):
                    indexed += _index_one(index, documents, path)
        progress(len(paths), len(paths))
    if index.source != REPO_DOCS:  # Its state is the vault's.
        index.use(partial(remember_naming, index))
        index.use(lambda store: store.cached("pruned", lambda: _prune(index, store)))
    return indexed


def _prune(index: "Index", store: Store) -> None:
    """Remove the text of attachments that are gone, and have any that is lost read again."""
    if not readable(store):
        files = store.catalog.files_at([store.paths()[key] for key in store.attachments()])
        kept = {_file(index, state.hash) for state in files.values() if state.hash}
        present = set(_folder(index).glob("*.md"))
        for path, state in files.items():
            if state.hash and _file(index, state.hash) not in present:
                store.catalog.rows("UPDATE files SET stamp = '' WHERE path = ?", path)
                index.hint([path])
        for file in present - kept:
            with suppress(OSError):
                file.unlink()


def _index_one(index: "Index", documents: "Documents", path: str) -> bool:
    """Return False for a file that has changed since it was listed."""
    from mdmem.index.extract import attachment_record

    listed = index.use(lambda store: store.catalog.files_at([path])).get(path)
    if not listed or listed.hash:
        return False
    state, record, problem = listed, None, None
    try:
        with open(index.root / path, "rb") as stream:
            status = os.fstat(stream.fileno())
            if stamp_of(status) != listed.stamp:
                return False
            racy = is_racy(status.st_mtime)
            data = stream.read(status.st_size)
        state = FileState(listed.stamp, hashlib.sha256(data).hexdigest(), racy)
        text = _text(index, documents, data, path, state.hash or "")
        record = attachment_record(path, text, status.st_mtime)
    except FileNotFoundError:
        return False
    except OSError as error:
        problem = error.strerror
    except MdmemError as error:
        problem = f"it is not searched: {error}"
    index.replace(path, listed, Reading(state, record, problem))
    return True


def _text(index: "Index", documents: "Documents", data: bytes, path: str, digest: str) -> bytes:
    text = read_if_there(_file(index, digest))
    if text is None:
        # The first line is empty, so that no rule at the top can pass for frontmatter.
        text = f"\n{documents.by_page(data, path)}\n".encode(errors="replace")
        if len(text) > index.settings.limits_note:
            raise over_limit("its text", "limits.note", index.settings.limits_note)
        write_state(_file(index, digest), text, durable=False)
    return text
