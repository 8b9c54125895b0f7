"""Naming near-duplicates of a new note, so that its writer edits or supersedes instead."""

from dataclasses import dataclass

from mdmem.base.errors import MdmemError
from mdmem.base.patterns import fold
from mdmem.index.analysis import analyse
from mdmem.index.embedder import embedder_for
from mdmem.index.languages import ENGLISH
from mdmem.memory.context import Context
from mdmem.memory.reading import search_notes
from mdmem.notes.document import Document
from mdmem.search.query import telling_words
from mdmem.search.search import Request

CANDIDATES = 6
COMPARED_CHARACTERS = 1200
LEAST_SHARED_WORDS, LEAST_COSINE = 0.6, 0.75
LEAST_READABLE = 0.6


@dataclass(frozen=True)
class Similar:
    path: str
    title: str


def _opening(note: Document) -> str:
    return f"{note.title}\n{note.body}"[:COMPARED_CHARACTERS]


def _words(text: str) -> set[str]:
    return set(analyse(" ".join(telling_words(text, ENGLISH)), ENGLISH).main.split())


def _cosines(context: Context, text: str, others: list[str]) -> list[float]:
    embedder = embedder_for(context.settings.search_model, context.place.home.model_cache)
    try:
        embedder.load(download=False)
    except MdmemError:
        return [0.0] * len(others)
    if embedder.readable_share(text) < LEAST_READABLE:
        return [0.0] * len(others)
    own, *rest = embedder.passages([text, *others]).astype("float32")
    return [float(own @ other / ((own @ own) * (other @ other)) ** 0.5) for other in rest]


def similar_notes(context: Context, note: Document) -> list[Similar]:
    """Those with its title, most of its words, or its meaning. A failure here fails no save."""
    text = _opening(note)
    try:
        request = Request(text.replace('"', " "), "keyword", CANDIDATES, rerank=False)
        others = [
            context.load(hit.path)
            for hit in search_notes(context, request, {}, None)
            if hit.path != note.path
        ]
    except (MdmemError, OSError):
        return []
    words, found = _words(text), []
    cosines = _cosines(context, text, list(map(_opening, others))) if others else []
    for other, cosine in zip(others, cosines, strict=True):
        theirs = _words(_opening(other))
        alike = (
            len(words & theirs) > LEAST_SHARED_WORDS * len(words | theirs) or cosine >= LEAST_COSINE
        )
        if alike or fold(other.title) == fold(note.title):
            found.append(Similar(other.path, other.title))
    return found
