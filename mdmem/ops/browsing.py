"""Finding a note by where it lies, or by a part of its name."""

import heapq
import re
from collections import Counter

from mdmem.access.combined_view import with_sources
from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.files.patterns import fold
from mdmem.notes.names import without_suffix
from mdmem.results.listing import Folder

MOST_NAMES = 8


def folder(view: VaultView, path: str, limit: int) -> Folder:
    """Another source is a folder at the top, with a name such as `repo:`."""
    view = with_sources(view)
    prefixes = tuple(part.source.prefix for part in view.parts[1:])
    start = path if path in ("", *prefixes) else path.rstrip("/") + "/"

    def listed(notes: Snapshot) -> Folder:
        folders: Counter[str] = Counter()
        inside = []
        for key, each in notes.paths().items():
            if not start and each.startswith(prefixes):
                folders[each[: each.index(":") + 1]] += 1
            elif each.startswith(start):
                end = each.find("/", len(start))
                if end < 0:
                    inside.append((each.casefold(), key))
                else:
                    folders[each[:end]] += 1
        keys = [key for _, key in heapq.nsmallest(limit, inside)]
        entries = notes.entries_of(keys)
        by_name = dict(sorted(folders.items(), key=lambda item: item[0].casefold()))
        return Folder(by_name, [entries[key] for key in keys], len(inside))

    return view.read(listed)


def link_names(view: VaultView, typed: str) -> list[str]:
    """Return what to write in a `[[link]]` to the notes whose names have `typed`, best first."""
    wanted = fold(typed.strip())

    def names(notes: Snapshot) -> list[str]:
        rows = notes.cached("link names", lambda: notes.facets("name", "title", "alias"))
        matching = (
            (not name.startswith(wanted), len(name), key) for name, key in rows if wanted in name
        )
        keys = dict.fromkeys(key for *_, key in heapq.nsmallest(3 * MOST_NAMES, matching))
        found = []
        for key in list(keys)[:MOST_NAMES]:
            path = without_suffix(notes.paths()[key])
            name = path.rpartition("/")[2]
            name = path if len(notes.having("name", name)) > 1 else name
            # A link cannot spell some names, but it also finds a note by its title.
            for written in (name, notes.entries_of([key])[key].title):
                if not re.search(r"[\[\]|#]", written):
                    found.append(written)
                    break
        return found

    return view.read(names)
