"""Narrowing a search or a listing. Filters apply before ranking, never after a cut."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple, TypedDict

from mdmem.config.sources import slot_of
from mdmem.errors import invalid
from mdmem.files.patterns import fold
from mdmem.index.store import Store
from mdmem.index.stores import Stores
from mdmem.notes.dates import timestamp
from mdmem.notes.periods import Period, read_period
from mdmem.search.timing import LOCAL_DAY

_SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARISON = re.compile(r"([<>]=?|!=)(.+)")
_NUMBER = re.compile(r"[-+]?(\d+|\d{1,3}(,\d{3})+)(\.\d+)?")
_DATE = re.compile(r"\d{4}-\d\d")


class Filters(TypedDict, total=False):
    type: str | Sequence[str] | None
    """Any of these types."""
    tags: str | Sequence[str] | None
    """All of these tags; `a` also matches `a/b`."""
    under: str | None
    """A folder, or else the start of a path."""
    since: str | None
    until: str | None
    """Bounds on the note's creation date, both inclusive."""
    where: Mapping[str, object] | None
    """Frontmatter values, as typed. A list matches if it holds one. `">6"` compares."""
    project: str | None
    """Global notes and those of this project: its name, a folder of it, or `*` for every one."""
    source: str | Sequence[str] | None
    """Any of these sources: `personal`, `repo`, a team's name, or `team` for every team."""
    inactive: bool | None
    """Also superseded and expired notes, and closed handoffs."""


class Selection(NamedTuple):
    """The notes that a query may return: `only` these (None for all), `without` those."""

    only: frozenset[int] | None
    without: frozenset[int]
    slots: frozenset[int] | None = None
    """Only the sources with these slots (None for all)."""
    attachments: bool = False
    """It may have PDFs and other documents."""
    excluded: frozenset[int] = frozenset()
    """Those of `without` that are there only because of `search.exclude`."""

    def admits(self, note: int) -> bool:
        if self.slots is not None and slot_of(note) not in self.slots:
            return False
        return note not in self.without and (self.only is None or note in self.only)

    def by_store(self, stores: Stores) -> Iterator[tuple[Store, "Selection"]]:
        """Yield each source that has selected notes, with its part of the selection."""
        for store in stores:
            if self.slots is None or store.source.slot in self.slots:
                part = self if len(stores) == 1 else self._within(store)
                if part.only is None or part.only:
                    yield store, part

    def _within(self, store: Store) -> "Selection":
        ids = store.cached("id set", lambda: frozenset(store.ids()))
        return Selection(None if self.only is None else self.only & ids, self.without & ids)


def select(store: Store, filters: Filters, without: frozenset[int]) -> Selection:
    """Select within one source."""
    if unknown := filters.keys() - Filters.__annotations__.keys():
        raise TypeError(f"unknown filter: {', '.join(sorted(unknown))}")
    matches = list(_matches(store, filters, without))
    return Selection(frozenset(set.intersection(*matches)) if matches else None, without)


def split_commas(value: str | Sequence[str] | None) -> list[str]:
    items = [value] if isinstance(value, str) else value or []
    return [piece.strip() for item in items for piece in item.split(",") if piece.strip()]


def _matches(store: Store, filters: Filters, without: frozenset[int]) -> Iterator[set[int]]:
    catalog = store.catalog
    if types := split_commas(filters.get("type")):
        yield {note for name in types for note in catalog.having("type", name)}
    for tag in split_commas(filters.get("tags")):
        yield catalog.having("tag", tag.lstrip("#").rstrip("/"))
    if under := filters.get("under"):
        yield _under(store, under, without)
    for text, test, end in ((filters.get("since"), ">=", 0), (filters.get("until"), "<=", 1)):
        if text:
            when = read_period(text)
            by_day = isinstance(when, Period)
            bound = when[end].isoformat() if isinstance(when, Period) else timestamp(when)
            column = LOCAL_DAY if by_day else "created"
            sql = f"SELECT id FROM dated WHERE {column} {test} ? AND created != ''"
            yield set(catalog.column(sql, bound))
    for key, wanted in (filters.get("where") or {}).items():
        yield set.intersection(*(_having(store, *facet) for facet in _facets(key, wanted)))


def _having(store: Store, kind: str, value: str) -> set[int]:
    """Return the notes with a value, or else those that a comparison such as `>6` holds for."""
    exact = store.catalog.having(kind, value)
    comparison = _COMPARISON.fullmatch(value)
    if exact or not comparison:
        return exact
    sign, bound = comparison[1], fold(comparison[2].strip())
    if re.fullmatch(r"today|yesterday|tomorrow", bound):
        bound = str(date.today() + timedelta({"yesterday": -1, "tomorrow": 1}.get(bound, 0)))
    rows = store.catalog.rows("SELECT value, note FROM facets WHERE kind = ?", kind)
    if sign == "!=":
        return {note for _, note in rows} - store.catalog.having(kind, bound)
    return {note for text, note in rows if _holds(text, _SIGNS[sign], bound)}


def _holds(text: str, compare: Callable[[Any, Any], bool], bound: str) -> bool:
    """Compare numbers as numbers, and a date as far as the bound goes: all of 2024 is `2024`."""
    if _NUMBER.fullmatch(text) and _NUMBER.fullmatch(bound):
        return compare(*(float(each.replace(",", "")) for each in (text, bound)))
    if _DATE.match(text) and _DATE.match(f"{bound}-01"):
        return compare(text[: len(bound)], bound)
    is_text = not any(_NUMBER.fullmatch(each) or _DATE.match(each) for each in (text, bound))
    return bool(text) and is_text and compare(text, bound)


def _facets(key: str, wanted: object) -> list[tuple[str, str]]:
    values = wanted if isinstance(wanted, list | tuple) else [wanted]
    if not values or not all(isinstance(value, str | int | float) for value in values):
        raise invalid(f"the filter on {key} has no usable value", "give text or a number")
    return [("=" + fold(key), str(value)) for value in values]


def _under(store: Store, under: str, without: frozenset[int]) -> set[int]:
    prefix = fold(under.replace("\\", "/").removeprefix("./").removeprefix("/"))
    paths = store.by_path("folded", fold)
    folder = "" if prefix in ("", ".") else prefix.rstrip("/") + "/"
    inside = {key for key, path in paths.items() if path.startswith(folder)} - without
    return inside or {key for key, path in paths.items() if path.startswith(prefix)}
