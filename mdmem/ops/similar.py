"""Naming the notes that a new one repeats or overturns, for its writer to edit or supersede."""

from mdmem.access.combined_view import with_sources
from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError
from mdmem.files.patterns import fold
from mdmem.index.embedder import embedder_for
from mdmem.notes.document import Document
from mdmem.notes.metadata import metadata_of
from mdmem.ops.contradictions import (
    CODE,
    SUBJECT,
    current_decisions,
    shares_file,
    shares_lines,
    words_of,
)
from mdmem.ops.read import search_notes
from mdmem.results.changes import Similar
from mdmem.search.filters import Selection
from mdmem.search.search import Request

CANDIDATES = 6
COMPARED_CHARACTERS = 1200
LEAST_SHARED_WORDS = 0.6
LEAST_COSINE = 0.75
LEAST_READABLE = 0.6
SAME_FILE_WEIGHT = 0.2
MOST_DECISIONS, DECISION_CANDIDATES = 3, 12
# Naming one too many costs its writer a line, so these are lower than those of `review`.
SAME_SUBJECT, LEAST_SHARED_TITLE = 0.35, 0.2


def _opening(note: Document) -> str:
    return f"{note.title}\n{note.body}"[:COMPARED_CHARACTERS]


def _cosines(view: VaultView, text: str, others: list[str]) -> list[float]:
    embedder = embedder_for(view.settings.search_model, view.location.dirs.model_cache)
    try:
        embedder.load(download=False)
        if embedder.is_remote or embedder.readable_share(text) < LEAST_READABLE:
            return [0.0] * len(others)
        own, *rest = embedder.passages([text, *others]).astype("float32")
    except MdmemError:
        return [0.0] * len(others)
    return [float(own @ other / ((own @ own) * (other @ other)) ** 0.5) for other in rest]


def similar_notes(view: VaultView, note: Document) -> list[Similar]:
    """Return its near-duplicates, and the decisions that it may overturn. It fails no save."""
    try:
        view = with_sources(view, wait=False)
        found = _near_duplicates(view, note)
        decisions = _earlier_decisions(view, note) if note.has_type("decision") else []
    except (MdmemError, OSError):
        return []
    named = {each.path for each in found}
    return found + [each for each in decisions if each.path not in named][:MOST_DECISIONS]


def _earlier_decisions(view: VaultView, note: Document) -> list[Similar]:
    """Return the current decisions on its code or its subject, the closest first."""
    text = _opening(note)
    own = metadata_of(note)

    def candidates(notes: Snapshot) -> tuple[frozenset[int], list[str]]:
        keys = frozenset(current_decisions(notes)) - {notes.id_of(note.path)}
        on_files = keys & {key for name in own.files for key in notes.having("=files", name)}
        return keys, [notes.paths()[key] for key in sorted(on_files)[-DECISION_CANDIDATES:]]

    keys, on_files = view.read(candidates)
    if not keys:
        return []
    request = Request(text.replace('"', " "), limit=DECISION_CANDIDATES, rerank=False)
    found = view.scores(request, lambda notes: Selection(candidates(notes)[0], frozenset()))
    others = list(filter(None, map(view.load_if_there, dict.fromkeys([*on_files, *found]))))
    cosines = _cosines(view, text, list(map(_opening, others)))
    title = words_of(note.title)
    ranked = []
    for other, cosine in zip(others, cosines, strict=True):
        theirs = words_of(other.title)
        shares_title = len(title & theirs) > LEAST_SHARED_TITLE * len(title | theirs)
        on_lines = shares_lines(own, metadata_of(other))
        if on_lines or shares_file(own, metadata_of(other)):
            closeness = cosine + SAME_FILE_WEIGHT + on_lines
            ranked.append((closeness, Similar(other.path, other.title, CODE)))
        elif cosine >= SAME_SUBJECT or (not cosine and shares_title):
            ranked.append((cosine, Similar(other.path, other.title, SUBJECT)))
    return [each for _, each in sorted(ranked, key=lambda pair: -pair[0])]


def _near_duplicates(view: VaultView, note: Document) -> list[Similar]:
    """Return the notes with its title, most of its words, or its meaning."""
    text = _opening(note)
    request = Request(text.replace('"', " "), "keyword", CANDIDATES, rerank=False)
    hits = search_notes(view, request, {}, None)
    others = [view.load(hit.path) for hit in hits if hit.path != note.path]
    words = words_of(text)
    found = []
    cosines = _cosines(view, text, list(map(_opening, others))) if others else []
    for other, cosine in zip(others, cosines, strict=True):
        theirs = words_of(_opening(other))
        alike = (
            len(words & theirs) > LEAST_SHARED_WORDS * len(words | theirs) or cosine >= LEAST_COSINE
        )
        if alike or fold(other.title) == fold(note.title):
            found.append(Similar(other.path, other.title))
    return found
