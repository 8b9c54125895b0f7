"""Naming near-duplicates of a new note, so that its writer edits or supersedes instead."""

from mdmem.access.view import VaultView
from mdmem.errors import MdmemError
from mdmem.files.patterns import fold
from mdmem.index.analysis import analyse
from mdmem.index.embedder import embedder_for
from mdmem.index.languages import ENGLISH
from mdmem.notes.document import Document
from mdmem.ops.read import search_notes
from mdmem.results.changes import Similar
from mdmem.search.query import telling_words
from mdmem.search.search import Request

CANDIDATES = 6
COMPARED_CHARACTERS = 1200
LEAST_SHARED_WORDS = 0.6
LEAST_COSINE = 0.75
LEAST_READABLE = 0.6


def _opening(note: Document) -> str:
    return f"{note.title}\n{note.body}"[:COMPARED_CHARACTERS]


def _words(text: str) -> set[str]:
    return set(analyse(" ".join(telling_words(text, ENGLISH)), ENGLISH).main.split())


def _cosines(view: VaultView, text: str, others: list[str]) -> list[float]:
    embedder = embedder_for(view.settings.search_model, view.location.dirs.model_cache)
    try:
        embedder.load(download=False)
    except MdmemError:
        return [0.0] * len(others)
    if embedder.readable_share(text) < LEAST_READABLE:
        return [0.0] * len(others)
    own, *rest = embedder.passages([text, *others]).astype("float32")
    return [float(own @ other / ((own @ own) * (other @ other)) ** 0.5) for other in rest]


def similar_notes(view: VaultView, note: Document) -> list[Similar]:
    """Return the notes with its title, most of its words, or its meaning. It fails no save."""
    text = _opening(note)
    try:
        request = Request(text.replace('"', " "), "keyword", CANDIDATES, rerank=False)
        others = [
            view.load(hit.path)
            for hit in search_notes(view, request, {}, None)
            if hit.path != note.path
        ]
    except (MdmemError, OSError):
        return []
    words = _words(text)
    found = []
    cosines = _cosines(view, text, list(map(_opening, others))) if others else []
    for other, cosine in zip(others, cosines, strict=True):
        theirs = _words(_opening(other))
        alike = (
            len(words & theirs) > LEAST_SHARED_WORDS * len(words | theirs) or cosine >= LEAST_COSINE
        )
        if alike or fold(other.title) == fold(note.title):
            found.append(Similar(other.path, other.title))
    return found
