"""When git first saw each note. In a team's vault, also who added it and what it was called."""

import json
import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mdmem.errors import MdmemError
from mdmem.git.runner import LOCAL_TIMEOUT_SECONDS, Git, split_z
from mdmem.index.catalog import EACH, Catalog
from mdmem.index.scan import MANY_FILES
from mdmem.notes.dates import timestamp
from mdmem.notes.names import displayable, is_note, without_suffix

# The folder may be anyone's clone, and reading its log must reach no remote.
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "GIT_LITERAL_PATHSPECS": "0"}
_FORMAT = "--format=%x01%H %at %an%x01%s"
_UNDATED = """SELECT 1 FROM notes LEFT JOIN commit_dates USING (path)
    WHERE id > ? AND created IS NULL AND first IS NULL LIMIT 1"""
_REDATED = f"""SELECT 1 FROM notes JOIN commit_dates USING (path)
    WHERE path IN {EACH} AND created IS NULL AND first < modified LIMIT 1"""
_MISSES_NOTE = """SELECT 1 FROM facets f WHERE kind = '=supersedes' AND value NOT LIKE '[[%'
    AND NOT EXISTS (SELECT 1 FROM facets WHERE kind = 'path' AND value = f.value) LIMIT 1"""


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


class Unread(NamedTuple):
    """The commits after `known`. `stamp` is that of HEAD."""

    known: str | None
    stamp: str


def unread_commits(catalog: Catalog, git: Git) -> Unread | None:
    stamp = _head_stamp(git.git_dir)
    if not stamp or stamp == catalog.load_state("head_stamp"):
        return None
    if not catalog.source.is_team and _all_are_dated(catalog) and not catalog.rows(_MISSES_NOTE):
        return None
    return Unread(catalog.load_state("head"), stamp)


def read_log(
    git: Git, unread: Unread, *pathspecs: str, seconds: float = LOCAL_TIMEOUT_SECONDS
) -> bytes:
    try:
        return git.run(
            *("log", "--reverse", "--topo-order", "--ignore-missing", _FORMAT),
            *("-z", "--name-status", "--diff-filter=AR", "-M", "-l200", "--no-ext-diff"),
            *("HEAD", *([f"^{unread.known}"] if unread.known else []), "--", *pathspecs),
            env=_OFFLINE,
            timeout=seconds,
        )
    except MdmemError:
        return b""  # Without a readable history, file times serve.


def record_commits(catalog: Catalog, unread: Unread, log: bytes) -> None:
    known, is_team = unread.known, catalog.source.is_team
    with catalog.transaction():
        fields = iter(split_z(log))
        commit: tuple[str, str | None] = ("", None)
        subject = ""
        dated = []
        is_renamed = False
        added: dict[str | None, list[str]] = defaultdict(list)
        for field in fields:
            if field.startswith("\x01"):
                about, _, subject = displayable(field[1:]).partition("\x01")
                known, seconds, person = about.split(" ", 2)
                commit = (timestamp(int(seconds)), person if is_team else None)
                continue
            old = displayable(next(fields)) if field.lstrip().startswith("R") else None
            path = displayable(next(fields))
            if not is_note(path):
                continue
            # Git misses the move of a short note whose links were repaired.
            if subject.startswith("Move ") and subject.endswith(f" to {path}"):
                old = subject.removeprefix("Move ").removesuffix(f" to {path}")
            sql = "SELECT first, committer, bulk FROM commit_dates WHERE path = ?"
            earlier = catalog.rows(sql, old) if old else []
            first = earlier[0] if earlier else (*commit, False)
            sql = "INSERT OR IGNORE INTO commit_dates VALUES (?, ?, ?, ?) RETURNING path"
            if catalog.rows(sql, path, *first) and not earlier:
                added[known].append(path)
            dated.append(path)
            if old:
                is_renamed = True
                catalog.rows("UPDATE renames SET new = ? WHERE new = ?", path, old)
                catalog.rows("REPLACE INTO renames VALUES (?, ?)", without_suffix(old), path)
        in_bulk = [path for paths in added.values() if len(paths) >= MANY_FILES for path in paths]
        catalog.rows(f"UPDATE commit_dates SET bulk = 1 WHERE path IN {EACH}", json.dumps(in_bulk))
        if (
            in_bulk
            or is_renamed
            or (is_team and dated)
            or catalog.rows(_REDATED, json.dumps(dated))
        ):
            catalog.save_state("redated", catalog.redated + 1)
        catalog.save_state("head", known)
        catalog.save_state("head_stamp", unread.stamp)
