"""The SQLite catalog: files, notes, links, passages, and the vectors of passages."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from mdmem.config.sources import Source
from mdmem.files.patterns import fold
from mdmem.index.record import Reading, Record
from mdmem.index.scan import FileState
from mdmem.notes.names import without_suffix
from mdmem.results.listing import Entry, Problem

CATALOG, VECTORS = "catalog.sqlite", "vectors.sqlite"

# Each version of a note gets new ids, above all earlier ones. So passages are ordered by note,
# and whatever holds ids in memory can catch up by reading only those above its last.
_SCHEMA = """
CREATE TABLE state (key TEXT PRIMARY KEY, value);
CREATE TABLE files (path TEXT PRIMARY KEY, stamp TEXT, hash TEXT, racy INT, problem TEXT)
    WITHOUT ROWID;
CREATE INDEX waiting ON files (path) WHERE hash IS NULL AND problem IS NULL;
CREATE INDEX problems ON files (problem) WHERE problem IS NOT NULL;
CREATE TABLE notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT UNIQUE, uid TEXT, title TEXT, type TEXT,
    tags TEXT, created TEXT, updated TEXT, modified TEXT, private INT, language TEXT, tokens INT,
    metadata TEXT, author TEXT, copied INT);
CREATE TABLE facets (note INT, kind TEXT, value TEXT, PRIMARY KEY (note, kind, value))
    WITHOUT ROWID;
CREATE INDEX facets_by_value ON facets (kind, value);
CREATE TABLE passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, note INT, hash INT, line INT, headings TEXT,
    context TEXT, text TEXT, opening TEXT);
CREATE INDEX passages_by_note ON passages (note, hash);
CREATE TABLE links (note INT, kind TEXT, target TEXT, after_bar TEXT, is_path INT, line INT,
    anchor TEXT);
CREATE INDEX links_by_note ON links (note, line);
CREATE TABLE commit_dates (path TEXT PRIMARY KEY, first TEXT, committer TEXT, bulk INT)
    WITHOUT ROWID;
CREATE TABLE renames (old TEXT PRIMARY KEY, new TEXT) WITHOUT ROWID;
-- A file that is older than its first commit was there before git was. The time at which many
-- files were copied, or first committed, is the date of none of them.
CREATE VIEW dated AS SELECT id, path, uid, title, type, tags, tokens, language,
    coalesce(author, committer) AS author,
    created IS NOT NULL AS has_own_date,
    CASE WHEN created IS NOT NULL THEN created
        WHEN first <= modified THEN iif(bulk, '', first)
        ELSE iif(copied, '', modified) END AS created,
    coalesce(updated, modified) AS updated,
    coalesce(updated, created, min(first, modified), modified) AS written
    FROM notes LEFT JOIN commit_dates USING (path);
CREATE TABLE v.vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT, model TEXT, hash INT, vector BLOB, UNIQUE (model, hash));
"""


class StoredPassage(NamedTuple):
    id: int
    line: int
    stored_headings: str
    context: str
    text: str
    opening: str | None

    @property
    def headings(self) -> list[tuple[int, str]]:
        return list(json.loads(self.stored_headings) or ())

    @property
    def in_header(self) -> bool:
        return self.stored_headings == "null"


class Catalog:
    """One connection to the catalog, which its owner keeps to one thread at a time."""

    def __init__(self, folder: Path, source: Source, *, create: bool = False) -> None:
        self.source = source
        mode = "?mode=rwc" if create else "?mode=rw"
        self.db = sqlite3.connect(
            (folder / CATALOG).as_uri() + mode,
            uri=True,
            timeout=60,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            self.db.execute("ATTACH ? AS v", [(folder / VECTORS).as_uri() + mode])
            if create:
                self.db.executescript("PRAGMA journal_mode=WAL; BEGIN;" + _SCHEMA + "COMMIT;")
                for table in ("notes", "passages"):
                    self.rows("INSERT INTO sqlite_sequence VALUES (?, ?)", table, source.first_id)
            self.db.executescript(
                "PRAGMA synchronous=NORMAL; PRAGMA v.synchronous=NORMAL; PRAGMA cache_size=-16000"
            )
            self.rows("SELECT id FROM vectors LIMIT 1")
        except sqlite3.Error:
            self.db.close()
            raise

    def close(self) -> None:
        self.db.close()

    def rows(self, sql: str, *arguments: object) -> list[Any]:
        return self.db.execute(sql, arguments).fetchall()

    def column(self, sql: str, *arguments: object) -> list[Any]:
        return [row[0] for row in self.db.execute(sql, arguments)]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    def load_state(self, key: str) -> Any:
        return next(iter(self.column("SELECT value FROM state WHERE key = ?", key)), None)

    def save_state(self, key: str, value: object) -> None:
        self.rows("REPLACE INTO state VALUES (?, ?)", key, value)

    @property
    def version(self) -> int:
        """Return a counter that grows whenever a note is added, changed or removed."""
        return int(self.load_state("version") or 0)

    @property
    def redated(self) -> int:
        """Return a counter that grows whenever a commit changes the date of an indexed note."""
        return int(self.load_state("redated") or 0)

    def note_ids(self) -> list[int]:
        # As one row, which takes a fifth of the time of a row for each.
        return sorted(json.loads(self.column("SELECT json_group_array(id) FROM notes")[0]))

    def count(self, table: str) -> int:
        return int(self.column(f"SELECT count(*) FROM {table}")[0])

    def count_passages_of(self, notes: Iterable[int]) -> int:
        sql = f"SELECT count(*) FROM passages WHERE note IN {EACH}"
        return int(self.column(sql, json.dumps(list(notes)))[0])

    def files(self, under: str = "") -> dict[str, FileState]:
        sql = "SELECT path, stamp, hash, racy FROM files"
        # "0" is the character after "/".
        within = " WHERE path = ?1 OR path >= ?1 || '/' AND path < ?1 || '0'"
        rows = self.rows(sql + within, under) if under else self.rows(sql)
        return {path: FileState(stamp, digest, racy) for path, stamp, digest, racy in rows}

    def stamps(self, after: str, limit: int) -> dict[str, str | None]:
        """Return the stamps of the next files by path, or None where one cannot be relied on."""
        sql = "SELECT path, iif(racy, NULL, stamp) FROM files WHERE path > ? ORDER BY path LIMIT ?"
        return dict(self.rows(sql, after, limit))

    def files_at(self, paths: list[str]) -> dict[str, FileState]:
        sql = f"SELECT path, stamp, hash, racy FROM files WHERE path IN {EACH}"
        return {path: FileState(*state) for path, *state in self.rows(sql, json.dumps(paths))}

    def forget(self, path: str) -> int | None:
        """Drop a file, and return the id that its note had."""
        self.rows("DELETE FROM files WHERE path = ?", path)
        for note in self.column("SELECT id FROM notes WHERE path = ?", path):
            self.rows("DELETE FROM notes WHERE id = ?", note)
            for table in ("facets", "links", "passages"):
                self.rows(f"DELETE FROM {table} WHERE note = ?", note)
            return int(note)
        return None

    def _insert(self, table: str, rows: Sequence[Sequence[object]]) -> range:
        """Insert the rows and return their ids, in a table that gives them one."""
        if rows:
            self.db.executemany(f"INSERT INTO {table} VALUES (?{', ?' * (len(rows[0]) - 1)})", rows)
        (last,) = self.column("SELECT last_insert_rowid()")
        return range(last - len(rows) + 1, last + 1)

    def add_files(self, readings: Mapping[str, Reading]) -> None:
        self._insert("files", [(path, *r.state, r.problem) for path, r in readings.items()])

    def add_notes(self, records: list[Record]) -> tuple[range, range]:
        """Insert the notes, and return their ids and the ids of all their passages."""
        ids = self._insert("notes", [(None, *record.row, 0) for record in records])
        notes = list(zip(ids, records, strict=True))
        self._insert("facets", [(key, *row) for key, record in notes for row in record.facets])
        self._insert("links", [(key, *row) for key, record in notes for row in record.links])
        passages = [(None, key, *row) for key, record in notes for row in record.passages]
        return ids, self._insert("passages", passages)

    def entries(self, notes: Iterable[int]) -> dict[int, Entry]:
        sql = "SELECT id, path, uid, title, type, tags, created, updated, tokens, author FROM dated"
        rows = self.rows(f"{sql} WHERE id IN {EACH}", json.dumps(list(notes)))
        return {
            key: Entry(
                *(path, uid, title, kind, tuple(json.loads(tags)), created, updated, tokens),
                source=self.source.name,
                author=author,
            )
            for key, path, uid, title, kind, tags, created, updated, tokens, author in rows
        }

    def key_of(self, path: str) -> int | None:
        return next(iter(self.column("SELECT id FROM notes WHERE path = ?", path)), None)

    def renamed(self, path: str) -> str:
        """Return the path that git has seen a note move to, or else `path`."""
        sql = "SELECT new FROM renames WHERE old = ?"
        return str(next(iter(self.column(sql, without_suffix(path))), path))

    def having(self, kind: str, value: str) -> set[int]:
        """Return the ids of the notes that have this facet, such as a tag."""
        sql = "SELECT note FROM facets WHERE kind = ? AND value = ?"
        return set(self.column(sql, kind, fold(value)))

    def passage(self, note: int, passage: int | None) -> StoredPassage | None:
        """Return the passage with that id, or for None the first of the note's body."""
        if passage is None:
            found = self._passages("note = ? ORDER BY headings = 'null', id LIMIT 1", note)
        else:
            found = self._passages("id = ?", passage)
        return next(iter(found), None)

    def passages_between(self, note: int, first: int, last: int) -> list[StoredPassage]:
        """Return the passages of a note's body whose ids lie in a span, in order."""
        clauses = "id BETWEEN ? AND ? AND +note = ? AND headings != 'null' ORDER BY id"
        return self._passages(clauses, first, last, note)

    def header_of(self, note: int) -> list[StoredPassage]:
        return self._passages("note = ? AND headings = 'null' ORDER BY id", note)

    def _passages(self, clauses: str, *arguments: object) -> list[StoredPassage]:
        sql = f"SELECT id, line, headings, context, text, opening FROM passages WHERE {clauses}"
        return list(map(StoredPassage._make, self.rows(sql, *arguments)))

    def mark_copied(self, paths: list[str]) -> None:
        self.rows(f"UPDATE notes SET copied = 1 WHERE path IN {EACH}", json.dumps(paths))

    def problems(self) -> list[Problem]:
        found = self.rows("SELECT path, problem FROM files WHERE problem IS NOT NULL")
        found += self.rows(
            """SELECT path, 'its id, ' || uid || ', is also the id of ' || first FROM notes JOIN
            (SELECT uid, min(path) AS first FROM notes WHERE uid IS NOT NULL
             GROUP BY uid HAVING count(*) > 1) USING (uid) WHERE path != first"""
        )
        return [Problem(*row) for row in sorted(found)]


EACH = "(SELECT value FROM json_each(?))"
"""A list of any length in a query: pass it as JSON."""
