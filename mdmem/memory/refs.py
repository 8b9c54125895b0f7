"""Finding the note that a ref names: a path, an id, a title, an alias or a wikilink."""

import os
import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import chain

from mdmem.base.errors import MdmemError, invalid
from mdmem.base.patterns import fold
from mdmem.index.catch_up import EVERYTHING
from mdmem.index.store import Store
from mdmem.memory.context import Context
from mdmem.memory.standing import Standing
from mdmem.notes.names import (
    NOTE_SUFFIXES,
    as_on_disk,
    displayable,
    inside,
    is_note,
    without_suffix,
)
from mdmem.search.graph import NAMESPACE

_WIKILINK = re.compile(r"!?\[\[([^\[\]|#]+)(?:[#|].*)?\]\]")
MOST_CANDIDATES = 10
LONGEST_REF = 1024


def bare(ref: str) -> str:
    link = _WIKILINK.fullmatch(ref.strip())
    return (link[1] if link else ref).strip()


def resolve(context: Context, ref: str) -> str:
    """The path of the one note that `ref` names, among those that the caller may see."""
    name = bare(ref)
    if not name or len(name) > LONGEST_REF or displayable(name) != name:
        raise invalid("that is not a ref", "give a note's path, id or title")
    refusal = None
    try:
        if path := _as_path(context, ref) or _as_path(context, name):
            return path
    except MdmemError as error:
        refusal = error  # Unless it is a title that only looks like a path.

    def lookup(store: Store) -> list[str]:
        standing = Standing(context, store)
        # An id or a path is exact. A title or a name means a note of this project, or a global one.
        exact = (
            store.catalog.having("id", name),
            store.catalog.having("path", without_suffix(name)),
        )
        loose = _tiers(store, name, is_link=name != ref.strip())
        tiers = chain(
            (n - context.hidden(store) for n in exact), (n - standing.out_of_scope for n in loose)
        )
        found: set[int] = next(filter(None, tiers), set())
        current = found - standing.successors.keys() if len(found) > 1 else found
        return sorted(entry.path for entry in store.catalog.entries(current or found).values())

    paths = context.read(lookup)
    if context.index.watched and not (paths and all(_visible(context, path) for path in paths)):
        context.index.catch_up([EVERYTHING])  # The watcher may be a moment behind.
        paths = context.index.use(lookup)
    if len(paths) == 1:
        return paths[0]
    if paths:
        raise ambiguous(ref, paths)
    if not refusal and not context.agent and os.path.isdir(context.place.root / name):
        raise invalid(
            f"{name} is a folder", "name a note; move or remove folders with any other tool"
        )
    raise refusal or not_found(ref, context.index.use(lambda store: _near(context, store, name)))


def ambiguous(ref: str, paths: list[str]) -> MdmemError:
    more = ", …" if len(paths) > MOST_CANDIDATES else ""
    hint = f"use one of these paths: {', '.join(paths[:MOST_CANDIDATES])}{more}"
    return MdmemError("ambiguous", f"{ref!r} names {len(paths)} notes", hint)


def not_found(ref: str, near: list[str]) -> MdmemError:
    hint = f"did you mean {' or '.join(near)}?" if near else "search for it, or look in the trash"
    return MdmemError("not_found", f"no note is named {ref!r}", hint)


def _visible(context: Context, path: str) -> bool:
    if not os.path.isfile(context.place.root / path):
        return False
    try:
        return not context.agent or not context.hides(context.load(path))
    except (MdmemError, OSError):
        return False


def _as_path(context: Context, name: str) -> str | None:
    root = context.place.root
    for suffix in ("", *NOTE_SUFFIXES):
        path = inside(root, name + suffix)
        if is_note(path) and _visible(context, path):
            return as_on_disk(root, path)
    return None


def _tiers(store: Store, name: str, *, is_link: bool) -> Iterator[set[int]]:
    catalog, stem = store.catalog, without_suffix(name)

    def by_file_name() -> set[int]:
        entries = catalog.entries(catalog.having("name", stem.rpartition("/")[2])).items()
        return {
            key for key, e in entries if fold(without_suffix(e.path)).endswith("/" + fold(stem))
        }

    if is_link:
        yield by_file_name()
    yield catalog.having("title", " ".join(name.split()))
    yield catalog.having("alias", name)
    yield by_file_name()
    yield catalog.having("name", stem.replace("/", NAMESPACE))


def _near(context: Context, store: Store, name: str) -> list[str]:
    hidden, wanted = context.hidden(store), fold(without_suffix(name))
    kinds = ("path", "path", "path") if "/" in wanted else ("name", "title", "alias")
    rows = store.catalog.rows("SELECT value, note FROM facets WHERE kind IN (?, ?, ?)", *kinds)
    names = {value: note for value, note in rows if note not in hidden}
    close = get_close_matches(wanted, names, n=5, cutoff=0.72)
    close += sorted((value for value in names if wanted in value), key=len)[:5]
    notes = list(dict.fromkeys(names[value] for value in close))[:3]
    entries = store.catalog.entries(notes)
    return [entries[note].path for note in notes]
