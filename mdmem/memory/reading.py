"""Reading, listing and searching, as far as the caller may see."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

from mdmem.base.errors import invalid
from mdmem.base.patterns import fold
from mdmem.index.catalog import Entry
from mdmem.index.store import Store
from mdmem.memory.context import Context
from mdmem.notes.document import Document
from mdmem.notes.note import Note, to_note
from mdmem.search.expansion import EXPANSIONS, expanded
from mdmem.search.filters import Filters, Selection, select
from mdmem.search.hits import Hits
from mdmem.search.search import Request, search


@dataclass(frozen=True)
class TagCount:
    tag: str
    count: int


def dated_note(
    context: Context, document: Document, *, section: str | None = None, lines: str | None = None
) -> Note:
    """The note, with dates from git or the disk where it gives none itself."""

    def entry(store: Store) -> Entry | None:
        key = store.catalog.key_of(document.path)
        return store.catalog.entries([key])[key] if key else None

    known = None
    if not (document.created and document.updated):
        context.index.catch_up([document.path])
        known = context.index.use(entry)
    created, updated = (known.created, known.updated) if known else (None, None)
    return to_note(document, created=created, updated=updated, section=section, lines=lines)


def _selection(context: Context, store: Store, filters: Filters) -> Selection:
    return select(store, filters, context.hidden(store))


def list_notes(context: Context, filters: Filters, order: str, limit: int | None) -> list[Entry]:
    if order not in ("path", "created", "updated"):
        raise invalid(f"notes cannot be sorted by {order!r}", "use path, created or updated")
    if limit is not None and limit < 1:
        raise invalid(f"the limit is {limit}", "ask for at least 1")

    def entries(store: Store) -> list[Entry]:
        selection = _selection(context, store, filters)
        found = store.catalog.entries(selection.only)
        return [found[key] for key in sorted(found) if selection.admits(key)]

    found = sorted(context.index.read(entries), key=lambda entry: getattr(entry, order))
    return (found if order == "path" else found[::-1])[:limit]


def count_tags(context: Context, filters: Filters) -> list[TagCount]:
    """Most used first. Tags that differ only by case are one, spelled as most notes spell it."""
    spellings = Counter(
        t for entry in list_notes(context, filters, "path", None) for t in entry.tags
    )
    shown: dict[str, str] = {}
    totals: Counter[str] = Counter()
    for tag, number in spellings.most_common():
        totals[shown.setdefault(fold(tag), tag)] += number
    return [TagCount(*pair) for pair in sorted(totals.items(), key=lambda p: (-p[1], fold(p[0])))]


def search_notes(context: Context, request: Request, filters: Filters, expand: str | None) -> Hits:
    if expand is not None and expand not in EXPANSIONS:
        raise invalid(f"a hit cannot expand to {expand!r}", "use " + ", ".join(EXPANSIONS))
    selecting = partial(_selection, context, filters=filters)
    hits = search(context.index, context.settings, request, selecting)
    if expand:
        notes = [(hit, context.load(hit.path)) for hit in hits]
        hits[:] = [expanded(hit, note, expand) for hit, note in notes if not context.hides(note)]
    return hits
