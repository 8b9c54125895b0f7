"""From ranked passages to hits, and the notes that the best of them link to."""

import re
from collections.abc import Iterator

from mdmem.index.catalog import StoredPassage
from mdmem.notes.markdown import parse_structure
from mdmem.notes.names import is_document
from mdmem.notes.note import tokens_in
from mdmem.results.search import Hit, Linked
from mdmem.search.graph import Edge
from mdmem.search.graphs import Graphs
from mdmem.search.keywords import KeywordSearch
from mdmem.search.ranking import Ranked
from mdmem.search.snippets import Snippet, Weigh, properties_in, snippet_of

ROOMS = (1600, 700, 700, 300)
"""The bytes shown of the first hit, of the next two, and of each other one."""
SHORTEST_PASSAGE, MOST_TRIED = 300, 3
LONGEST_LINE = 200
LINKING_HITS, MOST_LINKED = 3, 3
_URL = re.compile(r"https?://\S+")
_HEADING_MARK = re.compile(r"#(?!\S)|[-=][ \t]*$", re.M)


def describe(
    keywords: KeywordSearch, ranked: list[Ranked], candidates: list[Ranked], *, explain: bool
) -> list[Hit]:
    """Turn each note's best passage into a hit. `candidates` has the other passages too."""
    entries = keywords.stores.entries(each.note for each in ranked)
    hits = []
    for rank, each in enumerate(ranked):
        entry = entries.get(each.note)
        room = ROOMS[min(rank, len(ROOMS) - 1)]
        shown = entry and _shown(keywords, each, candidates, entry.title, room)
        if not entry or not shown:
            continue  # Another process replaced the note a moment ago.
        passage, snippet = shown
        signals = {name: round(share, 4) for name, share in each.signals.items() if share}
        headings = _headings_at(passage, snippet.line)
        hits.append(
            Hit(
                *(entry.path, entry.id, entry.title, entry.type, entry.tags, entry.created),
                score=round(each.score, 4),
                line=snippet.line,
                snippet=snippet.text,
                tokens=entry.tokens,
                headings=headings,
                lines=(passage.line, passage.line + passage.text.count("\n")),
                lines_tokens=tokens_in(passage.text.encode()),
                signals=signals if explain else None,
                source=entry.source,
                author=entry.author,
                line_text=_text_at(passage, snippet.line),
                page=_page_in(headings) if is_document(entry.path) else None,
            )
        )
    return hits


def _text_at(passage: StoredPassage, line: int) -> str:
    lines = passage.text.split("\n")
    return lines[min(max(line - passage.line, 0), len(lines) - 1)].strip()[:LONGEST_LINE]


def _page_in(headings: tuple[str, ...]) -> int | None:
    found = headings and re.fullmatch(r"(?:Page|Slide) (\d{1,9})", headings[0])
    return int(found[1]) if found else None


def _passages_to_try(keywords: KeywordSearch, best: Ranked, others: list[Ranked]) -> Iterator[int]:
    # A passage that is only close in meaning must not stand in for the one with the literal.
    if "literal" in best.signals or ("note" in best.signals and "passage" not in best.signals):
        yield from filter(None, [keywords.best_passage(best.note)])
    yield from filter(None, [best.passage])
    yield from (each.passage for each in others if each.note == best.note and each.passage)
    if first := keywords.stores.passage(best.note, None):
        yield from range(first.id, first.id + MOST_TRIED)


def _shown(
    keywords: KeywordSearch, best: Ranked, others: list[Ranked], title: str, room: int
) -> tuple[StoredPassage, Snippet] | None:
    """Return the best passage, and what to show: its text, after any property that answers."""
    catalog = keywords.stores.of(best.note).catalog
    in_body = _in_body(keywords, best, others, title, room)
    passage = in_body[0] if in_body else catalog.passage(best.note, best.passage)
    if not passage:
        return None
    line, text = in_body[1] if in_body else (passage.line, "")
    if in_body and room <= ROOMS[-1]:
        return in_body
    wording = keywords.wording_for(best.note)
    lacking = {word[0] for word in wording.words} - wording.terms_in(f"{title} {text}")
    header = catalog.header_of(best.note) if lacking or not text else []
    properties = [each for part in header for each in properties_in(part)]
    # An address has the words of a title, or of nothing.
    telling = [each for each in properties if lacking & wording.terms_in(_URL.sub("", each))]
    if not text:
        telling = telling or [each for each in properties if not _URL.search(each)] or properties
    if telling and text and len(lacking) == len({word[0] for word in wording.words}):
        line = _line_of(header, telling[0])
    shown = "; ".join(telling)[: room // 2 if text else room]
    return passage, Snippet(line, "\n\n".join(filter(None, (shown, text))))


def _line_of(header: list[StoredPassage], shown: str) -> int:
    key = shown.partition(":")[0] + ":"
    lines = (pair for part in header for pair in enumerate(part.text.split("\n"), part.line))
    return next((number for number, text in lines if text.startswith(key)), header[0].line)


def _in_body(
    keywords: KeywordSearch, best: Ranked, others: list[Ranked], title: str, room: int
) -> tuple[StoredPassage, Snippet] | None:
    """Return the best passage of the body that says something, and what to show of it."""
    catalog = keywords.stores.of(best.note).catalog
    wording = keywords.wording_for(best.note)
    weigh: Weigh = wording.weight_in if wording.terms else lambda text: keywords.text in text
    reach = room // SHORTEST_PASSAGE
    for key in _passages_to_try(keywords, best, others):
        # The least room is filled by one passage, or by the code that it leads up to.
        near = catalog.passages_between(best.note, key - (reach if reach > 1 else 0), key + reach)
        if passage := next((each for each in near if each.id == key), None):
            characters = room * (len(passage.text) + 1) // (len(passage.text.encode()) + 1)
            if snippet := snippet_of(near, key, title, weigh, characters):
                return passage, snippet
    return None


def _headings_at(passage: StoredPassage, line: int) -> tuple[str, ...]:
    """Return the headings above `line`, in a passage that may hold several short sections."""
    trail = list(passage.headings)
    above = "\n".join(passage.text.split("\n")[: line - passage.line + 2])
    if not passage.in_header and _HEADING_MARK.search(above, 2):
        for level, text, start in parse_structure(above).headings:
            if start and passage.line + passage.text.count("\n", 0, start) <= line:
                trail = [*(each for each in trail if each[0] < level), (level, text)]
    return tuple(text for _, text in trail)


def linked_from(keywords: KeywordSearch, ranked: list[Ranked], hits: list[Hit]) -> list[Linked]:
    """Return the notes that the best hits link to.

    They are offered beside the hits, and have no say in the order.
    """
    stores, selection = keywords.stores, keywords.selection
    graph = Graphs(stores, selection.without)
    shown = {each.note for each in ranked}
    edges = (
        edge
        for each, hit in zip(ranked[:LINKING_HITS], hits, strict=False)
        for edge in graph.links_near(each.note, hit.line, 4 * MOST_LINKED)
    )
    found: dict[int, Edge] = {}
    for edge in edges:
        if edge.target and edge.target not in shown and selection.admits(edge.target):
            found.setdefault(edge.target, edge)
        if len(found) == MOST_LINKED:
            break
    notes = stores.entries(found)
    return [
        Linked(note.path, note.title, note.tokens, stores.path(edge.source), edge.kind)
        for key, edge in found.items()
        if (note := notes.get(key))
    ]
