"""From ranked passages to hits, and the notes that the best of them link to."""

import re

from mdmem.index.catalog import StoredPassage
from mdmem.notes.markdown import parse_structure
from mdmem.notes.note import tokens_in
from mdmem.results.search import Hit, Linked
from mdmem.search.graphs import Graphs
from mdmem.search.keywords import KeywordSearch
from mdmem.search.ranking import Ranked
from mdmem.search.snippets import snippet_of

LINKING_HITS, MOST_LINKED = 3, 3
_HEADING_MARK = re.compile(r"#(?!\S)|[-=][ \t]*$", re.M)


def describe(keywords: KeywordSearch, ranked: list[Ranked], *, explain: bool) -> list[Hit]:
    """Turn ranked passages into hits, each with its snippet and headings."""
    stores = keywords.stores
    entries = stores.entries(each.note for each in ranked)
    hits = []
    for each in ranked:
        key = each.passage
        # A passage that is only close in meaning must not stand in for the one with the literal.
        if "literal" in each.signals or ("note" in each.signals and "passage" not in each.signals):
            key = keywords.best_passage(each.note) or key
        entry = entries.get(each.note)
        passage = stores.passage(each.note, key)
        if entry is None or passage is None:
            continue  # Another process replaced the note a moment ago.
        wording = keywords.wording_for(each.note)
        # Frontmatter makes a poor snippet, unless the words that matched are in it.
        if passage.in_header and wording.terms and not wording.weight_in(passage.text):
            passage = stores.passage(each.note, None) or passage
        line, snippet = snippet_of(passage, wording, keywords.text)
        signals = {name: round(share, 4) for name, share in each.signals.items() if share}
        hits.append(
            Hit(
                *(entry.path, entry.id, entry.title, entry.type, entry.tags, entry.created),
                score=round(each.score, 4),
                line=line,
                snippet=snippet,
                tokens=entry.tokens,
                headings=_headings_at(passage, line),
                lines=(passage.line, passage.line + passage.text.count("\n")),
                lines_tokens=tokens_in(passage.text.encode()),
                signals=signals if explain else None,
                source=entry.source,
                author=entry.author,
            )
        )
    return hits


def _headings_at(passage: StoredPassage, line: int) -> tuple[str, ...]:
    """Return the headings above `line`, in a passage that may hold several short sections."""
    trail = list(passage.headings)
    has_more = not passage.in_header and _HEADING_MARK.search(passage.text, 2)
    if has_more:
        for level, text, start in parse_structure(passage.text).headings:
            if start and passage.line + passage.text.count("\n", 0, start) <= line:
                trail = [*(above for above in trail if above[0] < level), (level, text)]
    return tuple(text for _, text in trail)


def linked_from(keywords: KeywordSearch, ranked: list[Ranked]) -> list[Linked]:
    """Return the notes that the best hits link to.

    They are offered beside the hits, and have no say in the order.
    """
    stores, selection = keywords.stores, keywords.selection
    graph = Graphs(stores, selection.without)
    shown = {each.note for each in ranked}
    found: dict[int, tuple[int, str]] = {}
    for each in ranked[:LINKING_HITS]:
        passage = stores.passage(each.note, each.passage)
        near = passage.line if passage else 0
        for edge in graph.links(each.note, nearest_to=near, limit=4 * MOST_LINKED):
            if edge.target and edge.target not in shown and selection.admits(edge.target):
                found.setdefault(edge.target, (each.note, edge.kind))
    notes = stores.entries([*found, *shown])
    return [
        Linked(notes[note].path, notes[note].title, notes[note].tokens, notes[source].path, kind)
        for note, (source, kind) in list(found.items())[:MOST_LINKED]
    ]
