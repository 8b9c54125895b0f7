"""Notes that are about the same things as a note, though neither links to the other."""

import math
from collections import defaultdict
from collections.abc import Collection
from itertools import combinations

from mdmem.index.store import Store

# What two notes can share, and what the other note must have to share it.
_SHARED = {
    "tag": ("tag", ("tag",)),
    "=files": ("file", ("=files",)),
    "link": ("link", ("link",)),
    "defines": ("symbol", ("defines", "mentions")),
    "mentions": ("symbol", ("defines",)),
}
# Something that this many notes have says nothing about any two of them.
MOST_SHARERS = 200
LEAST_COSINE = 0.45
TEXT_WEIGHT = 2.0


def _has_vectors(store: Store, model: str) -> bool:
    return bool(store.catalog.rows("SELECT 1 FROM vectors WHERE model = ? LIMIT 1", model))


def pair_cosines(store: Store, notes: list[int], model: str) -> dict[tuple[int, int], float]:
    """Return the cosine of each embedded note with each that follows it in `notes`."""
    if len(notes) < 2 or not _has_vectors(store, model):
        return {}
    import numpy as np

    matrix = store.matrix(model)
    found = {key: each for key in notes if (each := matrix.centre_of(key)) is not None}
    if not found:
        return {}
    vectors = np.vstack(list(found.values())).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1)
    cosines = (vectors @ vectors.T).tolist()
    pairs = combinations(enumerate(found), 2)
    return {(one, other): cosines[row][column] for (row, one), (column, other) in pairs}


def related_notes(
    store: Store, note: int, model: str, without: Collection[int], limit: int
) -> list[tuple[int, list[str]]]:
    """Return related notes, best first, each with what it has in common with `note`.

    Rarer things count for more.
    """
    catalog = store.catalog
    scores: dict[int, float] = defaultdict(float)
    reasons: dict[int, list[str]] = defaultdict(list)
    for kind, value in catalog.rows("SELECT kind, value FROM facets WHERE note = ?", note):
        label, kinds = _SHARED.get(kind, ("", ()))
        sharers = {other for each in kinds for other in catalog.having(each, value)} - {note}
        if len(sharers) >= MOST_SHARERS:
            continue
        reason = f"{label} {value}"
        for other in sharers:
            if reason not in reasons[other]:
                scores[other] += 1 / math.log2(len(sharers) + 1)
                reasons[other].append(reason)
    if _has_vectors(store, model):
        matrix = store.matrix(model)
        if (centre := matrix.centre_of(note)) is not None:
            nearest = matrix.similarities(centre, None, {note, *without}).best(limit * 5)
            for cosine, other, _ in sorted(nearest, reverse=True):
                if cosine >= LEAST_COSINE and "similar text" not in reasons[other]:
                    scores[other] += TEXT_WEIGHT * cosine
                    reasons[other].append("similar text")
    best = sorted(scores.keys() - set(without), key=lambda other: (-scores[other], other))
    return [(other, reasons[other]) for other in best[:limit]]
