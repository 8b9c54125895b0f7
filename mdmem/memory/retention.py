"""Forgetting: notes that were given an end, and agents' notes that fade when nobody reads them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from mdmem.base.errors import invalid
from mdmem.index.catch_up import EVERYTHING
from mdmem.index.store import Store
from mdmem.memory.context import Context
from mdmem.memory.standing import Standing
from mdmem.memory.usage import Use, usage, use_key
from mdmem.notes.dates import read_date, timestamp
from mdmem.notes.periods import read_duration
from mdmem.sync import messages
from mdmem.sync.operation import Write

LIFE_IN_DAYS = {"log": 90, "session": 90, "pattern": 365}
"""Every other type, facts and decisions among them, never decays."""
EXTENSION_PER_READ, LONGEST_EXTENSION = 0.25, 2.0
LONGEST_TTL = timedelta(days=100 * 365)


@dataclass(frozen=True)
class Forgotten:
    path: str
    title: str
    reason: str


@dataclass(frozen=True)
class Sweep:
    notes: tuple[Forgotten, ...]
    applied: bool
    warnings: tuple[str, ...] = ()


def deadline(ttl: str) -> str:
    if (span := read_duration(ttl)) is None or span > LONGEST_TTL:
        raise invalid(
            f"{ttl!r} is not a time to live",
            "write it as 12h, 90d, 2w, 6m or 1y, or unset forget_after",
        )
    return timestamp(datetime.now(UTC) + span)


def decayed(store: Store, uses: Mapping[str, Use], today: date) -> set[int]:
    """A read restarts a note's life and lengthens it. Only what an agent wrote decays."""
    mortal = {key for key, marks in store.marks().items() if marks.agent and not marks.pinned}
    written, entries, found = store.written(), store.entries(), set()
    for key in mortal:
        entry = entries[key]
        if life := LIFE_IN_DAYS.get(entry.type.lower()):
            use = uses.get(use_key(entry.id, entry.path), Use())
            last = read_date(max(written[key], use.last))
            extension = min(use.reads * EXTENSION_PER_READ, LONGEST_EXTENSION)
            if last and (today - last.date()).days > life * (1 + extension):
                found.add(key)
    return found


def _due(context: Context, store: Store) -> list[Forgotten]:
    standing, entries = Standing(context, store), store.entries()
    reasons = dict.fromkeys(
        decayed(store, usage(context.place), datetime.now(UTC).date()), "decayed"
    )
    reasons |= dict.fromkeys(standing.expired, "expired")
    # With its successor gone, an outdated note would be current again.
    for old, newer in standing.successors.items():
        for key in () if old in reasons else newer:
            reasons.pop(key, None)
    due = (
        Forgotten(entries[key].path, entries[key].title, reason)
        for key, reason in reasons.items()
        if key not in standing.out_of_scope and store.marks_of(key).repos is None
    )
    return sorted(due, key=lambda each: each.path)


def sweep(context: Context, *, apply: bool) -> Sweep:
    """The preview and the removal are one plan. The removal is one commit, for `undo`."""
    if not apply:
        return Sweep(tuple(context.read(lambda store: _due(context, store))), applied=False)
    with context.operation() as operation:
        context.index.hint([EVERYTHING])  # A note pinned a moment ago must not be swept.
        due = context.read(lambda store: _due(context, store))
        writes = [
            Write(each.path, (context.place.root / each.path).read_bytes(), None) for each in due
        ]
        if writes:
            operation.write("sweep", messages.subject("Sweep", [each.path for each in due]), writes)
    return Sweep(tuple(due), True, tuple(operation.warnings))
