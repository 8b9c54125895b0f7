"""A note's place in the link graph, and the graph's loose ends."""

import os
import posixpath
from dataclasses import dataclass, field

from mdmem.base.errors import MdmemError, require_positive
from mdmem.base.patterns import fold
from mdmem.index.store import Store
from mdmem.memory.context import Context
from mdmem.memory.refs import resolve
from mdmem.search.graph import Edge, Graph, beside
from mdmem.search.related import related_notes

MOST_RELATED = 8
MOST_NEIGHBOURS = 500


@dataclass(frozen=True)
class LinkEnd:
    """The other end of a link. `line` is in the note that holds the link."""

    path: str | None
    title: str | None
    kind: str
    target: str
    line: int


@dataclass(frozen=True)
class Neighbour:
    path: str
    title: str
    depth: int


@dataclass(frozen=True)
class Related:
    path: str
    title: str
    shares: tuple[str, ...]


@dataclass(frozen=True)
class NoteLinks:
    """In `links`, a broken link has no `path`, and one to an attachment has no `title`."""

    path: str
    links: list[LinkEnd]
    backlinks: list[LinkEnd]
    neighbours: list[Neighbour]
    related: list[Related]
    tags: tuple[str, ...]
    files: tuple[str, ...]
    symbols: tuple[str, ...]


@dataclass(frozen=True)
class LooseEnds:
    """`broken` names the note that holds each link. An orphan has no link in or out."""

    broken: list[LinkEnd] = field(default_factory=list)
    orphans: list[str] = field(default_factory=list)


class _Attachments:
    """Files that are not notes. Like notes, they are linked by path or by name."""

    def __init__(self, context: Context) -> None:
        self.context, self.root = context, context.place.root
        self._by_name: dict[str, str] | None = None

    def find(self, source: str, edge: Edge) -> str | None:
        if edge.written.lower().endswith((".md", ".markdown")):
            return None
        paths = (beside(source, edge.written), beside("", edge.written))
        path = next((p for p in paths if p[:2] != ".." and os.path.exists(self.root / p)), None)
        if path is None and "." in edge.written:
            path = self._names().get(fold(posixpath.basename(edge.written)))
        return None if path is None or self.context.hides_path(path) else path

    def _names(self) -> dict[str, str]:
        if self._by_name is None:
            self._by_name = {}
            for folder, folders, names in os.walk(self.root):
                folders[:] = [name for name in folders if not name.startswith(".")]
                prefix = os.path.relpath(folder, self.root).replace(os.sep, "/")
                self._by_name |= {fold(n): posixpath.normpath(f"{prefix}/{n}") for n in names}
        return self._by_name


def note_links(context: Context, ref: str, depth: int, *, related: bool) -> NoteLinks:
    require_positive("depth", depth)
    document = context.load(resolve(context, ref))
    attachments = _Attachments(context)

    def gather(store: Store) -> NoteLinks:
        note, hidden = store.catalog.key_of(document.path), context.hidden(store)
        if note is None:
            raise MdmemError(
                "not_found", f"{document.path} is not indexed", "a .gitignore ignores it"
            )
        graph = Graph(store, hidden)
        links, backlinks, depths = (
            graph.links(note),
            graph.backlinks(note),
            _depths(graph, note, depth),
        )
        model, known = context.settings.search_model, hidden | {n for n in depths if depths[n] < 2}
        alike = related_notes(store, note, model, known, MOST_RELATED) if related else []
        notes = store.catalog.entries([*depths, *(other for other, _ in alike)])

        def end(other: int | None, edge: Edge) -> LinkEnd:
            if other is None:
                return LinkEnd(attachments.find(document.path, edge), None, *edge[2:5])
            return LinkEnd(notes[other].path, notes[other].title, *edge[2:5])

        around = [Neighbour(notes[n].path, notes[n].title, far) for n, far in depths.items() if far]
        return NoteLinks(
            path=document.path,
            links=[end(edge.target, edge) for edge in links],
            backlinks=[end(edge.source, edge) for edge in backlinks],
            neighbours=sorted(around, key=lambda each: (each.depth, each.path)),
            related=[Related(notes[n].path, notes[n].title, tuple(why)) for n, why in alike],
            tags=document.tags,
            files=document.files,
            symbols=tuple(document.structure.defines),
        )

    context.index.hint([document.path])
    return context.read(gather)


def _depths(graph: Graph, note: int, depth: int) -> dict[int, int]:
    depths, queue = {note: 0}, [note]
    for each in queue:
        if depths[each] == depth or len(depths) > MOST_NEIGHBOURS:
            break
        for edge in (*graph.links(each), *graph.backlinks(each)):
            other = edge.target if edge.source == each else edge.source
            if other is not None and other not in depths:
                depths[other] = depths[each] + 1
                queue.append(other)
    return depths


def loose_ends(context: Context) -> LooseEnds:
    attachments = _Attachments(context)

    def gather(store: Store) -> LooseEnds:
        hidden, notes = context.hidden(store), store.entries()
        linked, broken = set(hidden), []
        for edge in Graph(store, hidden).every_edge():
            source = notes[edge.source]
            if edge.target is None and not attachments.find(source.path, edge):
                broken.append(LinkEnd(source.path, source.title, *edge[2:5]))
            elif edge.target is not None and edge.target != edge.source:
                linked |= {edge.source, edge.target}
        return LooseEnds(broken, sorted(notes[note].path for note in notes.keys() - linked))

    return context.read(gather)
