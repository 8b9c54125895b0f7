"""Counts of notes, of their use, and of what briefings have saved."""

import heapq
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate

from mdmem.base.home import read_json, write_json
from mdmem.base.place import Place
from mdmem.index.store import Store
from mdmem.memory.context import Context
from mdmem.memory.retention import decayed
from mdmem.memory.standing import Standing
from mdmem.memory.usage import usage, use_key

MOST_READ = 10


@dataclass(frozen=True)
class ReadCount:
    path: str
    title: str
    reads: int
    last_read: str


@dataclass(frozen=True)
class Month:
    month: str
    notes: int


@dataclass(frozen=True)
class Stats:
    notes: int
    tokens: int
    types: dict[str, int]
    projects: dict[str, int]
    pinned: int
    proposed: int
    superseded: int
    expired: int
    decayed: int
    reads: int
    most_read: tuple[ReadCount, ...]
    least_read: tuple[ReadCount, ...]
    growth: tuple[Month, ...]
    """How many notes there were at the end of each month that added one."""
    briefings: int
    tokens_saved: int
    """What the notes in this machine's briefings would have cost whole, less what those did."""


def note_briefing(place: Place, tokens: int, source_tokens: int) -> None:
    held = read_json(place.state / "briefings.json")
    more = {"briefings": 1, "tokens_saved": max(source_tokens - tokens, 0)}
    write_json(place.state / "briefings.json", Counter(held) + Counter(more), durable=False)


def stats(context: Context) -> Stats:
    uses = usage(context.place)

    def count(store: Store) -> Stats:
        standing = Standing(context, store)
        entries = {key: e for key, e in store.entries().items() if key not in standing.out_of_scope}
        owners = (standing.scope.projects.owner(entry.path) for entry in entries.values())
        marks = [store.marks_of(key) for key in entries]
        read = [
            ReadCount(e.path, e.title, *uses[k])
            for e in entries.values()
            if uses and (k := use_key(e.id, e.path)) in uses
        ]
        months = dict(sorted(Counter(entry.created[:7] for entry in entries.values()).items()))
        counts = {each.path: each for each in read}
        quiet = heapq.nsmallest(
            MOST_READ,
            (e for e in entries.values() if e.type != "project"),
            key=lambda e: (counts[e.path].reads if e.path in counts else 0, e.created, e.path),
        )
        saved = read_json(context.place.state / "briefings.json")
        return Stats(
            least_read=tuple(counts.get(e.path, ReadCount(e.path, e.title, 0, "")) for e in quiet),
            growth=tuple(map(Month, months, accumulate(months.values()))),
            briefings=saved.get("briefings", 0),
            tokens_saved=saved.get("tokens_saved", 0),
            notes=len(entries),
            tokens=sum(entry.tokens for entry in entries.values()),
            types=dict(Counter(entry.type for entry in entries.values()).most_common()),
            projects=dict(
                Counter(owner.name or "(unreadable)" for owner in owners if owner).most_common()
            ),
            pinned=sum(each.pinned for each in marks),
            proposed=sum(each.proposed for each in marks),
            superseded=len(entries.keys() & standing.successors.keys()),
            expired=len(entries.keys() & standing.expired),
            decayed=len(entries.keys() & decayed(store, uses, datetime.now(UTC).date())),
            reads=sum(each.reads for each in read),
            most_read=tuple(sorted(read, key=lambda each: (-each.reads, each.path))[:MOST_READ]),
        )

    return context.read(count)
