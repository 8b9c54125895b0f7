"""A note's place in the link graph, and the graph's loose ends."""

import os
import posixpath

from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError, require_positive
from mdmem.files.patterns import fold
from mdmem.results.links import LinkEnd, LooseEnds, Neighbour, NoteLinks, Related
from mdmem.search.graph import Edge, Graph, beside

MOST_RELATED = 8
MOST_NEIGHBOURS = 500


class _Attachments:
    """Files that are not notes. Like notes, they are linked by path or by name."""

    def __init__(self, view: VaultView) -> None:
        self.view = view
        self.root = view.location.root
        self._by_name: dict[str, str] | None = None

    def find(self, source: str, edge: Edge) -> str | None:
        if edge.written.lower().endswith((".md", ".markdown")):
            return None
        paths = (beside(source, edge.written), beside("", edge.written))
        path = next((p for p in paths if p[:2] != ".." and os.path.exists(self.root / p)), None)
        if path is None and "." in edge.written:
            path = self._names().get(fold(posixpath.basename(edge.written)))
        return None if path is None or self.view.policy.hides_path(path) else path

    def _names(self) -> dict[str, str]:
        if self._by_name is None:
            self._by_name = {}
            for folder, folders, names in os.walk(self.root):
                folders[:] = [name for name in folders if not name.startswith(".")]
                prefix = os.path.relpath(folder, self.root).replace(os.sep, "/")
                self._by_name |= {fold(n): posixpath.normpath(f"{prefix}/{n}") for n in names}
        return self._by_name


def note_links(view: VaultView, ref: str, depth: int, *, related: bool) -> NoteLinks:
    require_positive("depth", depth)
    document = view.resolve(ref)
    attachments = _Attachments(view)

    def gather(notes: Snapshot) -> NoteLinks:
        note = notes.id_of(document.path)
        if note is None:
            message = f"{document.path} is not indexed"
            raise MdmemError("not_found", message, "a .gitignore ignores it")
        graph = notes.graph()
        depths = _depths(graph, note, depth)
        adjacent = {other for other, distance in depths.items() if distance < 2}
        alike = notes.related(note, adjacent, MOST_RELATED) if related else []
        links = graph.links(note)
        backlinks = graph.backlinks(note)
        entries = notes.entries_of([*depths, *(other for other, _ in alike)])

        def end(other: int | None, edge: Edge) -> LinkEnd:
            if other is None:
                path, title = attachments.find(document.path, edge), None
            else:
                path, title = entries[other].path, entries[other].title
            return LinkEnd(path, title, edge.kind, edge.written, edge.line)

        neighbours = [
            Neighbour(entries[other].path, entries[other].title, distance)
            for other, distance in depths.items()
            if distance
        ]
        return NoteLinks(
            path=document.path,
            links=[end(edge.target, edge) for edge in links],
            backlinks=[end(edge.source, edge) for edge in backlinks],
            neighbours=sorted(neighbours, key=lambda each: (each.depth, each.path)),
            related=[Related(entries[n].path, entries[n].title, tuple(why)) for n, why in alike],
            tags=document.tags,
            files=document.files,
            symbols=tuple(document.structure.defines),
        )

    view.catch_up(document.path)
    return view.read(gather)


def _depths(graph: Graph, note: int, depth: int) -> dict[int, int]:
    depths = {note: 0}
    queue = [note]
    for each in queue:
        if depths[each] == depth or len(depths) > MOST_NEIGHBOURS:
            break
        for edge in (*graph.links(each), *graph.backlinks(each)):
            other = edge.target if edge.source == each else edge.source
            if other is not None and other not in depths:
                depths[other] = depths[each] + 1
                queue.append(other)
    return depths


def loose_ends(view: VaultView) -> LooseEnds:
    attachments = _Attachments(view)

    def gather(notes: Snapshot) -> LooseEnds:
        entries = notes.entries()
        linked: set[int] = set()
        broken = []
        for edge in notes.graph().every_edge():
            source = entries[edge.source]
            if edge.target is None and not attachments.find(source.path, edge):
                broken.append(
                    LinkEnd(source.path, source.title, edge.kind, edge.written, edge.line)
                )
            elif edge.target is not None and edge.target != edge.source:
                linked |= {edge.source, edge.target}
        return LooseEnds(broken, sorted(entries[note].path for note in entries.keys() - linked))

    return view.read(gather)
