"""Three-way merge of the values in frontmatter and in the vault's settings."""

import json
from typing import Any

from mdmem.notes.dates import read_date
from mdmem.notes.document import ALIAS_KEYS, CREATED_KEYS, TAG_KEYS, UPDATED_KEYS, read_tags
from mdmem.notes.splice import same

LOSERS_KEY = "merge_conflicts"
ABSENT: Any = "\0absent"


def _canonical(value: object) -> str:
    return json.dumps(value, sort_keys=True)


class ValueMerge:
    """A three-way merge of two mappings.

    `values` is the result, with what lost a clash kept under `merge_conflicts`.
    """

    def __init__(
        self, base: dict[str, Any], a: dict[str, Any], b: dict[str, Any], prefer: int | None
    ) -> None:
        self.prefer = prefer
        self.clashed = False
        self.losers: dict[str, Any] = {}
        self.values = self._mapping("", base, a, b)
        if self.losers:
            earlier = self.values.get(LOSERS_KEY)
            if isinstance(earlier, dict):
                kept = dict(earlier)
            elif earlier:
                kept = {"": earlier}
            else:
                kept = {}
            for key, loser in self.losers.items():
                kept[key] = _set_merge([], _as_list(key, kept.get(key)), [loser])
            self.values[LOSERS_KEY] = kept

    def _mapping(
        self, prefix: str, base: dict[str, Any], a: dict[str, Any], b: dict[str, Any]
    ) -> dict[str, Any]:
        first, second = sorted((list(a), list(b)))
        merged = {
            key: self._value(prefix + key, *(side.get(key, ABSENT) for side in (base, a, b)))
            for key in dict.fromkeys(first + second)
        }
        return {key: value for key, value in merged.items() if value != ABSENT}

    def _value(self, key: str, base: Any, a: Any, b: Any) -> Any:
        if same(base, a):
            return b
        if same(base, b):
            return a
        first, second = sorted((a, b), key=lambda value: (_canonical(value), json.dumps(value)))
        if same(a, b):
            return first
        present = [value for value in (a, b) if value != ABSENT]
        if all(isinstance(value, dict) for value in present):
            tables = (value if isinstance(value, dict) else {} for value in (base, a, b))
            return self._mapping(key + ".", *tables)
        name = key.lower()
        if name in TAG_KEYS + ALIAS_KEYS or any(isinstance(value, list) for value in present):
            return _set_merge(*(_as_list(name, value) for value in (base, first, second)))
        one, other = read_date(first), read_date(second)
        if one and other and name in (*UPDATED_KEYS, *CREATED_KEYS, "accepted"):
            earlier, later = (first, second) if one <= other else (second, first)
            if name in UPDATED_KEYS:
                return later
            if name == "accepted":
                return earlier
            first, second = earlier, later
        if self.prefer is not None:
            return (a, b, base)[self.prefer]
        self.clashed = True
        if len(present) == 1:
            return present[0]
        # A merge must never be what shows a note to agents.
        if name in ("private", "proposed") and str(first).lower() in ("false", "no", "none", "0"):
            first, second = second, first
        self.losers[key] = second
        return first


def _as_list(key: str, value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    if value is None or value == ABSENT:
        return []
    return list(read_tags(value)) if key in TAG_KEYS + ALIAS_KEYS else [value]


def _set_merge(base: list[Any], first: list[Any], second: list[Any]) -> list[Any]:
    """Merge lists as sets: keep what either side added, and drop what either removed."""
    before, one, other = (
        {_canonical(item): item for item in side} for side in (base, first, second)
    )
    removed = before.keys() - (one.keys() & other.keys())
    return [item for name, item in (one | other).items() if name not in removed]
