"""Editing a note."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from mdmem.access.change import Change
from mdmem.access.transaction import Transaction
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError, invalid
from mdmem.merge.files import merge_bodies
from mdmem.merge.kinds import BOTH_LINES_KEPT
from mdmem.notes import splice
from mdmem.notes.document import UPDATED_KEYS, Document, encoded, read_tags
from mdmem.notes.note import to_note
from mdmem.notes.own_header import split_own_header, unused
from mdmem.ops.last_read import count_unread_and_dropped, last_read, remember_read
from mdmem.ops.read import dated_note
from mdmem.ops.relations import Relations
from mdmem.ops.retitling import keeping_links
from mdmem.results.changes import SaveResult
from mdmem.text import counted

# An editor takes no lock, so it can save between a read and the write that follows.
ATTEMPTS = 3


def save_result(view: VaultView, made: Change, warnings: list[str]) -> SaveResult:
    """Describe the note that a committed change leaves on the disk."""
    document = made.before if made.deferred else made.after
    assert document, "a removal leaves no note"
    try:
        note = dated_note(view, document)
    except MdmemError:  # The note is saved, and saying otherwise would get it written twice.
        note = to_note(document)
    changed = made.is_move or not (made.before and made.after and made.before.raw == made.after.raw)
    proposed = made.deferred
    return SaveResult(**vars(note), changed=changed, proposed=proposed, warnings=tuple(warnings))


@dataclass(frozen=True)
class Edit:
    """The parts of an edit, which are applied in the order of these fields."""

    body: str | None = None
    replace: Sequence[str] | None = None
    append: str | None = None
    set: Mapping[str, Any] | None = None
    tags: Sequence[str] = ()
    relations: Relations = field(default_factory=Relations)

    def tidied(self, seen: Document) -> tuple["Edit", list[str]]:
        """Drop blank texts, and set the keys of a body's own header that differ from `seen`."""

        def changed(keys: dict[str, Any]) -> dict[str, Any]:
            return {k: v for k, v in keys.items() if not splice.same(v, seen.get(k.lower()))}

        own = split_own_header(self.body or "")
        tidy = replace(
            self,
            body=own.text if own.text.strip() else None,
            append=self.append if (self.append or "").strip() else None,
            set={**changed(own.keys), **(self.set or {})},
            tags=(*self.tags, *(tag for tag in own.tags if tag not in seen.tags)),
        )
        return tidy, [unused(key, value) for key, value in changed(own.reserved).items()]

    def redacted(
        self, view: VaultView, note: Document, base: Document | None
    ) -> tuple["Edit", list[str]]:
        """Redact only the new text. What the note already holds is its owner's."""
        old, new = self.replace or (None, None)
        if old and new and view.agent and self.body is None:
            old, new = _with_their_line(note.body.replace("\r\n", "\n"), old, new)
        given = (self.body, new, self.append, dict(self.set or {}), tuple(self.tags))
        known = f"{note.text}\n{base.text if base else ''}"
        (body, new, append, keys, tags), warnings = view.redact_if_agent(given, known)
        passage = None if old is None or new is None else (old, new)
        return Edit(body, passage, append, keys, tags, self.relations), warnings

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


def _with_their_line(body: str, old: str, new: str) -> tuple[str, str]:
    """Widen a replacement to whole lines, whose start may show the new text to be a secret."""
    before, _, after = body.partition(old)
    if body.count(old) != 1:
        return old, new
    start, end = before.rpartition("\n")[2], after.partition("\n")[0]
    return start + old + end, start + new + end


def edited(view: VaultView, note: Document, edit: Edit) -> Document:
    """Return the note as `edit` would leave it."""
    after = note
    for step in edit.steps():
        if not note.is_text:
            message = f"{note.path} is not UTF-8 text with LF or CRLF, so an edit could damage it"
            raise MdmemError("unsafe_edit", message, "save it that way first")
        after = view.parse(note.path, encoded(step(after)))
    keys = {key.lower() for key in edit.set or {}}
    if note.private and not after.private and "private" not in keys:
        message = f"this would show {note.path} to agents, as its frontmatter is mistyped"
        raise MdmemError("unsafe_edit", message, "correct it in an editor")
    if after.raw != note.raw and keys.isdisjoint(UPDATED_KEYS):
        after = view.parse(note.path, splice.touch(after).encode())
    return after


def check_hash(path: str, actual: str, expected: str | None) -> None:
    if expected is None:
        return
    if len(expected) < 8:
        raise invalid("that hash is too short", "give at least its first 8 characters")
    if not actual.startswith(expected.lower()):
        hint = "read it again, then repeat the edit"
        raise MdmemError("changed", f"{path} changed since it was read", hint)


def edit_note(
    view: VaultView, ref: str, edit: Edit, if_hash: str | None = None, op: str = "edit"
) -> SaveResult:
    """Apply `edit`. With nothing to change, it still commits a version that git has not seen."""
    edit.relations.prepare(view)
    with view.transaction() as transaction:
        made, warnings = commit_edit(view, transaction, ref, edit, if_hash, op)
    return save_result(view, made, warnings + transaction.warnings)


def commit_edit(
    view: VaultView, transaction: Transaction, ref: str, edit: Edit, if_hash: str | None, op: str
) -> tuple[Change, list[str]]:
    """Return the change that was made, and any warnings."""
    attempts_left = ATTEMPTS
    while True:
        note = view.resolve(ref)
        check_hash(note.path, note.hash, if_hash)
        base = note if if_hash else last_read(view, note)
        tidy, warnings = edit.tidied(base or note)
        if tidy.body is not None and (not if_hash or last_read(view, note)):
            warnings += _check_unread(view, note, tidy.body)
        clean, removals = tidy.redacted(view, note, base)
        warnings += removals
        text = "\n".join((note.title, clean.body or note.body, clean.append or ""))
        keys, more = clean.relations.keys(view, note, text, is_directive=note.has_type("directive"))
        meant = replace(clean, set={**(clean.set or {}), **keys})
        merged, merge_warnings = _with_others_text(meant, note, base)
        after, aliased = keeping_links(view, note, edited(view, note, merged))
        try:
            (made,) = transaction.commit(op, [Change(note, after)])
        except MdmemError as error:
            attempts_left -= 1
            if error.code != "changed" or not attempts_left:
                raise
        else:
            # Shells share a record, so an append with no session may be another person's.
            is_own = base and view.caller.session
            if not made.deferred and (is_own or meant.body is not None):
                with suppress(MdmemError):  # It may have edited a passage that it only searched.
                    remember_read(view, edited(view, base or note, meant))
            return made, warnings + more + merge_warnings + aliased


def _check_unread(view: VaultView, note: Document, body: str) -> list[str]:
    """Refuse an agent a body that drops lines which it has not read. Warn a person."""
    if not (dropped := count_unread_and_dropped(view, note, body)):
        return []
    lines = counted(dropped, "line")
    if view.agent:
        hint = "read all of it first, or replace only a passage"
        raise MdmemError("changed", f"that would drop {lines} of {note.path} unread", hint)
    return [f"{lines} that mdmem had not shown you went; `mdmem undo` takes that back"]


def _with_others_text(edit: Edit, note: Document, base: Document | None) -> tuple[Edit, list[str]]:
    """Merge into a new body what others have changed since the caller read `base`."""
    if edit.body is None or base is None or base.body == note.body:
        return edit, []
    body, clashed = merge_bodies(base.body, note.body, edit.body)
    kept = BOTH_LINES_KEPT if clashed else "merged"
    if edit.body.split() == base.body.split():
        kept = "that change stays; to take it back, read the note and repeat this"
    return replace(edit, body=body), [f"it has changed since it was read: {kept}"]
