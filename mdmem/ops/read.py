"""Reading, listing and searching notes."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import PurePosixPath

from mdmem.access.combined_view import with_sources
from mdmem.access.snapshot import Snapshot
from mdmem.access.usage import Use, record_read, usage, use_key
from mdmem.access.view import VaultView
from mdmem.config.choices import EXPANSIONS
from mdmem.config.sources import PERSONAL, REPO
from mdmem.errors import invalid, require_positive
from mdmem.files.patterns import fold
from mdmem.index.record import ATTACHMENT
from mdmem.notes import repo_doc
from mdmem.notes.document import Document
from mdmem.notes.metadata import metadata_of
from mdmem.notes.names import is_document
from mdmem.notes.note import to_note
from mdmem.ops.last_read import remember_part, remember_whole
from mdmem.projects.questions import require_answers
from mdmem.results.listing import Entry, TagCount
from mdmem.results.note import Note, ReadResult
from mdmem.results.search import Hit, Hits
from mdmem.search.expansion import expanded
from mdmem.search.filters import Filters, Selection
from mdmem.search.search import Request


def dated_note(
    view: VaultView, document: Document, *, section: str | None = None, lines: str | None = None
) -> Note:
    """Return the note, with dates from git or the disk where it gives none itself."""

    def entry(notes: Snapshot) -> Entry | None:
        key = notes.id_of(document.path)
        return notes.entries_of([key])[key] if key else None

    source = document.prefix.removesuffix(":") or view.source.name
    known = None
    if source != PERSONAL or not (document.created and document.updated):
        view.catch_up(document.path)
        known = view.read(entry)
    created, updated = (known.created or None, known.updated) if known else (None, None)
    note = to_note(document, created=created, updated=updated, section=section, lines=lines)
    if source == REPO:
        return replace(note, source=source, type=repo_doc.type_of(document))
    if source != PERSONAL:
        unapproved = document.has_type("directive") and not view.is_rule(document)
        author = known.author if known else None
        return replace(note, source=source, author=author, unapproved=unapproved)
    return note


def _as_result(attachment: Document, section: str | None, lines: str | None) -> ReadResult:
    note = to_note(attachment, created=None, updated=None, section=section, lines=lines)
    source = attachment.prefix.removesuffix(":") or PERSONAL
    title = PurePosixPath(attachment.path.removeprefix(attachment.prefix)).stem
    return ReadResult(**vars(replace(note, type=ATTACHMENT, title=title, source=source)))


def read_note(
    view: VaultView,
    ref: str,
    section: str | None,
    lines: str | None,
    *,
    counted: bool,
    most_shown: int | None = None,
) -> ReadResult:
    view = with_sources(view)
    if attachment := view.load_attachment(ref):
        return _as_result(attachment, section, lines)
    document = view.resolve(ref)
    note = dated_note(view, document, section=section, lines=lines)
    key = use_key(note.id, note.path)
    use = usage(view.location).get(key, Use())

    def result(notes: Snapshot) -> ReadResult:
        known = notes.id_of(note.path) or 0
        successors = notes.entries_of(notes.lifecycle.latest(known)).values()
        stale = notes.stale(known, metadata_of(document))
        return ReadResult(
            **vars(note),
            superseded_by=tuple(sorted(entry.path for entry in successors)),
            inactive=notes.lifecycle.why_inactive(known),
            stale=tuple(map(str, stale)),
            reads=use.reads,
            last_read=use.last or None,
        )

    made = view.read(result)
    require_answers(view.caller.questions)
    if counted:
        record_read(view.location, key)
        shown = note.body[:most_shown]
        if section or lines or shown != note.body:
            remember_part(view, document, shown)
        else:
            remember_whole(view, document)
    return made


def list_notes(view: VaultView, filters: Filters, order: str, limit: int | None) -> list[Entry]:
    if order not in ("path", "created", "updated"):
        raise invalid(f"notes cannot be sorted by {order!r}", "use path, created or updated")
    require_positive("limit", limit)
    view = with_sources(view)
    filters = view.checked(filters)

    def entries(notes: Snapshot) -> list[Entry]:
        matching = filter(notes.select(filters).admits, notes.in_order(order))
        keys = list(islice(matching, limit))
        found = notes.entries_of(keys)
        return [found[key] for key in keys]

    return view.read(entries)


def count_tags(view: VaultView, filters: Filters) -> list[TagCount]:
    """Count tags, most used first. Those that differ only by case are one, spelled as most are."""
    entries = list_notes(view, filters, "path", None)
    spellings = Counter(tag for entry in entries for tag in entry.tags)
    shown: dict[str, str] = {}
    totals: Counter[str] = Counter()
    for tag, number in spellings.most_common():
        totals[shown.setdefault(fold(tag), tag)] += number
    counts = [TagCount(tag, number) for tag, number in totals.items()]
    return sorted(counts, key=lambda each: (-each.count, fold(each.tag)))


def search_among(
    view: VaultView, request: Request, select: Callable[[Snapshot], Selection]
) -> Hits:
    """Search the selected notes, and mark each hit that is stale or inactive."""
    hits = view.search(request, select)
    hidden = view.hidden_attachments({hit.path for hit in hits if hit.type == ATTACHMENT})
    if hidden:
        hits[:] = [hit for hit in hits if hit.path not in hidden]
        hits.corrections.clear()  # They may be words of those.

    def marked(notes: Snapshot, hit: Hit) -> Hit:
        key = notes.id_of(hit.path) or 0
        stale, inactive = tuple(map(str, notes.stale(key))), notes.lifecycle.why_inactive(key)
        if stale or inactive or key in notes.unapproved:
            return replace(hit, stale=stale, inactive=inactive, unapproved=key in notes.unapproved)
        return hit

    hits[:] = view.read(lambda notes: [marked(notes, hit) for hit in hits])
    return hits


def searchable(notes: Snapshot, filters: Filters, *, attachments: bool = False) -> Selection:
    """Select by the filters, less what `search.exclude` leaves out."""
    selection, excluded = notes.select(filters, attachments=attachments), notes.excluded()
    # Whoever asks for an excluded folder by its name gets it.
    is_named = filters.get("under") and selection.only and selection.only <= excluded
    if is_named or filters.get("inactive") or not excluded:
        return selection
    excluded -= selection.without
    return selection._replace(without=selection.without | excluded, excluded=excluded)


def _load(view: VaultView, path: str) -> Document | None:
    return view.load_attachment(path) if is_document(path) else view.load_if_there(path)


def search_notes(view: VaultView, request: Request, filters: Filters, expand: str | None) -> Hits:
    if expand is not None and expand not in EXPANSIONS:
        raise invalid(f"a hit cannot expand to {expand!r}", "use " + ", ".join(EXPANSIONS))
    view = with_sources(view)
    filters = view.checked(filters)
    select = partial(searchable, filters=filters, attachments=request.is_typed)
    hits = search_among(view, request, select)
    hits.warnings += view.warnings
    if expand:
        loaded = [(hit, _load(view, hit.path)) for hit in hits]
        hits[:] = [expanded(hit, note, expand) for hit, note in loaded if note]
    return hits
