"""Moving a note, and repairing the links that the move would break."""

import os
import posixpath
import re
from dataclasses import dataclass
from urllib.parse import quote

from mdmem.base.errors import MdmemError
from mdmem.index.index import EVERYTHING
from mdmem.index.store import Store
from mdmem.memory.agent_rules import is_directive, vetted
from mdmem.memory.context import Context
from mdmem.memory.editing import Saved, target_path
from mdmem.memory.reading import dated_note
from mdmem.memory.refs import resolve
from mdmem.notes.document import Document
from mdmem.notes.links import Link
from mdmem.notes.names import as_on_disk, is_note, without_suffix
from mdmem.search.graph import Graph, beside
from mdmem.sync.operation import Write


@dataclass(frozen=True)
class Moved(Saved):
    repaired: tuple[str, ...] = ()
    """The other notes whose links were rewritten."""


def move(context: Context, ref: str, path: str) -> Moved:
    root = context.place.root
    with context.operation() as operation:
        note = context.load(resolve(context, ref))
        target = target_path(context, path, posixpath.basename(note.path))
        if target == note.path:
            return Moved(**vars(dated_note(context, note)), changed=False)
        vetted(context, note, context.parse(target, note.raw))
        if (twin := as_on_disk(root, target)) != note.path and os.path.lexists(root / twin):
            raise MdmemError("exists", f"{twin} already exists", "choose another path")
        context.index.hint([EVERYTHING])  # A link saved a moment ago must be repaired too.
        repair = context.index.read(lambda store: _Repair(context, store, note, target))
        after, told = vetted(context, note, context.parse(target, repair.own))
        writes = [Write(note.path, note.raw, None), Write(target, None, after.raw, note.path)]
        operation.write("move", f"Move {note.path} to {target}", writes + repair.writes)
    said = [text for text in operation.warnings if not any(path in text for path in repair.hidden)]
    return Moved(
        **vars(dated_note(context, after)),
        warnings=(*told, *repair.warnings, *said),
        repaired=tuple(write.path for write in repair.writes if write.path not in repair.hidden),
    )


class _Repair:
    """Hidden notes are repaired too, without a word, or an agent's move would break them."""

    def __init__(self, context: Context, store: Store, note: Document, new: str) -> None:
        self.context, self.catalog, self.old, self.new = context, store.catalog, note.path, new
        self.graph, self.key = Graph(store, frozenset()), store.catalog.key_of(note.path)
        self.writes: list[Write] = []
        self.warnings: list[str] = []
        self.hidden: list[str] = []
        self.own = self._repaired(note)
        sources = {edge.source for edge in self.graph.backlinks(self.key)} if self.key else set()
        for path in sorted(entry.path for entry in store.catalog.entries(sources).values()):
            other = context.load(path)
            if context.hides(other):
                self.hidden.append(path)
            if (data := self._repaired(other)) != other.raw:
                self.writes.append(Write(path, other.raw, data))

    def _repaired(self, note: Document) -> bytes:
        text, fault = note.text, None
        for link in reversed(note.links):
            if change := self._change(note, link):
                span, written = change
                if not span.is_path and re.search(r"[\[\]|#]", written):
                    fault = "a wikilink cannot hold that name"
                text = text[: span.start] + written + text[span.end :]
        if text == note.text:
            return note.raw
        if not note.is_text:
            fault = "it is not UTF-8"
        elif self.context.agent and is_directive(note) and note.path != self.old:
            fault = "it is a directive"
        elif (
            self.context.parse(note.path, text.encode()).header.problem and not note.header.problem
        ):
            fault = "the new name would break its frontmatter"
        if fault and note.path not in self.hidden:
            self.warnings.append(f"the links in {note.path} were not repaired: {fault}")
        return note.raw if fault else text.encode()

    def _change(self, note: Document, link: Link) -> tuple[Link, str] | None:
        """What to rewrite so that the link leads where it does now."""
        label = link.after_bar and link.after_bar.target
        found = self.graph.resolve(note.path, link.target, label, link.is_path)
        link = link.after_bar if found and found.after_bar and link.after_bar else link
        relative = link.is_path or link.target.startswith(("./", "../"))
        source = self.new if note.path == self.old else note.path
        if found and found.note == self.key:
            leads_to = self.new if found.by_file else None
        elif note.path == self.old and found:
            # Its other links start from its folder, and even a name is looked up from there.
            path = self.catalog.entries([found.note])[found.note].path
            there = self.graph.resolve(source, link.target, None, link.is_path)
            anchored = without_suffix(beside(note.path, link.target)) == without_suffix(path)
            leads_to = (
                path
                if there != found._replace(after_bar=False) or (relative and anchored)
                else None
            )
        elif note.path == self.old and relative:
            path = beside(note.path, link.target)
            leads_to = path if os.path.exists(self.context.place.root / path) else None
        else:
            leads_to = None
        if leads_to is None:
            return None
        written = self._spelling(link, source, leads_to, relative=relative)
        if written == link.target:
            return None
        if link.is_path and note.text[link.start - 1] != "<":
            escaped_all = re.search(r"%[C-F][0-9A-F]", note.text[link.start : link.end], re.I)
            written = (
                quote(written)
                if escaped_all
                else re.sub(r"[ ()%#<>]", lambda m: quote(m[0]), written)
            )
        return link, written

    def _spelling(self, link: Link, source: str, path: str, *, relative: bool) -> str:
        """`path` in the style that the link has."""
        name = without_suffix(posixpath.basename(path))
        if link.target.startswith("/"):
            written = "/" + path
        elif relative:
            written = posixpath.relpath("/" + path, "/" + posixpath.dirname(source))
            dotted = link.target.startswith("./") or not link.is_path
            written = "./" + written if dotted and not written.startswith("../") else written
        elif "/" not in link.target and self.catalog.having("name", name) <= {self.key}:
            written = posixpath.basename(path)
        else:
            written = path
        return written if is_note(link.target) else without_suffix(written)
