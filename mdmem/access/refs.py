"""Looking a ref up in the index: an id, a title, an alias, a file name or a wikilink."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from mdmem.access.snapshot import Snapshot
from mdmem.errors import MdmemError
from mdmem.files.patterns import fold
from mdmem.notes.names import without_suffix
from mdmem.search.graph import NAMESPACE

_WIKILINK = re.compile(r"!?\[\[([^\[\]|#]+)(?:[#|].*)?\]\]")
MOST_CANDIDATES = 10
LONGEST_REF = 1024


def bare(ref: str) -> str:
    link = _WIKILINK.fullmatch(ref.strip())
    return (link[1] if link else ref).strip()


def paths_named(notes: Snapshot, ref: str) -> list[str]:
    """Return the notes that match `ref` in the first way that any does."""
    found: set[int] = next(filter(None, _matches(notes, ref)), set())
    if len(found) > 1:
        found = found - notes.lifecycle.successors.keys() or found
    return sorted(entry.path for entry in notes.entries_of(found).values())


def _matches(notes: Snapshot, ref: str) -> Iterator[set[int]]:
    name = bare(ref)
    stem = without_suffix(name)
    yield notes.having("id", name)
    yield notes.having("path", stem)

    def by_file_name() -> set[int]:
        entries = notes.entries_of(notes.having("name", stem.rpartition("/")[2]))
        ending = "/" + fold(stem)
        return {k for k, e in entries.items() if fold(without_suffix(e.path)).endswith(ending)}

    # A title or a name is not exact, so it means a note of this project, or a global one.
    elsewhere = notes.lifecycle.out_of_scope
    if name != ref.strip():  # In a wikilink, the file name comes first.
        yield by_file_name() - elsewhere
    yield notes.having("title", " ".join(name.split())) - elsewhere
    yield notes.having("alias", name) - elsewhere
    yield by_file_name() - elsewhere
    yield notes.having("name", stem.replace("/", NAMESPACE)) - elsewhere


def near_misses(notes: Snapshot, name: str) -> list[str]:
    wanted = fold(without_suffix(name))
    names = dict(notes.facets("path") if "/" in wanted else notes.facets("name", "title", "alias"))
    close = get_close_matches(wanted, names, n=5, cutoff=0.72)
    close += sorted((value for value in names if wanted in value), key=len)[:5]
    best = list(dict.fromkeys(names[value] for value in close))[:3]
    entries = notes.entries_of(best)
    return [entries[note].path for note in best]


def ambiguous(ref: str, paths: list[str]) -> MdmemError:
    more = ", …" if len(paths) > MOST_CANDIDATES else ""
    hint = f"use one of these paths: {', '.join(paths[:MOST_CANDIDATES])}{more}"
    return MdmemError("ambiguous", f"{ref!r} names {len(paths)} notes", hint)


def not_found(ref: str, near: list[str]) -> MdmemError:
    hint = f"did you mean {' or '.join(near)}?" if near else "search for it, or look in the trash"
    return MdmemError("not_found", f"no note is named {ref!r}", hint)
