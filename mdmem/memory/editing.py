"""Editing and removing notes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from mdmem.base.errors import MdmemError, invalid, over_limit
from mdmem.memory.agent_rules import check_removal, vetted
from mdmem.memory.context import Context
from mdmem.memory.reading import dated_note
from mdmem.memory.refs import resolve
from mdmem.memory.similar import Similar
from mdmem.memory.ties import Ties
from mdmem.notes import splice
from mdmem.notes.document import (
    UPDATED_KEYS,
    Document,
    encoded,
    parse_note,
    read_tags,
)
from mdmem.notes.note import Note, to_note
from mdmem.sync import messages
from mdmem.sync.operation import Operation, Write

# An editor takes no lock, so it can save between a read and the write that follows.
ATTEMPTS = 3
WAS_REDACTED = "secrets, private blocks or home paths were removed from it"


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
    try:
        dated = dated_note(context, note)
    except MdmemError:  # The note is saved, and saying otherwise would get it written twice.
        dated = to_note(note)
    return Saved(**vars(dated), warnings=tuple(warnings), **extra)


@dataclass(frozen=True)
class Edit:
    """Applied in the order of these fields."""

    body: str | None = None
    replace: Sequence[str] | None = None
    append: str | None = None
    set: Mapping[str, Any] | None = None
    tags: Sequence[str] = ()
    ties: Ties = field(default_factory=Ties)

    def redacted(self, context: Context) -> "Edit":
        """Only the new text. What the note already holds is its owner's."""
        clean = context.redact_if_agent
        pair = self.replace and (self.replace[0], clean(self.replace[1]))
        values, tags = clean(self.set and dict(self.set)), self.tags and clean(self.tags)
        return Edit(clean(self.body), pair, clean(self.append), values, tags, self.ties)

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
            encoded(repr(value) + str(value))
            yield partial(splice.set_key, key=key.strip(), value=value)
        if self.tags:
            yield partial(splice.add_tags, tags=read_tags(list(self.tags)))


def _edited(context: Context, note: Document, change: Edit) -> Document:
    after = note
    for step in change.steps():
        if not note.is_text:
            message = f"{note.path} is not UTF-8 text, so an edit could damage it"
            raise MdmemError("unsafe_edit", message, "save it as UTF-8 first")
        after = context.parse(note.path, encoded(step(after)))
    if note.private and not after.private and "private" not in map(str.lower, change.set or {}):
        message = f"this would show {note.path} to agents, as its frontmatter is mistyped"
        raise MdmemError("unsafe_edit", message, "correct it in an editor")
    if after.raw != note.raw and not any(key.lower() in UPDATED_KEYS for key in change.set or {}):
        after = context.parse(note.path, splice.touch(after).encode())
    return after


def edit(
    context: Context, ref: str, change: Edit, if_hash: str | None = None, op: str = "edit"
) -> Saved:
    """With nothing to change, it still commits a version that git has not seen."""
    if if_hash is not None and len(if_hash) < 8:
        raise invalid("that hash is too short", "give at least its first 8 characters")
    with context.operation() as operation:
        note, told, changed = write_edit(context, operation, ref, change, if_hash, op)
    return saved(context, note, told + operation.warnings, changed=changed)


def write_edit(
    context: Context, operation: Operation, ref: str, change: Edit, if_hash: str | None, op: str
) -> tuple[Document, list[str], bool]:
    """The note, what its writer should be told, and whether it changed."""
    given, change = change, change.redacted(context)
    cut = [WAS_REDACTED] if (given.body, given.append) != (change.body, change.append) else []
    for attempts_left in reversed(range(ATTEMPTS)):
        note = context.load(resolve(context, ref))
        if if_hash and not note.hash.startswith(if_hash.lower()):
            hint = "read it again, then repeat the edit"
            raise MdmemError("changed", f"{note.path} changed since it was read", hint)
        keys, missing = change.ties.keys(context, note)
        whole = replace(change, set={**(change.set or {}), **keys})
        after, told = vetted(context, note, _edited(context, note, whole))
        try:
            write = Write(note.path, note.raw, after.raw)
            operation.write(op, f"{op.capitalize()} {note.path}", [write])
            break
        except MdmemError as error:
            if error.code != "changed" or not attempts_left:
                raise
    return after, cut + missing + told, after.raw != note.raw


def remove(context: Context, refs: Sequence[str]) -> Changed:
    """All of them, or none if one cannot be found."""
    if not refs:
        raise invalid("no note was named", "give a path, an id or a title")
    with context.operation() as operation:
        paths = list(dict.fromkeys(resolve(context, ref) for ref in refs))
        # One that is too large to index can still be removed, as long as git can keep it.
        limit = max(context.settings.limits_note, context.settings.limits_sync)
        for path in paths:
            if (context.place.root / path).stat().st_size > limit:
                raise over_limit(path, "limits.sync", limit)
        notes = [parse_note(path, (context.place.root / path).read_bytes()) for path in paths]
        for note in notes:
            check_removal(context, note)
        writes = [Write(note.path, note.raw, None) for note in notes]
        operation.write("remove", messages.subject("Remove", paths), writes)
    return Changed(tuple(paths), tuple(operation.warnings))
