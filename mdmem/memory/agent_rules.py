"""What an agent may write. The rules look at the result, so no way of editing gets around them."""

import shlex

from mdmem.base.errors import MdmemError
from mdmem.memory.context import Context
from mdmem.memory.refs import resolve
from mdmem.notes.document import Document, encoded
from mdmem.notes.marks import UNMARKED, marks_of
from mdmem.notes.splice import same, set_key


def is_directive(note: Document) -> bool:
    return note.has_type("directive")


def as_proposal(context: Context, note: Document) -> Document:
    return context.parse(note.path, encoded(set_key(note, "proposed", True)))


def _users(action: str) -> MdmemError:
    return MdmemError("forbidden", f"agents may not {action}", "ask the user to")


def vetted(
    context: Context, before: Document | None, after: Document, *, revived: bool = False
) -> tuple[Document, list[str]]:
    """The note as it may be written, and what the writer should be told."""
    if not context.agent:
        return after, []
    if context.hides_path(after.path):
        raise MdmemError(
            "forbidden", f"agents may not write to {after.path}", "choose another path"
        )
    old, new = marks_of(before) if before else UNMARKED, marks_of(after)
    moved = before is not None and before.path != after.path
    if not same(before and before.get("repos"), after.get("repos")) or old.repos != new.repos:
        raise _users("change repos")
    if before and old.repos is not None and (moved or before.title != after.title):
        raise _users("move or rename a project's note")
    if before and old.agent != new.agent:
        raise _users("change who wrote a note")
    if old.pinned and not new.pinned and not old.agent:
        raise _users("unpin the user's notes")
    still_stands = is_directive(after) and set(old.supersedes) <= set(new.supersedes)
    if before and is_directive(before) and not old.agent and not still_stands:
        raise _users("change what the user's directive is or replaces")
    if old.proposed and not new.proposed:
        raise MdmemError("forbidden", "agents may not clear proposed", "ask the user to approve it")
    for ref in set(new.supersedes) - set(old.supersedes):
        # What an agent cannot see, it cannot put out of date.
        older = marks_of(context.load(resolve(context, f"[[{ref}]]")))
        if older.pinned and not older.agent and not is_directive(after):
            raise _users("supersede a note that the user pinned")
    directive = is_directive(after) or (before and is_directive(before))
    unchanged = before and before.raw == after.raw and not moved and not revived
    if not directive or unchanged or context.settings.agents_trust_directives:
        return after, []
    return as_proposal(context, after), [
        "this directive is only proposed, and is not followed until the user runs "
        f"`mdmem approve {shlex.quote(after.path)}`; tell them"
    ]


def check_removal(context: Context, note: Document) -> None:
    context.keep_copies_hidden(note)
    if not context.agent:
        return
    marks = marks_of(note)
    in_force = is_directive(note) and not (marks.proposed and marks.agent)
    for guarded, what in (
        (marks.pinned, "is pinned"),
        (marks.repos is not None, "makes its folder a project"),
        (in_force and not context.settings.agents_trust_directives, "is the user's instruction"),
    ):
        if guarded:
            raise MdmemError("forbidden", f"{note.path} {what}", "ask the user to remove it")
