"""Keeping the links that lead to a note by a title which an edit takes away."""

from contextlib import suppress

from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError
from mdmem.files.patterns import fold
from mdmem.notes import splice
from mdmem.notes.document import ALIAS_KEYS, Document, encoded


def keeping_links(view: VaultView, before: Document, after: Document) -> tuple[Document, list[str]]:
    """Return the edited note with each such title as an alias, and a word on that."""
    names = {*after.titles, *after.aliases, after.name, after.name.replace("-", " ")}
    lost = [title for title in sorted(before.titles) if fold(title) not in map(fold, names)]

    def linked(notes: Snapshot) -> list[str]:
        backlinks = notes.graph().backlinks(notes.id_of(before.path) or 0)
        written = {fold(edge.written) for edge in backlinks}
        return [title for title in lost if fold(title) in written]

    if not lost or not (titles := view.read(linked)):
        return after, []
    quoted = ", ".join(f"[[{title}]]" for title in titles)
    key = after.key(*ALIAS_KEYS) or "aliases"
    with suppress(MdmemError):
        text = splice.set_key(after, key, [*after.aliases, *titles])
        return view.parse(after.path, encoded(text)), [f"its {key} keep {quoted} working"]
    return after, [f"links to {quoted} no longer lead to it"]
