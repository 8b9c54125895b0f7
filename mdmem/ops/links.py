"""A note's place in the link graph, and the graph's loose ends."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from mdmem.access.combined_view import with_sources
from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.config.sources import REPO, slot_of, split_source
from mdmem.errors import MdmemError, require_positive
from mdmem.notes.anchors import Anchors
from mdmem.notes.links import is_dotted_name
from mdmem.ops.attachments import Attachments
from mdmem.results.links import LinkEnd, LooseEnds, Neighbour, NoteLinks, Related, WrittenLink
from mdmem.search.graph import Edge
from mdmem.search.graphs import Graphs

MOST_RELATED = 8
MOST_LOADED = 256
MOST_NEIGHBOURS = 500


def note_links(view: VaultView, ref: str, depth: int, *, related: bool) -> NoteLinks:
    require_positive("depth", depth)
    view = with_sources(view)
    document = view.resolve(ref)
    attachments = Attachments(view.part_of(document.path)[0])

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
                file = attachments.find(document.own_path, edge.written)
                path, title = file and document.prefix + file, None
            else:
                path, title = entries[other].path, entries[other].title
            return LinkEnd(path, title, edge.kind, edge.written, edge.line, edge.anchor)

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
    found = view.read(gather)
    lacks = _anchor_check(view)
    links = [
        replace(e, lacks_anchor=bool(e.title) and lacks(e.path, e.anchor)) for e in found.links
    ]
    return replace(found, links=links)


def follow_links(view: VaultView, path: str, links: Sequence[WrittenLink]) -> list[LinkEnd]:
    """Return where each link would lead from a note at `path`, which need not be saved."""
    view = with_sources(view)
    part, own_path = view.part_of(path)
    attachments, lacks = Attachments(part), _anchor_check(view)

    def follow(notes: Snapshot) -> Iterator[LinkEnd]:
        graph = notes.graph()
        for target, anchor, is_path, label in links:
            dotted = label if is_dotted_name(label.partition("#")[0]) else ""
            found = graph.resolve(path, target, dotted.partition("#")[0] or None, is_path)
            if found and found.after_bar:
                target, _, anchor = dotted.partition("#")
            if found:
                entry = notes.entries_of([found.note])[found.note]
                yield LinkEnd(
                    entry.path, entry.title, "", target, 0, anchor, lacks(entry.path, anchor)
                )
            else:
                file = attachments.find(own_path, target)
                yield LinkEnd(file and part.source.prefix + file, None, "", target, 0, anchor)

    return view.read(lambda notes: list(follow(notes)))


def _anchor_check(view: VaultView) -> Callable[[str | None, str], bool]:
    """Return a test of whether a note lacks a heading or a block."""

    @lru_cache(maxsize=MOST_LOADED)
    def anchors_of(path: str) -> Anchors | None:
        note = view.load_if_there(path)
        return Anchors(note) if note else None

    def lacks(path: str | None, anchor: str) -> bool:
        with suppress(MdmemError):
            anchors = anchors_of(path) if path and anchor else None
            return anchors is not None and anchors.part_named(anchor) is None
        return False

    return lacks


def _depths(graph: Graphs, note: int, depth: int) -> dict[int, int]:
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
    """Look at one vault's notes. Their links may lead to any source."""
    attachments, sources = Attachments(view), with_sources(view)
    lacks = _anchor_check(sources)

    def gather(notes: Snapshot) -> LooseEnds:
        entries = {k: each for k, each in notes.entries().items() if slot_of(k) == view.source.slot}
        linked: set[int] = set()
        broken = []
        for edge in notes.graph().every_edge():
            if split_source(edge.written)[0] == REPO:
                continue  # It holds in its own repository, which may not be this one.
            source = entries[edge.source]
            about = (source.path, source.title, edge.kind)
            if edge.target is None and not attachments.find(source.path, edge.written):
                broken.append(LinkEnd(*about, edge.written, edge.line, edge.anchor))
            elif edge.target and lacks(notes.paths().get(edge.target), edge.anchor):
                written = f"{edge.written}#{edge.anchor}"
                broken.append(LinkEnd(*about, written, edge.line, edge.anchor, lacks_anchor=True))
            if edge.target is not None and edge.target != edge.source:
                linked |= {edge.source, edge.target}
        return LooseEnds(broken, sorted(entries[note].path for note in entries.keys() - linked))

    return sources.read(gather)
