"""Which commits of a code repository wrote a line, or changed the line beside it.

`git blame` takes longer than a hook may, and forgets work that was later changed. So the patches
of recent commits are read once, and their fingerprints are kept in local state.
"""

import os
import re
import sqlite3
import threading
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from mdmem.anchors.fingerprints import DISTINCT_CHARACTERS, fingerprint
from mdmem.files.state import private_folder, short_hash
from mdmem.git.repository import Repository

MOST_COMMITS = 10_000
BATCH = 100
# A commit with more files moves or reformats code, and is not the reason for any line.
MOST_FILES = 60
MOST_LINES = 1000
MOST_RENAMES = 10
_SCHEMA = """
PRAGMA journal_mode=WAL;
CREATE TABLE IF NOT EXISTS commits (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS changes (id INTEGER PRIMARY KEY, commit_id TEXT, time INT, file TEXT);
CREATE INDEX IF NOT EXISTS changes_by_file ON changes (file, time);
CREATE TABLE IF NOT EXISTS lines (
    fingerprint TEXT, change INT, is_added INT, PRIMARY KEY (fingerprint, change)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS renames (new TEXT, old TEXT, PRIMARY KEY (new, old)) WITHOUT ROWID;
"""
_LOG = ("-c", "core.bigFileThreshold=1m", "log", "--no-walk=unsorted", "--stdin", "-M")
_PATCH = ("-U1", "-w", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/")
_FORMAT = "--format=%x00%H %at"


class CodeChange(NamedTuple):
    """What one commit did to one file. `time` is its author's, which a rebase keeps."""

    commit: str
    time: int
    file: str


class _Reading(NamedTuple):
    given: object
    thread: threading.Thread


_readings: dict[Path, _Reading] = {}
_mutex = threading.Lock()


class CommitIndex:
    """It is derived, so any fault of its file only makes it forget, and start again."""

    def __init__(self, state: Path, repository: Repository) -> None:
        self.repository = repository
        name = short_hash(os.fsencode(repository.common_dir))
        self.file = state / "commits" / f"{name}.sqlite"

    def catch_up(self, since: str, seconds: float | None) -> None:
        """Read the new commits from the time `since` on, and wait for that at most `seconds`."""
        given = (self.repository.git_dir, self.repository.head_stamp, since)
        with _mutex:
            last = _readings.get(self.file)
            if not last or (last.given != given and not last.thread.is_alive()):
                thread = threading.Thread(target=self._read, args=[since], daemon=True)
                last = _readings[self.file] = _Reading(given, thread)
                thread.start()
        last.thread.join(seconds)
        if seconds is None and last.given != given:
            self.catch_up(since, None)

    def earlier_names(self, file: str) -> list[str]:
        names = [file]
        for name in names:
            if len(names) <= MOST_RENAMES:
                rows = self._rows("SELECT old FROM renames WHERE new = ?", [name])
                names += [old for (old,) in rows if old not in names]
        return names[1:]

    def changes_of(self, file: str) -> list[CodeChange]:
        """Return a file's changes, oldest first."""
        sql = "SELECT commit_id, time, file FROM changes WHERE file = ? ORDER BY time"
        return [CodeChange(*row) for row in self._rows(sql, [file])]

    def changes_with(self, fingerprints: Collection[str]) -> list[tuple[str, bool, CodeChange]]:
        """Return each change that has one of these lines, and whether it added the line."""
        sql = (
            "SELECT fingerprint, is_added, commit_id, time, file FROM lines JOIN changes"
            f" ON id = change WHERE fingerprint IN ({','.join('?' * len(fingerprints))})"
        )
        rows = self._rows(sql, list(fingerprints))
        return [(mark, bool(added), CodeChange(*change)) for mark, added, *change in rows]

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.file)) as database:
                yield database
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                self.file.unlink(missing_ok=True)
                _readings.pop(self.file, None)
            raise

    def _rows(self, sql: str, values: list[str]) -> list[Any]:
        with suppress(sqlite3.DatabaseError, UnicodeError), self._database() as database:
            return database.execute(sql, values).fetchall()
        return []

    def _read(self, since: str) -> None:
        options = ("--no-merges", f"--since={since}", f"--max-count={MOST_COMMITS}")
        commits = self.repository.ask("rev-list", *options, "HEAD", "--").decode().split()
        with suppress(sqlite3.DatabaseError, OSError):
            private_folder(self.file.parent)
            with self._database() as database:
                database.executescript(_SCHEMA + "PRAGMA synchronous=NORMAL;")
                known = {each for (each,) in database.execute("SELECT id FROM commits")}
                new = [each for each in commits if each not in known]
                for at in range(0, len(new), BATCH):
                    self._read_batch(database, new[at : at + BATCH])

    def _log(self, commits: list[str], *options: str) -> Iterator[tuple[str, int, str]]:
        """Yield each commit's id and time, and what `options` make git print for it."""
        names = "\n".join(commits).encode()
        output = self.repository.ask(*_LOG, _FORMAT, *options, stdin=names) if commits else b""
        for entry in re.split(r"(?m)^\0", output.decode(errors="replace"))[1:]:
            heading, _, rest = entry.partition("\n")
            commit, _, time = heading.partition(" ")
            yield commit, int(time or 0), rest

    def _read_batch(self, database: sqlite3.Connection, commits: list[str]) -> None:
        small = []
        renames = []
        for commit, _, listing in self._log(commits, "--name-status"):
            renames += re.findall(r"(?m)^R\d+\t(.+)\t(.+)$", listing)
            if listing.strip().count("\n") < MOST_FILES:
                small.append(commit)
        patches = list(self._log(small, *_PATCH))
        with database:
            database.executemany("INSERT OR IGNORE INTO renames (old, new) VALUES (?, ?)", renames)
            # Another process may have read some of them meanwhile.
            claim = "INSERT OR IGNORE INTO commits VALUES (?)"
            new = {each for each in commits if database.execute(claim, [each]).rowcount}
            for commit, time, patch in patches:
                for file, lines in _files_in(patch) if commit in new else ():
                    sql = "INSERT INTO changes VALUES (NULL, ?, ?, ?)"
                    change = database.execute(sql, [commit, time, file]).lastrowid
                    rows = ((mark, change, is_added) for mark, is_added in lines.items())
                    database.executemany("INSERT INTO lines VALUES (?, ?, ?)", rows)


def _files_in(patch: str) -> Iterator[tuple[str, dict[str, bool]]]:
    """Yield each file with the fingerprints of its new lines (True) and their neighbours."""
    for part in re.split(r"(?m)^diff --git ", patch)[1:]:
        if not (name := re.search(r"(?m)^\+\+\+ b/([^\t\n]+)", part)):
            continue
        lines: dict[str, bool] = {}
        for line in part[name.end() :].split("\n")[:MOST_LINES]:
            if line[:1] in ("+", " ") and (mark := fingerprint(line[1:], DISTINCT_CHARACTERS)):
                lines[mark] = lines.get(mark) or line[0] == "+"
        yield name[1], lines
