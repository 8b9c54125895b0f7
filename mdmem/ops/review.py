"""One queue of what the user should look at: contradictions, stale notes and proposals."""

from collections.abc import Sequence, Set
from itertools import islice

from mdmem.access.change import Change
from mdmem.access.combined_view import CombinedView, with_sources
from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.config.sources import slot_of
from mdmem.errors import MdmemError
from mdmem.notes.dates import timestamp
from mdmem.notes.document import Document
from mdmem.ops.contradictions import likely_contradictions
from mdmem.ops.edit import Edit, edited
from mdmem.ops.proposals import proposals, waiting_paths
from mdmem.ops.relations import Relations
from mdmem.projects.staleness import is_record
from mdmem.results.changes import ChangeResult
from mdmem.results.projects import StaleNote
from mdmem.results.review import Contradiction, Review
from mdmem.text import counted

# A notice must be quick, so it looks at the newest notes only, and stops counting.
MOST_CHECKED_FOR_A_NOTICE, MOST_COUNTED = 200, 5


def _stale(notes: Snapshot, among: Set[int], most: int | None = None) -> list[StaleNote]:
    if not notes.scope.workspace.repository:
        return []
    claims = {key for key, each in notes.metadata().items() if each.files and not is_record(each)}
    entries = notes.entries_of((claims & among) - notes.lifecycle.left_out())
    newest = sorted(
        entries, key=lambda key: (entries[key].updated, entries[key].path), reverse=True
    )
    found = (
        StaleNote(entries[key].path, entries[key].title, tuple(files))
        for key in (newest[:MOST_CHECKED_FOR_A_NOTICE] if most else newest)
        if (files := notes.stale(key))
    )
    return sorted(islice(found, most), key=lambda note: note.path)


def stale_notes(view: VaultView) -> list[StaleNote]:
    if not view.scope.workspace.repository:
        message = "notes are checked against a code repository"
        raise MdmemError("no_repository", message, "run this in one")
    return with_sources(view, wait=False).read(lambda notes: _stale(notes, notes.paths().keys()))


def review(view: VaultView) -> Review:
    def contradictions(notes: Snapshot) -> list[Contradiction]:
        entries = notes.entries()
        pairs = likely_contradictions(notes, entries.keys())
        return [Contradiction(entries[new], entries[old], reason) for new, old, reason in pairs]

    stale = view.read(lambda notes: _stale(notes, notes.paths().keys()))
    return Review(view.read(contradictions), stale, proposals(view))


def review_notice(view: CombinedView, notes: Snapshot, among: Set[int]) -> str:
    """Say in a few words what the queue holds of these notes, or nothing if it is empty."""
    own = {key for key in among if slot_of(key) == view.source.slot}
    counts = {
        "likely contradiction": len(likely_contradictions(notes, own)),
        "stale note": len(_stale(notes, own, MOST_COUNTED)),
        "proposal": sum(notes.id_of(path) in among for path in waiting_paths(view.personal)),
    }
    notice = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
    return notice.replace(f"{MOST_COUNTED} stale", f"{MOST_COUNTED} or more stale")


def notice_of(view: VaultView) -> str:
    sources = with_sources(view, wait=False)
    return sources.read(lambda notes: review_notice(sources, notes, notes.paths().keys()))


def confirm(view: VaultView, refs: Sequence[str]) -> ChangeResult:
    """Mark notes as still true, in one commit. With no refs, all that are stale or contradicted."""
    warnings: list[str] = []
    with view.transaction() as transaction:
        queue = review(view)
        stale = {note.path for note in queue.stale}
        newer = {each.newer.path for each in queue.contradictions}
        contradicted = newer | {each.older.path for each in queue.contradictions}
        paths = list(dict.fromkeys(map(view.find, refs))) or sorted(stale | newer)

        def confirmed(note: Document) -> Change:
            text = f"{note.title}\n{note.body}"
            keys, more = Relations(confirm=note.path in stale).keys(
                view, note, text, is_directive=False
            )
            warnings.extend(f"{note.path}: {each}" for each in more)
            if note.path in contradicted:
                keys["reviewed"] = timestamp()
            return Change(note, edited(view, note, Edit(set=keys)))

        waiting = [path for path in paths if path in stale | contradicted]
        warnings += [f"{path} was not in doubt" for path in paths if path not in waiting]
        if changes := [confirmed(view.load(path)) for path in waiting]:
            transaction.commit("confirm", changes, f"Confirm {counted(len(changes), 'note')}")
    return ChangeResult(tuple(waiting), (*warnings, *transaction.warnings))
