"""Adding, editing and removing notes."""

import os
import posixpath
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

from mdmem.base.errors import MdmemError, invalid
from mdmem.index.scan import is_ignored
from mdmem.index.store import Store
from mdmem.memory.agent_rules import vetted
from mdmem.memory.context import Context
from mdmem.memory.reading import dated_note
from mdmem.memory.refs import resolve
from mdmem.notes import splice
from mdmem.notes.dates import timestamp
from mdmem.notes.document import LONGEST_TITLE, UPDATED_KEYS, Document, parse_note, read_tags
from mdmem.notes.header import read_header
from mdmem.notes.names import as_on_disk, inside, is_note, is_portable, new_id, slug, without_suffix
from mdmem.notes.note import Note
from mdmem.notes.templates import render_note
from mdmem.sync import messages
from mdmem.sync.operation import Write

DEFAULT_FOLDER = "global"
# An editor takes no lock, so it can save between a read and the write that follows.
ATTEMPTS = 3


@dataclass(frozen=True)
class Similar:
    path: str
    title: str


@dataclass(frozen=True)
class Saved(Note):
    """A note after a write. `changed` is false when it already was as asked."""

    changed: bool = True
    similar: tuple[Similar, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Changed:
    """The paths that an operation on several notes changed."""

    paths: tuple[str, ...]
    warnings: tuple[str, ...] = ()


def saved(context: Context, note: Document, warnings: list[str], **extra: Any) -> Saved:
    return Saved(**vars(dated_note(context, note)), warnings=tuple(warnings), **extra)


def _encoded(text: str) -> bytes:
    try:
        data = text.encode()
    except UnicodeEncodeError:
        raise invalid("the text is not valid UTF-8", "convert it to UTF-8 first") from None
    if b"\0" in data:
        raise invalid("the text holds NUL bytes", "convert it to UTF-8 text first")
    return data


def target_path(context: Context, path: str, name: str) -> str:
    """Where `path` points: that file, or `name` in that folder."""
    root = context.place.root
    _encoded(path)
    target = inside(root, path)
    if path.endswith(("/", os.sep)) or (root / target).is_dir():
        target = posixpath.join(target, name)
    target = inside(root, target if is_note(target) else target + ".md")
    folder, name = posixpath.split(target)
    target = posixpath.join(as_on_disk(root, folder) if folder else "", name)
    fresh = name if (root / folder).is_dir() else target
    if not is_portable(fresh) or name.startswith("."):
        hint = 'avoid <>:"|?*\\, a dot at either end, and device names such as CON'
        raise invalid(f"{target} is not a name that every system can hold", hint)
    if is_ignored(root, target):
        raise invalid(
            f"a .gitignore ignores {target}, so it would not be found", "choose another path"
        )
    return target


def _free_names(context: Context, path: str) -> Iterator[str]:
    root, stem = context.place.root, without_suffix(path)
    for number in count(1):
        name = path if number == 1 else f"{stem}-{number}{path[len(stem) :]}"
        if not os.path.lexists(root / as_on_disk(root, name)):
            yield name


def add(
    context: Context, title: str, text: str, *, type: str, tags: Sequence[str], path: str | None
) -> Saved:
    title = " ".join(title.split())
    if not 0 < len(title) <= LONGEST_TITLE:
        hint = f"give one of 1 to {LONGEST_TITLE} characters"
        raise invalid("the title is too long" if title else "the title is empty", hint)
    _encoded(" ".join((title, text, type, *tags)))
    fields = {"id": new_id(), "title": title, "type": type.strip() or "note"}
    header: dict[str, Any] = {**fields, "tags": list(read_tags(list(tags))), "created": timestamp()}
    header["agent"] = context.agent
    folder = posixpath.join(context.settings.notes_root, DEFAULT_FOLDER, "")

    def namesakes(store: Store) -> list[str]:
        notes = store.catalog.having("title", title) - context.hidden(store)
        return sorted(entry.path for entry in store.catalog.entries(notes).values())

    with context.operation() as operation:
        wanted = target_path(context, path or folder, slug(title) + ".md")
        raw = _encoded(render_note(context.place.root, header, text.replace("\r\n", "\n")))
        note = context.parse(next(_free_names(context, wanted)), raw)
        context.index.hint([wanted])
        others = [context.load(other) for other in context.index.read(namesakes)]
        others = [other for other in others if not context.hides(other)]
        for other in others:
            if other.body.split() == note.body.split() and (not path or other.path == wanted):
                return saved(context, other, [], changed=False)
        note, told = vetted(context, None, note)
        operation.write("add", f"Add {note.path}", [Write(note.path, None, note.raw)])
        # Still under the lock, so that a second caller with the same text finds this note.
        context.index.catch_up([note.path])
    if read_header(text).values:
        told.append("the text starts with frontmatter of its own, which was kept as text")
    if path and note.path != wanted:
        told.append(f"{wanted} is taken, and was left as it is")
    similar = tuple(Similar(other.path, other.title) for other in others)
    return saved(context, note, told + operation.warnings, similar=similar)


@dataclass(frozen=True)
class Edit:
    """Applied in the order of these fields."""

    body: str | None = None
    replace: Sequence[str] | None = None
    append: str | None = None
    set: Mapping[str, Any] | None = None
    tags: Sequence[str] = ()

    def steps(self) -> Iterator[Callable[[Document], str]]:
        if self.body is not None:
            yield partial(splice.set_body, text=self.body)
        if self.replace is not None:
            old, new = self.replace
            yield partial(splice.replace, old=old, new=new)
        if self.append is not None:
            yield partial(splice.append, text=self.append)
        for key, value in (self.set or {}).items():
            if not key.strip() or not key.isprintable():
                raise invalid(f"{key!r} is not a key", "give its name on one line")
            _encoded(repr(value) + str(value))
            yield partial(splice.set_key, key=key.strip(), value=value)
        if self.tags:
            yield partial(splice.add_tags, tags=read_tags(list(self.tags)))


def _edited(context: Context, note: Document, change: Edit) -> Document:
    after = note
    for step in change.steps():
        if not note.is_text:
            message = f"{note.path} is not UTF-8 text, so an edit could damage it"
            raise MdmemError("unsafe_edit", message, "save it as UTF-8 first")
        after = context.parse(note.path, _encoded(step(after)))
    if note.private and not after.private and "private" not in map(str.lower, change.set or {}):
        message = f"this would show {note.path} to agents, as its frontmatter is mistyped"
        raise MdmemError("unsafe_edit", message, "correct it in an editor")
    if after.raw != note.raw and not any(key.lower() in UPDATED_KEYS for key in change.set or {}):
        after = context.parse(note.path, splice.touch(after).encode())
    return after


def edit(context: Context, ref: str, change: Edit, if_hash: str | None) -> Saved:
    """With nothing to change, it still commits a version that git has not seen."""
    if if_hash is not None and len(if_hash) < 8:
        raise invalid("that hash is too short", "give at least its first 8 characters")
    with context.operation() as operation:
        for attempts_left in reversed(range(ATTEMPTS)):
            note = context.load(resolve(context, ref))
            if if_hash and not note.hash.startswith(if_hash.lower()):
                hint = "read it again, then repeat the edit"
                raise MdmemError("changed", f"{note.path} changed since it was read", hint)
            after, told = vetted(context, note, _edited(context, note, change))
            try:
                operation.write(
                    "edit", f"Edit {note.path}", [Write(note.path, note.raw, after.raw)]
                )
                break
            except MdmemError as error:
                if error.code != "changed" or not attempts_left:
                    raise
    return saved(context, after, told + operation.warnings, changed=after.raw != note.raw)


def remove(context: Context, refs: Sequence[str]) -> Changed:
    """All of them, or none if one cannot be found."""
    if not refs:
        raise invalid("no note was named", "give a path, an id or a title")
    with context.operation() as operation:
        paths = list(dict.fromkeys(resolve(context, ref) for ref in refs))
        writes = [Write(path, (context.place.root / path).read_bytes(), None) for path in paths]
        for path, data, *_ in writes:
            context.keep_copies_hidden(parse_note(path, data or b""))
        operation.write("remove", messages.subject("Remove", paths), writes)
    return Changed(tuple(paths), tuple(operation.warnings))
