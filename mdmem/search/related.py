"""Notes that are about the same things as a note, though neither links to the other."""

import math
from collections import defaultdict
from collections.abc import Collection
from itertools import combinations

from mdmem.index.store import Store
from mdmem.index.stores import Stores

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


def pair_cosines(stores: Stores, notes: list[int], model: str) -> dict[tuple[int, int], float]:
    """Return the cosine of each embedded note with each that follows it in `notes`."""
    if len(notes) < 2:
        return {}
    matrices = {store: store.matrix(model) for store in stores if _has_vectors(store, model)}
    centres = ((k, matrices[stores.of(k)].centre_of(k)) for k in notes if stores.of(k) in matrices)
    found = {key: centre for key, centre in centres if centre is not None}
    if not found:
        return {}
    import numpy as np

    vectors = np.vstack(list(found.values())).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1)
    cosines = (vectors @ vectors.T).tolist()
    pairs = combinations(enumerate(found), 2)
    return {(one, other): cosines[row][column] for (row, one), (column, other) in pairs}


def related_notes(
    stores: Stores, note: int, model: str, without: Collection[int], limit: int
) -> list[tuple[int, list[str]]]:
    """Return related notes, best first, each with what it has in common with `note`.

    Rarer things count for more.
    """
    own = stores.of(note)
    scores: dict[int, float] = defaultdict(float)
    reasons: dict[int, list[str]] = defaultdict(list)
    for kind, value in own.catalog.rows("SELECT kind, value FROM facets WHERE note = ?", note):
        label, kinds = _SHARED.get(kind, ("", ()))
        having = (store.catalog.having(each, value) for store in stores for each in kinds)
        sharers = set[int]().union(*having) - {note}
        if len(sharers) >= MOST_SHARERS:
            continue
        reason = f"{label} {value}"
        for other in sharers:
            if reason not in reasons[other]:
                scores[other] += 1 / math.log2(len(sharers) + 1)
                reasons[other].append(reason)
    centre = own.matrix(model).centre_of(note) if _has_vectors(own, model) else None
    if centre is not None:
        similar = (s.matrix(model).similarities(centre, None, {note, *without}) for s in stores)
        nearest = [row for each in similar for row in each.best(limit * 5)]
        for cosine, other, _ in sorted(nearest, reverse=True):
            if cosine >= LEAST_COSINE and "similar text" not in reasons[other]:
                scores[other] += TEXT_WEIGHT * cosine
                reasons[other].append("similar text")
    best = sorted(scores.keys() - set(without), key=lambda other: (-scores[other], other))
    return [(other, reasons[other]) for other in best[:limit]]
