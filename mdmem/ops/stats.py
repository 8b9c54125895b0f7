"""Counts of notes, of their use, and of what briefings have saved."""

import heapq
from collections import Counter
from datetime import UTC, datetime
from itertools import accumulate

from mdmem.access.snapshot import Snapshot
from mdmem.access.usage import usage, use_key
from mdmem.access.view import VaultView
from mdmem.config.location import VaultLocation
from mdmem.files.state import read_json, write_json
from mdmem.ops.retention import decayed
from mdmem.results.stats import Month, ReadCount, Stats

MOST_READ = 10


def record_briefing(location: VaultLocation, tokens: int, source_tokens: int) -> None:
    totals = read_json(location.state / "briefings.json")
    more = {"briefings": 1, "tokens_saved": max(source_tokens - tokens, 0)}
    write_json(location.state / "briefings.json", Counter(totals) + Counter(more), durable=False)


def stats(view: VaultView) -> Stats:
    uses = usage(view.location)
    saved = read_json(view.location.state / "briefings.json")

    def count(notes: Snapshot) -> Stats:
        lifecycle = notes.lifecycle
        entries = {k: e for k, e in notes.entries().items() if k not in lifecycle.out_of_scope}
        metadata = [notes.metadata_of(key) for key in entries]
        read = {
            entry.path: ReadCount(entry.path, entry.title, *uses[key])
            for entry in entries.values()
            if uses and (key := use_key(entry.id, entry.path)) in uses
        }
        most_read = sorted(read.values(), key=lambda each: (-each.reads, each.path))[:MOST_READ]
        least_read = heapq.nsmallest(
            MOST_READ,
            (entry for entry in entries.values() if entry.type != "project"),
            key=lambda e: (read[e.path].reads if e.path in read else 0, e.created, e.path),
        )
        months = dict(sorted(Counter(entry.date[:7] for entry in entries.values()).items()))
        names = {project: project.name for project in notes.projects()}
        owners = filter(None, (notes.scope.projects.owner(e.path) for e in entries.values()))
        return Stats(
            notes=len(entries),
            tokens=sum(entry.tokens for entry in entries.values()),
            types=dict(Counter(entry.type for entry in entries.values()).most_common()),
            projects=dict(Counter(names.get(o, "(unreadable)") for o in owners).most_common()),
            pinned=sum(each.pinned for each in metadata),
            proposed=sum(each.proposed for each in metadata),
            superseded=len(entries.keys() & lifecycle.successors.keys()),
            expired=len(entries.keys() & lifecycle.expired),
            decayed=len(entries.keys() & decayed(notes, uses, datetime.now(UTC).date())),
            reads=sum(each.reads for each in read.values()),
            most_read=tuple(most_read),
            least_read=tuple(
                read.get(e.path, ReadCount(e.path, e.title, 0, "")) for e in least_read
            ),
            growth=tuple(map(Month, months, accumulate(months.values()))),
            briefings=saved.get("briefings", 0),
            tokens_saved=saved.get("tokens_saved", 0),
        )

    return view.read(count)
