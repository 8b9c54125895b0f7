"""A query, and the passages that it found, as the embedding model sees them."""

import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from mdmem.index.analysis import plain_term
from mdmem.index.embedder import Embedder
from mdmem.index.index import Index
from mdmem.index.languages import ENGLISH, is_stop_word
from mdmem.index.store import Store
from mdmem.index.stores import Stores
from mdmem.search.query import telling_words

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# The vectors count from nothing to in full as the model has words for more of the query.
UNREADABLE, READABLE = 0.2, 0.65
COMMON_SHARE, LEAST_PASSAGES = 0.75, 50
FEEDBACK_PASSAGES, LEAST_COMPARED = 3, 20
_BESIDE = ThreadPoolExecutor()
# A part of `my-project` or `project.conf` is no word by itself.
_WORD = re.compile(r"(?<!\S)(\w+)(?:['’]s)?(?=[?!.,:]?(?:\s|$))")


class Meaning:
    """A query's vectors. They are made on another core while its words are searched."""

    def __init__(self, query: str, shortened: str, embedder: Embedder, prefix: str) -> None:
        def embed() -> "list[NDArray[np.int8]]":
            return [embedder.query(text, prefix) for text in dict.fromkeys((query, shortened))]

        share = embedder.readable_share(query)
        self.model = embedder.name
        self.readable = min(max((share - UNREADABLE) / (READABLE - UNREADABLE), 0), 1)
        """From 0, for a script that the model has never seen, to 1."""
        self.withheld: frozenset[int] = frozenset()
        """The notes that the model is never given."""
        self._vectors = _BESIDE.submit(embed)

    @property
    def vector(self) -> "NDArray[np.int8]":
        """What is searched for, which may leave words out."""
        return self._vectors.result()[-1]

    @property
    def whole(self) -> "NDArray[np.int8]":
        return self._vectors.result()[0]


def without_common_words(query: str, indexes: Sequence[Index]) -> str:
    """Drop the words that nearly all passages have, such as the name of the one project or person.

    They tell nothing apart, yet a model would bring up the passages that say little else.
    """
    words = [word for word in _WORD.findall(query) if not is_stop_word(word.lower(), ENGLISH)]

    def count(store: Store) -> list[int]:
        table = store.text.passages
        found = (table.frequency(plain_term(word, ENGLISH)) for word in words)
        return [table.searcher.num_docs, *found]

    total, *counts = map(sum, zip(*(index.use(count) for index in indexes), strict=True))
    common = {word for word, n in zip(words, counts, strict=True) if n > COMMON_SHARE * total}
    if total < LEAST_PASSAGES or not common:
        return query
    rest = " ".join(_WORD.sub(lambda found: "" if found[1] in common else found[0], query).split())
    return rest if telling_words(rest, ENGLISH) else query


def _directions(
    stores: Stores, model: str, passages: Iterable[int]
) -> "tuple[list[int], NDArray[np.float32]]":
    """Return those of the passages that have a vector, in order, and their unit vectors."""
    import numpy as np

    wanted = list(passages)
    found: dict[int, NDArray[np.int8]] = {}
    for store, keys in stores.split(wanted):
        found |= store.matrix(model).of(keys)
    keys = [key for key in wanted if key in found]
    vectors = np.array([found[key] for key in keys], np.float32, ndmin=2)
    return keys, vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)


def cosines_of(stores: Stores, meaning: Meaning, passages: Iterable[int]) -> list[float]:
    """Return how close some passages are to the whole query."""
    keys, vectors = _directions(stores, meaning.model, passages)
    query = meaning.whole[0].astype("float32")
    return (vectors @ query / max(query @ query, 1) ** 0.5).tolist() if keys else []


def likeness_to_best(stores: Stores, model: str, ranked: Iterable[int]) -> dict[int, float]:
    """Return, from 0 to 1, how far each passage has what sets the best few apart from the rest.

    An answer that is spread over notes is often in other words than the question.
    """
    keys, vectors = _directions(stores, model, ranked)
    if len(keys) < LEAST_COMPARED:
        return {}
    scores = vectors @ (vectors[:FEEDBACK_PASSAGES].mean(0) - vectors.mean(0))
    scores -= scores.min()
    return dict(zip(keys, (scores / max(scores.max(), 1e-6)).tolist(), strict=True))
