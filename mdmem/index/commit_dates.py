"""When git first saw each note, for notes that give no date of their own."""

import json
import os
from contextlib import suppress
from pathlib import Path

from mdmem.base.errors import MdmemError
from mdmem.base.git import Git, split_z
from mdmem.index.catalog import EACH, Catalog
from mdmem.notes.dates import timestamp
from mdmem.notes.names import displayable, is_note

# The folder may be anyone's clone, and reading its log must reach no remote.
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none"}
_REDATED = f"""SELECT 1 FROM notes JOIN commit_dates USING (path)
    WHERE path IN {EACH} AND created IS NULL AND first < modified LIMIT 1"""


def _head_stamp(git_dir: Path) -> str:
    """Text that changes when HEAD moves, read without starting git."""
    parts = []
    with suppress(OSError):
        parts.append(head := (git_dir / "HEAD").read_text("utf-8", "replace").strip())
        for name in (head.removeprefix("ref: "), "packed-refs", "reftable", "logs/HEAD"):
            with suppress(OSError):
                status = os.stat(git_dir / name)
                parts.append(f"{status.st_mtime_ns} {status.st_ino}")
    return " ".join(parts)


def update_commit_dates(catalog: Catalog, git: Git) -> None:
    """Read the commits made since the last call."""
    stamp = _head_stamp(git.git_dir)
    if not stamp or stamp == catalog.recall("head_stamp"):
        return
    known = catalog.recall("head")
    try:
        log = git.run(
            *("log", "--reverse", "--topo-order", "--ignore-missing", "--format=%x01%H %at"),
            *("-z", "--name-status", "--diff-filter=AR", "-M", "-l200", "--no-ext-diff"),
            *("HEAD", *([f"^{known}"] if known else []), "--"),
            env=_OFFLINE,
        )
    except MdmemError:
        log = b""  # Without a readable history, file times serve.
    with catalog.transaction():
        fields, when, dated = iter(split_z(log)), "", []
        for field in fields:
            if field.startswith("\x01"):
                known, seconds = field[1:].split()
                when = timestamp(int(seconds))
                continue
            first = when
            if field.lstrip().startswith("R"):
                sql = "SELECT first FROM commit_dates WHERE path = ?"
                first = next(iter(catalog.column(sql, displayable(next(fields)))), when)
            if is_note(path := displayable(next(fields))):
                catalog.rows("INSERT OR IGNORE INTO commit_dates VALUES (?, ?)", path, first)
                dated.append(path)
        if catalog.rows(_REDATED, json.dumps(dated)):
            catalog.remember("redated", catalog.redated + 1)
        catalog.remember("head", known)
        catalog.remember("head_stamp", stamp)
