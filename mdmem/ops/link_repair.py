"""Rewriting links so that each leads where it does now, once a note has moved."""

import os
import posixpath
import re
from collections.abc import Iterable
from urllib.parse import quote

from mdmem.access.agent_writes import is_protected
from mdmem.access.change import Change
from mdmem.access.snapshot import Snapshot
from mdmem.access.unrestricted import unrestricted
from mdmem.access.view import VaultView
from mdmem.errors import invalid
from mdmem.files.patterns import fold
from mdmem.notes.document import Document, parse_note
from mdmem.notes.links import Link
from mdmem.notes.names import is_note, without_suffix
from mdmem.search.graph import NAMESPACE, Target, beside

_NOT_IN_A_NAME = r"[\[\]|#]"
# Outside double quotes, these would change what the YAML means.
_NOT_IN_A_HEADER = r"[\[\]|#{},'\"]|^[@`&*!%>]"


def plan_repair(view: VaultView, note: Document, new_path: str) -> "LinkRepair":
    """Plan the link repairs for a move.

    Hidden notes are repaired too, silently, or an agent's move would break their links.
    """
    everything = unrestricted(view)
    view.catch_up()  # A link saved a moment ago must be repaired too.
    return everything.read(lambda notes: LinkRepair(view, everything, notes, note, new_path))


class LinkRepair:
    """The changes that keep every link as it is, also one that the new name would capture."""

    def __init__(
        self, view: VaultView, everything: VaultView, notes: Snapshot, note: Document, new: str
    ) -> None:
        self._view = view
        self._notes = notes
        self._old_path = note.path
        self._new_path = new
        self._key = notes.id_of(note.path) or 0
        self._visible = view.read(lambda visible: visible.paths())
        self._before = notes.graph()
        self._after = notes.graph(moved=(self._key, new))
        self.warnings: list[str] = []
        self.changes: list[Change] = []
        self.repaired: list[str] = []
        """The changed notes that the caller may see."""
        self.moved = parse_note(new, self._repaired(note, visible=True))
        """The moved note, with its own links repaired."""

        sources = {edge.source for edge in self._before.backlinks(self._key)}
        sources |= notes.having("link", without_suffix(posixpath.basename(new)))
        paths = sorted(entry.path for entry in notes.entries_of(sources - {self._key}).values())
        for other in filter(None, map(everything.load_if_there, paths)):
            visible = view.policy.can_see(other)
            data = self._repaired(other, visible=visible)
            if data != other.raw:
                self.changes.append(Change(other, parse_note(other.path, data), links_only=True))
                if visible:
                    self.repaired.append(other.path)

    def _repaired(self, note: Document, *, visible: bool) -> bytes:
        found = (self._new_target(note, link, visible=visible) for link in note.links)
        targets = list(filter(None, found))
        for link, written in targets:
            self._check_spelling(note, link, written)
        if not targets:
            return note.raw
        # A file's name could carry an instruction into a briefing.
        is_guarded = self._view.agent and is_protected(note)
        if note.is_text and (note.path == self._old_path or not is_guarded):
            return with_targets(note, targets)
        if visible:
            fault = "it is a directive, or pinned" if note.is_text else "it is not UTF-8"
            self.warnings.append(f"the links in {note.path} were not repaired: {fault}")
        return note.raw

    def _check_spelling(self, note: Document, link: Link, written: str) -> None:
        in_header = link.start < len(note.header.source)
        quoted = re.search(r'"\[\[$', note.text[max(link.start - 3, 0) : link.start])
        unfit = _NOT_IN_A_HEADER if in_header and not quoted else _NOT_IN_A_NAME
        if re.search(unfit, written) and (in_header or not link.is_path):
            message = f"a link cannot hold the name {self._new_path}"
            raise invalid(message, "choose one without such punctuation")

    def _new_target(self, note: Document, link: Link, *, visible: bool) -> tuple[Link, str] | None:
        """Return the part of a link to rewrite, and its new text, if it needs one."""
        label = link.after_bar.target if link.after_bar else None
        found = self._before.resolve(note.path, link.target, label, link.is_path)
        if found and found.after_bar and link.after_bar:
            link = link.after_bar
        if not found:
            written = self._to_attachment(note, link)
        elif visible and found.note not in self._visible and found.note != self._key:
            return None  # The new text would show where a hidden note is.
        else:
            written = self._to_note(note, link, found)
        if written is None or written == link.target:
            return None
        return link, spelled_for(note, link, written)

    def _to_attachment(self, note: Document, link: Link) -> str | None:
        """Return the new target of a link that leads to no note, if it leads to a file."""
        file = beside(note.path, link.target)
        moves = note.path == self._old_path and _is_relative(link)
        if moves and os.path.exists(self._view.location.root / file):
            return _relative(link, self._new_path, file)
        return None

    def _to_note(self, note: Document, link: Link, found: Target) -> str | None:
        source = self._new_path if note.path == self._old_path else note.path
        path = self._new_path if found.note == self._key else self._notes.paths()[found.note]

        def still_leads_there(target: str) -> bool:
            there = self._after.resolve(source, target, None, link.is_path)
            return there is not None and there.note == found.note

        # Other tools do not fall back on names and titles, so a path must stay a true path.
        spelled = fold(without_suffix(beside(note.path, link.target)))
        is_true_path = _is_relative(link) and spelled == fold(without_suffix(path))
        follows = found.by_file and (found.note == self._key or is_true_path)
        if not follows and still_leads_there(link.target):
            return None
        if _is_relative(link):
            written = _relative(link, source, path)
        else:
            written = _named(link, path)
            if not still_leads_there(written) or self._is_shared(written):
                written = path
        return written if is_note(link.target) else without_suffix(written)

    def _is_shared(self, name: str) -> bool:
        """Say whether two notes will have this name. Editors differ on which one is meant."""
        count = len(self._notes.having("name", without_suffix(name)) - {self._key})
        if fold(name) == fold(posixpath.basename(self._new_path)):
            count += 1
        return count > 1


def spelled_for(note: Document, link: Link, target: str) -> str:
    """Return a new target as this link has to write it."""
    if not link.is_path or note.text[link.start - 1] == "<":
        return target
    if re.search(r"%[C-F][0-9A-F]", note.text[link.start : link.end], re.I):
        return quote(target, "/:")
    return re.sub(r"[ ()%#<>]", lambda found: quote(found[0]), target)


def with_targets(note: Document, targets: Iterable[tuple[Link, str]]) -> bytes:
    """Return the note with a new text for each of these links, which are in order."""
    pieces = []
    done = 0
    for link, written in targets:
        if link.start >= done:
            pieces += [note.text[done : link.start], written]
            done = link.end
    return "".join([*pieces, note.text[done:]]).encode()


def _is_relative(link: Link) -> bool:
    return link.is_path or link.target.startswith(("./", "../"))


def _relative(link: Link, source: str, path: str) -> str:
    if link.target.startswith("/"):
        return "/" + path
    written = posixpath.relpath("/" + path, "/" + posixpath.dirname(source))
    dotted = link.target.startswith("./") or not link.is_path
    return "./" + written if dotted and not written.startswith("../") else written


def _named(link: Link, path: str) -> str:
    """Return the note's name, or its path if the link gave one."""
    name = posixpath.basename(path)
    by_path = "/" in link.target and NAMESPACE not in name
    return path if by_path else name.replace(NAMESPACE, "/")
