"""Writing a new note."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from mdmem.base.errors import invalid
from mdmem.index.store import Store
from mdmem.memory.agent_rules import is_directive, vetted
from mdmem.memory.context import Context
from mdmem.memory.editing import WAS_REDACTED, Saved, saved
from mdmem.memory.placing import Placement, found_project, free_names, placement, target_path
from mdmem.memory.similar import similar_notes
from mdmem.memory.standing import Standing
from mdmem.memory.ties import Ties
from mdmem.notes.dates import timestamp
from mdmem.notes.document import LONGEST_TITLE, Document, encoded, read_tags
from mdmem.notes.header import read_header
from mdmem.notes.marks import marks_of
from mdmem.notes.names import new_id, slug, without_suffix
from mdmem.notes.templates import render_note
from mdmem.sync.operation import Operation, Write


@dataclass(frozen=True)
class Draft:
    title: str
    text: str
    type: str = "note"
    tags: Sequence[str] = ()
    path: str | None = None
    scope: str | None = None
    ties: Ties = field(default_factory=Ties)
    name: str | None = None
    """For notes that mdmem names itself: the path below the scope's folder."""
    keys: Mapping[str, Any] = field(default_factory=dict)


def add(context: Context, draft: Draft, op: str = "add") -> Saved:
    with context.operation() as operation:
        note, told, is_new = write_draft(context, operation, draft, op)
    similar = similar_notes(context, note) if is_new and not draft.name else []
    return saved(context, note, told + operation.warnings, changed=is_new, similar=tuple(similar))


def write_draft(
    context: Context, operation: Operation, draft: Draft, op: str
) -> tuple[Document, list[str], bool]:
    """The note, what its writer should be told, and whether it is new."""
    where = placement(context, draft.scope)
    note, told, is_new = drafted(context, draft, where, partial(found_project, context, operation))
    if is_new:
        operation.write(op, f"Add {note.path}", [Write(note.path, None, note.raw)])
        # Still under the lock, so that a second caller with the same text finds this note.
        context.index.catch_up([note.path])
    return note, told, is_new


def drafted(
    context: Context,
    draft: Draft,
    where: Placement,
    found: Callable[[Placement], None] = lambda where: None,
) -> tuple[Document, list[str], bool]:
    """The note as it is to be written, or its twin. `found` starts the project that it goes to."""
    ties, told = draft.ties.keys(context, None)
    given = {
        name: getattr(draft, name) for name in ("title", "text", "tags", "keys", "path", "type")
    }
    if (clean := context.redact_if_agent(given)) != given:
        draft = replace(draft, **clean)
        told.append(WAS_REDACTED)
    header = _header(context, draft) | where.keys | dict(draft.keys) | ties
    raw = encoded(render_note(context.place.root, header, draft.text.replace("\r\n", "\n")))
    name = draft.name or slug(header["title"]) + ".md"
    wanted = target_path(context, draft.path or where.folder + name, name)
    note = context.parse(wanted, raw)
    if wanted.startswith(where.folder):
        found(where)
    elif draft.scope:
        raise invalid(f"{wanted} is outside {where.folder}", "give a path or a scope, not both")
    note = replace(note, path=next(free_names(context, wanted)))
    context.index.hint([wanted])
    if twin := _twin(context, note, wanted if draft.path else None):
        return twin, ["it was left as it is, with no new end date"] if draft.ties.ttl else [], False
    note, warnings = vetted(context, None, note)
    if read_header(draft.text).values:
        told.append("the text starts with frontmatter of its own, which was kept as text")
    if draft.path and note.path != wanted:
        told.append(f"{wanted} is taken, and was left as it is")
    work = context.scope.work
    if work.repository and not work.identity and not (draft.scope or draft.path):
        told.append("it is global, as this repository has no commit or remote to be known by")
    return note, told + warnings, True


def _header(context: Context, draft: Draft) -> dict[str, Any]:
    title = " ".join(draft.title.split())
    if not 0 < len(title) <= LONGEST_TITLE:
        hint = f"give one of 1 to {LONGEST_TITLE} characters"
        raise invalid("the title is too long" if title else "the title is empty", hint)
    encoded(" ".join((title, draft.text, draft.type, *draft.tags)))
    return {
        "id": new_id(),
        "title": title,
        "type": draft.type.strip() or "note",
        "tags": list(read_tags(list(draft.tags))),
        "created": timestamp(),
        "agent": context.agent,
    }


def _twin(context: Context, note: Document, only_at: str | None) -> Document | None:
    """A current note that says the same, about the same things, in the same scope."""

    def namesakes(store: Store) -> list[str]:
        keys = store.catalog.having("title", note.title) - Standing(context, store).left_out()
        return sorted(entry.path for entry in store.catalog.entries(keys).values())

    def gist(each: Document) -> tuple[object, ...]:
        marks, owner = marks_of(each), context.scope.projects.owner(each.path)
        waits = marks.proposed and not context.agent
        return (
            each.body.split(),
            owner,
            marks.scope,
            marks.branch,
            marks.files,
            is_directive(each),
            waits,
        )

    for other in map(context.load, context.read(namesakes)):
        if gist(other) == gist(note) and only_at in (None, other.path) and not context.hides(other):
            replaced = {*marks_of(other).supersedes, without_suffix(other.path)}
            ends_early = marks_of(other).forget_after and not marks_of(note).forget_after
            if replaced.issuperset(marks_of(note).supersedes) and not ends_early:
                return other
    return None
