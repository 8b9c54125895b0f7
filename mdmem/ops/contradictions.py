"""Decisions that may contradict each other, as they are on the same code or the same subject."""

from collections.abc import Set
from itertools import combinations

from mdmem.access.snapshot import Snapshot
from mdmem.anchors.anchors import Anchor
from mdmem.index.analysis import analyse
from mdmem.index.languages import ENGLISH
from mdmem.notes.metadata import Metadata
from mdmem.projects.staleness import parts_of
from mdmem.search.query import telling_words

CODE, SUBJECT = "code", "subject"
MOST_COMPARED = 300
# Cosines. The more code two decisions share, the less alike their words need to be.
SAME_SUBJECT, SAME_FILE = 0.55, 0.4
LEAST_SHARED_TITLE = 0.4


def words_of(text: str) -> set[str]:
    return set(analyse(" ".join(telling_words(text, ENGLISH)), ENGLISH).main.split())


def shares_lines(one: Metadata, other: Metadata) -> bool:
    """Say whether two notes are on the same symbol, or on lines that overlap."""
    if set(one.files).isdisjoint(other.files):
        return False

    def lines(parts: dict[Anchor, list[str]]) -> set[tuple[str, str]]:
        return {(a.file, mark) for a, marks in parts.items() for mark in (*marks, str(a))}

    return not lines(parts_of(one)).isdisjoint(lines(parts_of(other)))


def current_decisions(notes: Snapshot) -> set[int]:
    return notes.of_type("decision") - notes.lifecycle.left_out()


def likely_contradictions(notes: Snapshot, among: Set[int]) -> list[tuple[int, int, str]]:
    """Return each newer decision with an older one, and what they share, unless it is reviewed."""
    entries = notes.entries_of(current_decisions(notes) & among)
    keys = sorted(entries, key=lambda key: (entries[key].created, key), reverse=True)
    keys = keys[:MOST_COMPARED]
    cosines = notes.cosines(keys)
    titles = {key: words_of(entries[key].title) for key in keys}
    owners = {key: notes.scope.projects.owner(entries[key].path) for key in keys}
    metadata = {key: notes.metadata_of(key) for key in keys}
    found = []
    for new, old in combinations(keys, 2):
        reviewed = max(metadata[new].reviewed or "", metadata[old].reviewed or "")
        if owners[new] != owners[old] or reviewed >= entries[new].created:
            continue
        cosine = cosines.get((new, old))
        if cosine is None:  # The words of their titles stand in for their meaning.
            shared = len(titles[new] & titles[old]) / max(len(titles[new] | titles[old]), 1)
            cosine = SAME_SUBJECT * shared / LEAST_SHARED_TITLE
        shares_file = not set(metadata[new].files).isdisjoint(metadata[old].files)
        if shares_file and (cosine >= SAME_FILE or shares_lines(metadata[new], metadata[old])):
            found.append((new, old, CODE))
        elif cosine >= SAME_SUBJECT:
            found.append((new, old, SUBJECT))
    return found
