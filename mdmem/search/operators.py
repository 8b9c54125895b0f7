"""`tag:`, `type:`, `path:` and `-word` in a query.

Each is a filter only where it can be nothing else, so that `type:string` or `rm -rf` stays text.
"""

import re
from typing import NamedTuple

from mdmem.files.patterns import fold
from mdmem.index.stores import Stores
from mdmem.search.filters import Filters, Selection, select
from mdmem.search.keywords import KeywordSearch

_OPERATOR = re.compile(
    r'(?<![-:])"[^"]*"|(?<!\S)(?:(?P<sign>-?)(?P<key>tag|type|path):(?P<value>"[^"]+"|[^\s"]+)'
    r'|-(?P<word>"[^"]+"|[^\W\d_][\w-]*\w))(?!\S)'
)
MOST_OPERATORS = 16


class Operator(NamedTuple):
    typed: str
    key: str
    """`tag`, `type`, `path` or `word`."""
    value: str
    excludes: bool

    def notes(self, stores: Stores, selection: Selection) -> frozenset[int]:
        if self.key == "word":
            return KeywordSearch(stores, self.value, selection, as_typed=True).notes_with_all()
        if self.key == "path":
            wanted = fold(self.value.removeprefix("./"))
            paths = (
                (k, s.source.prefix + p)
                for s in stores
                for k, p in s.by_path("folded", fold).items()
            )
            return frozenset(key for key, path in paths if wanted in path and selection.admits(key))
        filters: Filters = {"tags": self.value} if self.key == "tag" else {"type": self.value}
        having = (select(store, filters, selection.without).only or () for store in stores)
        return frozenset(key for some in having for key in some if key not in selection.without)


def may_have_operators(query: str) -> bool:
    return any(found.lastgroup for found in _OPERATOR.finditer(query))


def read_operators(query: str, stores: Stores, selection: Selection) -> tuple[str, list[Operator]]:
    """Return the query's text without its operators, and those."""
    visible = Selection(None, selection.without - selection.excluded)
    taken: dict[re.Match[str], Operator] = {}
    for found in [each for each in _OPERATOR.finditer(query) if each.lastgroup][:MOST_OPERATORS]:
        value = (found["value"] or found["word"]).strip('"')
        excludes = bool(found["word"] or found["sign"])
        operator = Operator(found[0], found["key"] or "word", value, excludes)
        is_flag = operator.key == "word" and _is_flag(found[0], stores, visible)
        if not is_flag and operator.notes(stores, visible):
            taken[found] = operator
    rest = _without(query, list(taken))
    if not rest and all(each.key == "word" for each in taken.values()):
        return query, []  # There would be nothing to leave them out of.
    return rest, list(taken.values())


def _without(query: str, parts: list[re.Match[str]]) -> str:
    for found in reversed(parts):
        query = f"{query[: found.start()].rstrip()} {query[found.end() :].lstrip()}"
    return query.strip()


def _is_flag(typed: str, stores: Stores, selection: Selection) -> bool:
    """Say whether a note has it with its dash."""
    flag = re.compile(rf"(?<![\w-]){re.escape(typed)}(?![\w])")
    sql = "SELECT note, text FROM passages WHERE instr(text, ?)"
    rows = (row for store in stores for row in store.catalog.rows(sql, typed))
    return any(selection.admits(note) and flag.search(text) for note, text in rows)


def narrowed(selection: Selection, operators: list[Operator], stores: Stores) -> Selection:
    """Apply the operators. Several types mean any of them, as with `--type`."""
    only, without = selection.only, selection.without
    wanted = [each for each in operators if not each.excludes]
    unexcluded = selection._replace(without=without - selection.excluded)
    for named in (each.notes(stores, unexcluded) for each in wanted if each.key == "path"):
        if named <= selection.excluded:  # Whoever names an excluded folder gets it.
            without -= named
            selection = selection._replace(without=without)
    groups = [[each] for each in wanted if each.key != "type"]
    for group in filter(None, [*groups, [each for each in wanted if each.key == "type"]]):
        notes = frozenset[int]().union(*(each.notes(stores, selection) for each in group))
        only = notes if only is None else only & notes
    excluded = (each.notes(stores, selection) for each in operators if each.excludes)
    return selection._replace(only=only, without=without.union(*excluded))
