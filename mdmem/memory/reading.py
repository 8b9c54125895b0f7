"""Reading, listing and searching, as far as the caller may see."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from mdmem.base.choices import EXPANSIONS
from mdmem.base.errors import invalid, require_positive
from mdmem.base.patterns import fold
from mdmem.index.catalog import Entry
from mdmem.index.store import Store
from mdmem.memory.context import Context
from mdmem.memory.refs import resolve
from mdmem.memory.staleness import stale_files
from mdmem.memory.standing import Standing
from mdmem.memory.usage import Use, record_read, usage, use_key
from mdmem.notes.document import Document
from mdmem.notes.marks import marks_of
from mdmem.notes.note import Note, to_note
from mdmem.search.expansion import expanded
from mdmem.search.filters import Filters, Selection, select
from mdmem.search.hits import Hit, Hits
from mdmem.search.search import Request, search


@dataclass(frozen=True)
class TagCount:
    tag: str
    count: int


@dataclass(frozen=True)
class Shown(Note):
    """A note, and whether it still holds. `reads` and `last_read` are of earlier reads."""

    superseded_by: tuple[str, ...] = ()
    inactive: str | None = None
    stale: tuple[str, ...] = ()
    reads: int = 0
    last_read: str | None = None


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


def read_note(
    context: Context, ref: str, section: str | None, lines: str | None, *, counted: bool
) -> Shown:
    document = context.load(resolve(context, ref))
    note = dated_note(context, document, section=section, lines=lines)
    use = usage(context.place).get(key := use_key(note.id, note.path), Use())
    if counted:
        record_read(context.place, key)

    def shown(store: Store) -> Shown:
        standing, known = Standing(context, store), store.catalog.key_of(note.path) or 0
        return Shown(
            **vars(note),
            superseded_by=tuple(sorted(store.paths()[new] for new in standing.latest(known))),
            inactive=standing.why_inactive(known),
            stale=tuple(map(str, stale_files(standing.scope, note.path, marks_of(document)))),
            reads=use.reads,
            last_read=use.last or None,
        )

    return context.read(shown)


def selection_for(context: Context, store: Store, filters: Filters) -> Selection:
    left_out = Standing(context, store).left_out(inactive=bool(filters.get("inactive")))
    return select(store, filters, left_out)


def list_notes(context: Context, filters: Filters, order: str, limit: int | None) -> list[Entry]:
    if order not in ("path", "created", "updated"):
        raise invalid(f"notes cannot be sorted by {order!r}", "use path, created or updated")
    require_positive("limit", limit)

    def entries(store: Store) -> list[Entry]:
        selection = selection_for(context, store, filters)
        sql = f"SELECT id FROM dated ORDER BY {order}{'' if order == 'path' else ' DESC, id DESC'}"
        ordered = store.dated(sql, lambda: store.catalog.column(sql))
        keys = list(islice(filter(selection.admits, ordered), limit))
        found = store.catalog.entries(keys)
        return [found[key] for key in keys]

    return context.read(entries)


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


def _with_standing(context: Context, store: Store, hits: Hits) -> list[Hit]:
    standing = Standing(context, store)

    def marked(hit: Hit) -> Hit:
        key = store.catalog.key_of(hit.path) or 0
        stale = stale_files(standing.scope, hit.path, store.marks_of(key))
        return replace(hit, stale=tuple(map(str, stale)), inactive=standing.why_inactive(key))

    return [marked(hit) for hit in hits]


def search_unasked(
    context: Context, request: Request, besides: Callable[[Store], set[int]] = lambda store: set()
) -> Hits:
    """Only among the notes that an agent may be told of without having asked."""

    def selection(store: Store) -> Selection:
        return Selection(
            context.unasked(store), Standing(context, store).left_out() | besides(store)
        )

    hits = search(context.index, context.settings, request, selection)
    hits[:] = context.index.use(lambda store: _with_standing(context, store, hits))
    return hits


def search_notes(context: Context, request: Request, filters: Filters, expand: str | None) -> Hits:
    if expand is not None and expand not in EXPANSIONS:
        raise invalid(f"a hit cannot expand to {expand!r}", "use " + ", ".join(EXPANSIONS))
    selecting = partial(selection_for, context, filters=filters)
    hits = search(context.index, context.settings, request, selecting)
    hits[:] = context.index.use(lambda store: _with_standing(context, store, hits))
    if expand:
        notes = [(hit, context.load(hit.path)) for hit in hits]
        hits[:] = [expanded(hit, note, expand) for hit, note in notes if not context.hides(note)]
    return hits
