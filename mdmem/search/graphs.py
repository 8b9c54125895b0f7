"""The link graph across sources.

`[[acme:global/x]]` and `[[repo:docs/x]]` name their source. Any other link that leads nowhere in
its own vault is tried in the teams', or from a team's in the user's own, since a note may have
been shared while its neighbours stayed. A repository's links stay within it.
"""

from collections.abc import Iterator, Mapping
from functools import partial

from mdmem.config.sources import OWN_VAULT, REPO_DOCS, slot_of, split_source
from mdmem.index.stores import Stores
from mdmem.search.graph import Edge, Graph, Target


class Graphs:
    def __init__(
        self, stores: Stores, hidden: frozenset[int], moved: Mapping[int, str] | None = None
    ) -> None:
        """With `moved`, links resolve as they would once those notes had those paths."""
        self._graphs: dict[int, Graph] = {}
        for store in stores:
            own = {k: path for k, path in (moved or {}).items() if slot_of(k) == store.source.slot}
            graph = Graph(store, hidden, own)
            self._graphs[store.source.slot] = graph
            if store.source != REPO_DOCS and len(stores) > 1:
                graph.elsewhere = partial(self._elsewhere, graph)
        self._first = next(iter(self._graphs.values()))

    def _named(self, name: str | None) -> Graph | None:
        return next((g for g in self._graphs.values() if g.source.prefix == f"{name}:"), None)

    def _elsewhere(self, start: Graph, source: str, target: str, is_path: bool) -> Target | None:
        name, path = split_source(target)
        if named := self._named(name):
            return named.find_from_outside(path)
        for other in self._graphs.values():
            is_tried = other.source == OWN_VAULT if start.source.is_team else other.source.is_team
            if is_tried and (found := other.find(source, target, is_path)):
                return found
        return None

    def resolve(
        self, source: str, target: str, after_bar: str | None = None, is_path: bool = False
    ) -> Target | None:
        """Find the note that a link in the note at `source` points to."""
        name, path = split_source(source)
        if named := self._named(name):
            return named.resolve(path, target, after_bar, is_path)
        return self._first.resolve(source, target, after_bar, is_path)

    def every_edge(self) -> Iterator[Edge]:
        """Yield the links of the first source's notes."""
        return self._first.every_edge()

    def links(self, note: int) -> list[Edge]:
        return self._graphs[slot_of(note)].links(note)

    def links_near(self, note: int, line: int, limit: int) -> Iterator[Edge]:
        return self._graphs[slot_of(note)].links_near(note, line, limit)

    def backlinks(self, note: int) -> list[Edge]:
        own = self._graphs.get(slot_of(note))
        names = own.names_of(note) if own else set()
        return [edge for graph in self._graphs.values() for edge in graph.links_to(note, names)]
