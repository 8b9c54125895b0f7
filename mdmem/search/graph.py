"""One source's link graph: what a link points to, and what points to a note."""

import json
import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from mdmem.files.patterns import fold
from mdmem.index.catalog import EACH
from mdmem.index.store import Store
from mdmem.notes.names import without_suffix


class Target(NamedTuple):
    note: int
    by_file: bool
    """It was found by its path or file name, so moving the note breaks the link."""
    after_bar: bool = False


class Edge(NamedTuple):
    """A link from one note. `target` is None for a link that leads to no note."""

    source: int
    target: int | None
    kind: str
    written: str
    line: int
    is_path: bool
    anchor: str


NEAR_LINES = 100
NAMESPACE = "___"
"""How Logseq writes the slash of `[[a/b]]` in a file name."""
_EDGES = """SELECT note, path, kind, target, after_bar, is_path, line, anchor
    FROM links JOIN notes ON id = note"""


def beside(source: str, target: str) -> str:
    """Return the vault path that `target` means when it is read as a path in the note `source`."""
    start = "" if target.startswith("/") else posixpath.dirname(source)
    return posixpath.normpath(posixpath.join(start, target.lstrip("/")))


class Graph:
    """The links between notes.

    They are resolved when asked for, so adding or moving a note changes no other's rows.
    """

    def __init__(
        self, store: Store, hidden: frozenset[int], moved: Mapping[int, str] | None = None
    ) -> None:
        """With `moved`, links resolve as they would once those notes had those paths."""
        self.catalog = store.catalog
        self.source = store.source
        self.elsewhere: Callable[[str, str, bool], Target | None] = lambda *link: None
        """Follows a link that leads to no note of this source."""
        self.hidden = hidden
        self.moved = moved or {}
        self._arrived: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)
        for note, path in self.moved.items():
            stem = fold(without_suffix(path))
            self._arrived["path", stem].append((note, path))
            self._arrived["name", posixpath.basename(stem)].append((note, path))
        self._named: dict[tuple[str, str], list[tuple[int, str]]] = {}

    def _having(self, kind: str, value: str) -> list[tuple[int, str]]:
        if (kind, value) not in self._named:
            sql = "SELECT id, path FROM facets JOIN notes ON id = note WHERE kind = ? AND value = ?"
            found = self.catalog.rows(sql, kind, fold(value))
            if self.moved and kind in ("path", "name"):
                found = [row for row in found if row[0] not in self.moved]
                found += self._arrived.get((kind, fold(value)), ())
            self._named[kind, value] = found
        return self._named[kind, value]

    def resolve(
        self, source: str, target: str, after_bar: str | None, is_path: bool
    ) -> Target | None:
        if after_bar:
            other = self.find(source, after_bar, False)
            if other and other.by_file:
                return other._replace(after_bar=True)
        return self.find(source, target, is_path) or self.elsewhere(source, target, is_path)

    def find(self, source: str, target: str, is_path: bool) -> Target | None:
        """Find the note of this source that a link points to, as Obsidian does.

        That is by path, then by file name, nearest first; then by title or alias.
        """
        stem = without_suffix(target)
        paths = [without_suffix(beside(source, target)), stem.lstrip("/")]
        if not is_path and not stem.startswith("."):
            paths.reverse()
        ending = "/" + fold(stem)

        def tiers() -> Iterator[tuple[list[tuple[int, str]], bool]]:
            for path in paths:
                yield self._having("path", path), True
            named = self._having("name", stem.rpartition("/")[2])
            yield [(n, p) for n, p in named if fold(without_suffix(p)).endswith(ending)], True
            if not is_path:
                yield self._having("name", stem.replace("/", NAMESPACE)), True
                for kind in ("title", "alias", "id"):
                    yield self._having(kind, target), False
                # A file that was named for its note's title outlasts a change of that title.
                yield self._having("name", stem.replace(" ", "-")), True

        def distance(found: tuple[int, str]) -> tuple[bool, int, int, str]:
            path = found[1]
            shared = len(posixpath.commonpath([source, path]))
            return (
                not without_suffix(path).endswith(stem.rpartition("/")[2]),
                -shared,
                len(path),
                path,
            )

        for found, by_file in tiers():
            if found:
                note = min(found, key=distance)[0]
                return None if note in self.hidden else Target(note, by_file)
        return None

    def find_from_outside(self, path: str) -> Target | None:
        """Find a note by a path in another source's link. No move here could repair that link."""
        if not self._having("path", without_suffix(path)):
            path = self.catalog.renamed(path)
        return self.find("", path, False)

    def candidates(self, target: str) -> set[int]:
        """Return every note that a wikilink could lead to, were the nearer ones gone."""
        stem = without_suffix(target).lstrip("./")
        ending = "/" + fold(stem)
        named = self._having("name", stem.rpartition("/")[2])
        found = [(n, p) for n, p in named if f"/{fold(without_suffix(p))}".endswith(ending)]
        for kind in ("title", "alias", "id"):
            found += self._having(kind, target)
        return {note for note, _ in found}

    def _edges(
        self,
        clauses: str,
        *arguments: object,
        wanted: Callable[[str | None], bool] = lambda written: True,
    ) -> Iterator[Edge]:
        rows = self.catalog.rows(f"{_EDGES} {clauses}", *arguments)
        for note, path, kind, target, after_bar, is_path, line, anchor in rows:
            if note not in self.hidden and (wanted(target) or wanted(after_bar)):
                found = self.resolve(path, target, after_bar, is_path)
                written = after_bar if found and found.after_bar else target
                if after_bar and not found:
                    written += f"|{after_bar}"
                yield Edge(note, found and found.note, kind, written, line, bool(is_path), anchor)

    def every_edge(self) -> Iterator[Edge]:
        return self._edges("ORDER BY path, line")

    def links(self, note: int) -> list[Edge]:
        return list(self._edges("WHERE note = ? ORDER BY line", note))

    def links_near(self, note: int, line: int, limit: int) -> Iterator[Edge]:
        """Yield a note's links by their distance from a line. Each is resolved when asked for."""
        near = f"line BETWEEN ?2 - {NEAR_LINES} AND ?2 + {NEAR_LINES}"
        return self._edges(
            f"WHERE note = ?1 AND {near} ORDER BY abs(line - ?2) LIMIT ?3", note, line, limit
        )

    def names_of(self, note: int) -> set[str]:
        """Return what a link to a note may end in, folded."""
        own = "FROM facets WHERE note = ?1 AND kind IN ('name', 'title', 'alias', 'id')"
        sql = f"SELECT value {own} UNION SELECT replace(value, '{NAMESPACE}', '/') {own}"
        sql += f" UNION SELECT replace(value, '-', ' ') {own}"
        names = set(self.catalog.column(sql, note))
        sql = "SELECT old FROM renames JOIN notes ON new = path WHERE id = ?"
        names |= {fold(posixpath.basename(old)) for old in self.catalog.column(sql, note)}
        return names | {self.source.prefix + name for name in names}

    def links_to(self, note: int, names: set[str]) -> list[Edge]:
        """Return this source's links to a note, which goes by those `names`."""

        def may_name_it(written: str | None) -> bool:
            whole = fold(without_suffix(written or ""))
            return not names.isdisjoint((fold(written or ""), whole, whole.rpartition("/")[2]))

        sources = f"SELECT note FROM facets WHERE kind = 'link' AND value IN {EACH}"
        edges = self._edges(
            f"WHERE note IN ({sources}) AND note != ? ORDER BY path, line",
            *(json.dumps(list(names)), note),
            wanted=may_name_it,
        )
        return [edge for edge in edges if edge.target == note]
