"""Rewriting links so that each leads where it does now, once files have moved."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import filterfalse
from urllib.parse import quote

from mdmem.access.agent_writes import is_protected
from mdmem.access.change import Change, FileEdit
from mdmem.access.snapshot import Snapshot
from mdmem.access.unrestricted import unrestricted
from mdmem.access.view import VaultView
from mdmem.errors import invalid
from mdmem.files.patterns import fold
from mdmem.index.scan import is_ignored
from mdmem.notes.document import Document, parse_note
from mdmem.notes.links import Link, files_in_header
from mdmem.notes.names import is_note, without_suffix
from mdmem.ops.attachments import Attachments
from mdmem.search.graph import NAMESPACE, Target, beside

_NOT_IN_A_NAME = r"[\[\]|#]"
# Outside double quotes, these would change what the YAML means.
_NOT_IN_A_HEADER = r"[\[\]|#{},'\"]|^[@`&*!%>]"

_IN_A_CANVAS = re.compile(rb'("(file|background|text)"\s*:\s*)("(?>(?:[^"\\]++|\\.)*)")')


def plan_repair(view: VaultView, moves: Mapping[str, str]) -> "LinkRepair":
    """Plan a move of notes and other files, from each old path to its new one.

    Hidden notes are repaired too, silently, or an agent's move would break their links.
    """
    everything = unrestricted(view)
    view.catch_up()  # A link saved a moment ago must be repaired too.
    return everything.read(lambda notes: LinkRepair(view, everything, notes, moves))


class LinkRepair:
    """The changes that keep every link as it is, also one that a new name would capture."""

    def __init__(
        self, view: VaultView, everything: VaultView, notes: Snapshot, moves: Mapping[str, str]
    ) -> None:
        self._view = view
        self._notes = notes
        self._moves = moves
        self._moved = {key: new for old, new in moves.items() if (key := notes.id_of(old))}
        self._new_names = Counter(fold(posixpath.basename(new)) for new in moves.values())
        self._visible = view.read(lambda visible: visible.paths())
        self._before = notes.graph()
        self._after = notes.graph(moved=self._moved)
        self._attachments = Attachments(everything)
        self.warnings: list[str] = []
        self.changes: list[Change] = []
        """The moved notes come first."""
        self.files: list[FileEdit] = []
        self.repaired: list[str] = []
        """The other files that change, and that the caller may see."""
        for old in filter(is_note, moves):
            note = view.load(old)
            data = self._repaired(note, visible=True)
            self.changes.append(Change(note, parse_note(moves[old], data)))
        for other in filter(None, map(everything.load_if_there, self._linking())):
            visible = view.policy.can_see(other)
            data = self._repaired(other, visible=visible)
            if data != other.raw:
                self.changes.append(Change(other, parse_note(other.path, data), links_only=True))
                self.repaired += [other.path] * visible
        for path in sorted({*self._attachments.canvases(), *filterfalse(is_note, moves)}):
            self._add_file(path)

    def _linking(self) -> list[str]:
        """Return the notes that stay, and may have a link that the move changes."""
        sources = {edge.source for key in self._moved for edge in self._before.backlinks(key)}
        for path in (*self._moves.values(), *filterfalse(is_note, self._moves)):
            sources |= self._notes.having("link", without_suffix(posixpath.basename(path)))
        entries = self._notes.entries_of(sources - self._moved.keys())
        return sorted(entry.path for entry in entries.values())

    def _add_file(self, path: str) -> None:
        file = self._view.root / path
        if path not in self._moves and (file.is_symlink() or is_ignored(self._view.root, path)):
            return
        before = after = file.read_bytes()
        if path.lower().endswith(".canvas"):
            after = _IN_A_CANVAS.sub(partial(self._in_canvas, path), before)
        if path in self._moves or after != before:
            self.files.append(FileEdit(path, before, self._moves.get(path, path), after))
        if path not in self._moves and after != before and not self._view.agent:
            self.repaired.append(path)

    def _in_canvas(self, path: str, found: re.Match[bytes]) -> bytes:
        """Return one key of a card, with the file that it names, or its text, repaired."""
        try:
            value = json.loads(found[3])
        except ValueError:
            return found[0]
        if found[2] == b"text":
            card = parse_note(path, f"\n{value}".encode(errors="replace"))
            new = self._repaired(card, visible=False).decode()[1:]
        else:
            new = self._moves.get(value, value)
        return found[0] if new == value else found[1] + json.dumps(new, ensure_ascii=False).encode()

    def _repaired(self, note: Document, *, visible: bool) -> bytes:
        links = sorted((*note.links, *files_in_header(note.header)), key=lambda link: link.start)
        found = (self._new_target(note, link, visible=visible) for link in links)
        targets = list(filter(None, found))
        for link, written in targets:
            _check_spelling(note, link, written)
        if not targets:
            return note.raw
        # A file's name could carry an instruction into a briefing.
        is_guarded = self._view.agent and is_protected(note)
        if note.is_text and (note.path in self._moves or not is_guarded):
            return with_targets(note, targets)
        if visible:
            fault = "it is a directive, or pinned" if note.is_text else "it is not UTF-8"
            self.warnings.append(f"the links in {note.path} were not repaired: {fault}")
        return note.raw

    def _new_target(self, note: Document, link: Link, *, visible: bool) -> tuple[Link, str] | None:
        """Return the part of a link to rewrite, and its new text, if it needs one."""
        label = link.after_bar.target if link.after_bar else None
        found = self._before.resolve(note.path, link.target, label, link.is_path)
        if found and found.after_bar and link.after_bar:
            link = link.after_bar
        if not found:
            written = self._to_attachment(note, link, visible=visible)
        elif visible and found.note not in self._visible and found.note not in self._moved:
            return None  # The new text would show where a hidden note is.
        else:
            written = self._to_note(note, link, found)
        if written is None or written == link.target:
            return None
        return link, spelled_for(note, link, written)

    def _to_attachment(self, note: Document, link: Link, *, visible: bool) -> str | None:
        """Return the new target of a link that leads to no note, if it leads to a file."""
        source = self._moves.get(note.path, note.path)
        if not (old := self._attachments.find(note.path, link.target)):
            return None
        if visible and self._view.policy.hides_path(old):
            return None  # The new text would show that a hidden file is there.
        new = self._moves.get(old, old)
        if _is_relative(link) and fold(beside(note.path, link.target)) == fold(old):
            is_true = fold(beside(source, link.target)) == fold(new)
            return None if is_true else _relative(link, source, new)
        name = posixpath.basename(new)
        staying = (path for path in self._attachments.named(name) if path not in self._moves)
        is_shared = sum(1 for _ in staying) + self._new_names[fold(name)] > 1
        if new == old and not (is_shared and self._new_names[fold(name)]):
            return None
        return new if is_shared or "/" in link.target else name

    def _to_note(self, note: Document, link: Link, found: Target) -> str | None:
        source = self._moves.get(note.path, note.path)
        path = self._moved.get(found.note) or self._notes.paths()[found.note]

        def still_leads_there(target: str) -> bool:
            there = self._after.resolve(source, target, None, link.is_path)
            return there is not None and there.note == found.note

        # Other tools do not fall back on names and titles, so a path must stay a true path.
        spelled = fold(without_suffix(beside(note.path, link.target)))
        is_true_path = _is_relative(link) and spelled == fold(without_suffix(path))
        follows = found.by_file and (found.note in self._moved or is_true_path)
        if not follows and still_leads_there(link.target):
            return None
        if _is_relative(link):
            written = _relative(link, source, path)
        else:
            written = _named(link, path)
            if not still_leads_there(written) or self._is_shared(written):
                written = path
        written = written if is_note(link.target) else without_suffix(written)
        # A link that differs only by case, in a folder that moves, is left as it was typed.
        is_same_name = posixpath.basename(path) == posixpath.basename(
            self._notes.paths()[found.note]
        )
        return None if is_same_name and fold(written) == fold(link.target) else written

    def _is_shared(self, name: str) -> bool:
        """Say whether two notes will have this name. Editors differ on which one is meant."""
        staying = self._notes.having("name", without_suffix(name)) - self._moved.keys()
        return len(staying) + self._new_names[fold(name)] > 1


def _check_spelling(note: Document, link: Link, written: str) -> None:
    in_header = link.start < len(note.header.source)
    quoted = re.search(r'"\[\[$', note.text[max(link.start - 3, 0) : link.start])
    unfit = _NOT_IN_A_HEADER if in_header and not quoted else _NOT_IN_A_NAME
    if re.search(unfit, written) and (in_header or not link.is_path):
        place = "frontmatter" if in_header else "a note"
        raise invalid(
            f"a link in {place} cannot hold the name {written}",
            "choose one without such punctuation",
        )


def spelled_for(note: Document, link: Link, target: str) -> str:
    """Return a new target as this link has to write it."""
    if not link.is_path or link.escaping == "none" or note.text[link.start - 1] == "<":
        return target
    if link.escaping == "html":
        return re.sub(r"""[ %#?<>"'&]""", lambda found: quote(found[0]), target)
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
