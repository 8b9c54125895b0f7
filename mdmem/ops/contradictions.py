"""Decisions that may contradict each other, as they are on the same code or the same subject."""

from collections.abc import Set
from itertools import combinations, product

from mdmem.access.snapshot import Snapshot
from mdmem.index.analysis import analyse
from mdmem.index.languages import ENGLISH
from mdmem.notes.metadata import Metadata
from mdmem.projects.staleness import parts_of
from mdmem.search.query import telling_words

CODE, SUBJECT = "code", "subject"
MOST_COMPARED = 300
# Cosines. The more code two decisions share, the less alike their words need to be.
SAME_SUBJECT, SAME_FILE = 0.45, 0.35
LEAST_SHARED_TITLE = 0.4


def words_of(text: str) -> set[str]:
    return set(analyse(" ".join(telling_words(text, ENGLISH)), ENGLISH).main.split())


def shares_lines(one: Metadata, other: Metadata) -> bool:
    """Say whether two notes are on the same symbol, or on largely the same lines."""
    if set(one.files).isdisjoint(other.files):
        return False
    for (a, first), (b, second) in product(parts_of(one).items(), parts_of(other).items()):
        shared = len(set(first.own) & set(second.own))
        if a == b or (a.file == b.file and shared > min(len(first.own), len(second.own)) / 2):
            return True
    return False


def shares_file(one: Metadata, other: Metadata) -> bool:
    """Say whether two notes have a file that at least one of them is about as a whole."""
    if not (files := set(one.files) & set(other.files)):
        return False
    first, second = ({part.file for part in parts_of(each)} for each in (one, other))
    return bool(files - (first & second))


def current_decisions(notes: Snapshot) -> set[int]:
    return notes.of_type("decision") - notes.lifecycle.left_out()


def likely_contradictions(notes: Snapshot, among: Set[int]) -> list[tuple[int, int, str]]:
    """Return decisions with the closest older one that is not reviewed, and what they share."""
    entries = notes.entries_of(current_decisions(notes) & among)
    keys = sorted(entries, key=lambda key: (entries[key].date, key), reverse=True)
    keys = keys[:MOST_COMPARED]
    cosines = notes.cosines(keys)
    titles = {key: words_of(entries[key].title) for key in keys}
    owners = {key: notes.project_of(key) for key in keys}
    metadata = {key: notes.metadata_of(key) for key in keys}
    found: dict[int, list[tuple[float, int, str]]] = {}
    for new, old in combinations(keys, 2):
        reviewed = max(metadata[new].reviewed or "", metadata[old].reviewed or "")
        if owners[new] != owners[old] or reviewed >= entries[new].date:
            continue
        cosine = cosines.get((new, old))
        if cosine is None:  # The words of their titles stand in for their meaning.
            shared = len(titles[new] & titles[old]) / max(len(titles[new] | titles[old]), 1)
            cosine = SAME_SUBJECT * shared / LEAST_SHARED_TITLE
        pair = metadata[new], metadata[old]
        if shares_lines(*pair) or (cosine >= SAME_FILE and shares_file(*pair)):
            found.setdefault(new, []).append((1 + cosine, old, CODE))
        elif cosine >= SAME_SUBJECT:
            found.setdefault(new, []).append((cosine, old, SUBJECT))
    return [(new, *max(rivals)[1:]) for new, rivals in found.items()]
