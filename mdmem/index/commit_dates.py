"""When git first saw each note, for notes that give no date of their own."""

import json
import os
from contextlib import suppress
from pathlib import Path

from mdmem.errors import MdmemError
from mdmem.git.runner import Git, split_z
from mdmem.index.catalog import EACH, Catalog
from mdmem.notes.dates import timestamp
from mdmem.notes.names import displayable, is_note

# The folder may be anyone's clone, and reading its log must reach no remote.
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none"}
_UNDATED = """SELECT 1 FROM notes LEFT JOIN commit_dates USING (path)
    WHERE id > ? AND created IS NULL AND first IS NULL LIMIT 1"""
_REDATED = f"""SELECT 1 FROM notes JOIN commit_dates USING (path)
    WHERE path IN {EACH} AND created IS NULL AND first < modified LIMIT 1"""


def _head_stamp(git_dir: Path) -> str:
    """Return text that changes when HEAD moves, read without starting git."""
    parts = []
    with suppress(OSError):
        head = (git_dir / "HEAD").read_text("utf-8", "replace").strip()
        parts.append(head)
        for name in (head.removeprefix("ref: "), "packed-refs", "reftable", "logs/HEAD"):
            with suppress(OSError):
                status = os.stat(git_dir / name)
                parts.append(f"{status.st_mtime_ns} {status.st_ino}")
    return " ".join(parts)


def _all_are_dated(catalog: Catalog) -> bool:
    """Say whether every note has a date of its own or a first commit, so that git can wait."""
    checked = catalog.load_state("dated_up_to") or 0
    last = catalog.column("SELECT max(id) FROM notes")[0] or 0
    if catalog.rows(_UNDATED, checked):
        return False
    if last > checked:
        catalog.save_state("dated_up_to", last)
    return True


def update_commit_dates(catalog: Catalog, git: Git) -> None:
    """Read the commits made since the last call."""
    stamp = _head_stamp(git.git_dir)
    if not stamp or stamp == catalog.load_state("head_stamp") or _all_are_dated(catalog):
        return
    known = catalog.load_state("head")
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
        fields = iter(split_z(log))
        when = ""
        dated = []
        for field in fields:
            if field.startswith("\x01"):
                known, seconds = field[1:].split()
                when = timestamp(int(seconds))
                continue
            first = when
            if field.lstrip().startswith("R"):
                sql = "SELECT first FROM commit_dates WHERE path = ?"
                first = next(iter(catalog.column(sql, displayable(next(fields)))), when)
            path = displayable(next(fields))
            if is_note(path):
                catalog.rows("INSERT OR IGNORE INTO commit_dates VALUES (?, ?)", path, first)
                dated.append(path)
        if catalog.rows(_REDATED, json.dumps(dated)):
            catalog.save_state("redated", catalog.redated + 1)
        catalog.save_state("head", known)
        catalog.save_state("head_stamp", stamp)
