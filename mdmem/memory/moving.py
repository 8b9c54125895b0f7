"""Moving a note, and repairing the links that the move would break."""

import os
import posixpath
import re
from dataclasses import dataclass
from urllib.parse import quote

from mdmem.base.errors import MdmemError, invalid
from mdmem.base.patterns import fold
from mdmem.index.catch_up import EVERYTHING
from mdmem.index.store import Store
from mdmem.memory.agent_rules import is_directive, vetted
from mdmem.memory.context import Context
from mdmem.memory.editing import Saved
from mdmem.memory.placing import target_path
from mdmem.memory.reading import dated_note
from mdmem.memory.refs import resolve
from mdmem.notes.document import Document
from mdmem.notes.links import Link
from mdmem.notes.names import as_on_disk, is_note, without_suffix
from mdmem.search.graph import NAMESPACE, Graph, beside
from mdmem.sync.operation import Write

_NOT_IN_A_NAME = r"[\[\]|#]"
# Outside double quotes, these would change what the YAML means.
_NOT_IN_A_HEADER = r"[\[\]|#{},'\"]|^[@`&*!%>]"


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
        context.keep_copies_hidden(note)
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
    """Every link keeps leading where it does now, also one that the new name would capture.

    Hidden notes are repaired too, without a word, or an agent's move would break them.
    """

    def __init__(self, context: Context, store: Store, note: Document, new: str) -> None:
        self.context, self.catalog, self.old, self.new = context, store.catalog, note.path, new
        self.key, self.unseen = store.catalog.key_of(note.path) or 0, context.hidden(store)
        self.before, self.after = (
            Graph(store, frozenset()),
            Graph(store, frozenset(), (self.key, new)),
        )
        self.writes: list[Write] = []
        self.warnings: list[str] = []
        self.hidden: list[str] = []
        self.own = self._repaired(note)
        sources = {edge.source for edge in self.before.backlinks(self.key)}
        sources |= store.catalog.having("link", without_suffix(posixpath.basename(new)))
        for path in sorted(
            entry.path for entry in store.catalog.entries(sources - {self.key}).values()
        ):
            other = context.load(path)
            if context.hides(other):
                self.hidden.append(path)
            if (data := self._repaired(other)) != other.raw:
                self.writes.append(Write(path, other.raw, data))

    def _repaired(self, note: Document) -> bytes:
        pieces, done = [], 0
        for link, written in filter(None, (self._change(note, link) for link in note.links)):
            in_header = link.start < len(note.header.source)
            quoted = re.search(r'"\[\[$', note.text[max(link.start - 3, 0) : link.start])
            unfit = _NOT_IN_A_HEADER if in_header and not quoted else _NOT_IN_A_NAME
            if re.search(unfit, written) and (in_header or not link.is_path):
                raise invalid(
                    f"a link cannot hold the name {written}", "choose one without such punctuation"
                )
            if link.start >= done:
                pieces += [note.text[done : link.start], written]
                done = link.end
        if not pieces:
            return note.raw
        if note.is_text and not (
            self.context.agent and is_directive(note) and note.path != self.old
        ):
            return "".join([*pieces, note.text[done:]]).encode()
        if note.path not in self.hidden:
            fault = "it is a directive" if note.is_text else "it is not UTF-8"
            self.warnings.append(f"the links in {note.path} were not repaired: {fault}")
        return note.raw

    def _change(self, note: Document, link: Link) -> tuple[Link, str] | None:
        label = link.after_bar and link.after_bar.target
        found = self.before.resolve(note.path, link.target, label, link.is_path)
        link = link.after_bar if found and found.after_bar and link.after_bar else link
        relative = link.is_path or link.target.startswith(("./", "../"))
        source = self.new if note.path == self.old else note.path
        anchored = beside(note.path, link.target)

        def leads(target: str) -> int | None:
            there = self.after.resolve(source, target, None, link.is_path)
            return there and there.note

        if not found:
            # An attachment of the moved note, or a link that was broken already.
            if not (
                relative
                and source != note.path
                and os.path.exists(self.context.place.root / anchored)
            ):
                return None
            written = _relative(link, source, anchored)
        else:
            path = (
                self.new
                if found.note == self.key
                else self.catalog.entries([found.note])[found.note].path
            )
            # Other tools do not fall back on names and titles, so a path must stay a true path.
            follows = found.by_file and (
                found.note == self.key
                or (relative and fold(without_suffix(anchored)) == fold(without_suffix(path)))
            )
            reveals = found.note in self.unseen and note.path not in self.hidden
            if reveals or (not follows and leads(link.target) == found.note):
                return None
            written = _relative(link, source, path) if relative else _named(link, path)
            if not relative and (leads(written) != found.note or self._is_shared(written)):
                written = path
            written = written if is_note(link.target) else without_suffix(written)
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

    def _is_shared(self, name: str) -> bool:
        """Editors differ on which of two notes with one name is meant."""
        others = self.catalog.having("name", without_suffix(name)) - {self.key}
        return len(others) + (fold(name) == fold(posixpath.basename(self.new))) > 1


def _relative(link: Link, source: str, path: str) -> str:
    if link.target.startswith("/"):
        return "/" + path
    written = posixpath.relpath("/" + path, "/" + posixpath.dirname(source))
    dotted = link.target.startswith("./") or not link.is_path
    return "./" + written if dotted and not written.startswith("../") else written


def _named(link: Link, path: str) -> str:
    """By name, unless the link gave a path."""
    name = posixpath.basename(path)
    by_path = "/" in link.target and NAMESPACE not in name
    return path if by_path else name.replace(NAMESPACE, "/")
