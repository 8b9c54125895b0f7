"""Writing a new note."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mdmem.access.change import Change
from mdmem.access.snapshot import Snapshot
from mdmem.access.transaction import Transaction
from mdmem.access.view import VaultView
from mdmem.errors import invalid
from mdmem.notes.dates import timestamp
from mdmem.notes.document import LONGEST_TITLE, Document, encoded, read_tags
from mdmem.notes.metadata import metadata_of
from mdmem.notes.names import new_id, slug, without_suffix
from mdmem.notes.own_header import split_own_header, unused
from mdmem.notes.templates import render_note
from mdmem.ops.edit import Edit, edited, save_result
from mdmem.ops.last_read import remember_read
from mdmem.ops.placement import Placement, free_path, placement, start_project, target_path
from mdmem.ops.relations import Relations
from mdmem.ops.similar import similar_notes
from mdmem.privacy.tokens import without_tokens
from mdmem.results.changes import SaveResult


@dataclass(frozen=True)
class Draft:
    title: str
    text: str
    type: str = "note"
    tags: Sequence[str] = ()
    path: str | None = None
    scope: str | None = None
    relations: Relations = field(default_factory=Relations)
    name: str | None = None
    """For notes that mdmem names itself: the path below the scope's folder."""
    keys: Mapping[str, Any] = field(default_factory=dict)


def add(view: VaultView, draft: Draft, op: str = "add") -> SaveResult:
    draft.relations.prepare(view)
    with view.transaction() as transaction:
        made, warnings = commit_draft(view, transaction, draft, op)
    result = save_result(view, made, warnings + transaction.warnings)
    if made.before or not made.after:
        return result
    remember_read(view, made.after)
    if draft.name:
        return result
    return replace(result, similar=tuple(similar_notes(view, made.after)))


def commit_draft(
    view: VaultView, transaction: Transaction, draft: Draft, op: str
) -> tuple[Change, list[str]]:
    """Return the change that was made, and any warnings."""
    where = placement(view, draft.scope)
    change, warnings = prepare_draft(view, draft, where)
    if change.before:
        is_changed = change.after and change.after.raw != change.before.raw
        return transaction.commit("edit", [change])[0] if is_changed else change, warnings
    view.check(change)  # A note that is refused must start no project.
    if change.path.startswith(where.folder):
        start_project(transaction, where)
    (made,) = transaction.commit(op, [change], f"Add {change.path}")
    return made, warnings


def prepare_draft(view: VaultView, draft: Draft, where: Placement) -> tuple[Change, list[str]]:
    """Return the change that adds the note, or no change to its duplicate, and any warnings."""
    draft, not_used = _with_own_keys(draft)
    is_directive = draft.type.strip().lower() == "directive"
    text = f"{draft.title}\n{draft.text}"
    relation_keys, warnings = draft.relations.keys(view, None, text, is_directive=is_directive)
    given = {
        name: getattr(draft, name) for name in ("title", "text", "tags", "keys", "path", "type")
    }
    clean, removals = view.redact_if_agent(tuple(given.values()))
    draft = replace(draft, **dict(zip(given, clean, strict=True)))
    warnings += not_used + removals
    header = _header(view, draft) | where.keys | dict(draft.keys) | relation_keys
    raw = encoded(render_note(view.location.root, header, draft.text.replace("\r\n", "\n")))
    name = draft.name or slug(without_tokens(header["title"])) + ".md"
    wanted = target_path(view, draft.path or where.folder + name, name)
    in_scope = wanted.startswith(where.folder)
    if draft.scope and not in_scope:
        raise invalid(f"{wanted} is outside {where.folder}", "give a path or a scope, not both")
    reserved = where.project_note.path if where.project_note else None
    note = view.parse(free_path(view, wanted, reserved), raw)
    if note.path != wanted:
        view.catch_up(wanted)
    # A project that is only now being started holds no duplicate.
    if not (in_scope and where.project_note) and (same := _duplicate(view, note, draft, wanted)):
        unapplied = ["it was left as it is, with no new end date"] if draft.relations.ttl else []
        keys = {key: value for key, value in draft.keys.items() if key != "created"}
        if draft.type != "note" and not same.has_type(draft.type.strip().lower()):
            keys["type"] = header["type"]
        return Change(same, edited(view, same, Edit(set=keys, tags=draft.tags))), unapplied
    if draft.path and note.path != wanted:
        warnings.append(f"{wanted} is taken, and was left as it is")
    workspace = view.scope.workspace
    if workspace.is_repository and not workspace.identity and not (draft.scope or draft.path):
        warnings.append("it is global, as this repository has no commit or remote to be known by")
    return Change(None, note), warnings


def _with_own_keys(draft: Draft) -> tuple[Draft, list[str]]:
    """Merge the frontmatter that the text starts with. Warn of a key that mdmem sets itself."""
    own = split_own_header(draft.text)
    keys: dict[str, Any] = {}
    warnings = [unused(key, value) for key, value in own.reserved.items()]
    for key, value in own.keys.items():
        if key.lower() == "type" and draft.type == "note" and isinstance(value, str):
            draft = replace(draft, type=value)
        elif key.lower() not in ("title", "type"):
            keys["created" if key.lower() == "created" else key] = value
        elif value not in (draft.title, draft.type):
            warnings.append(unused(key, value))
    tags = (*draft.tags, *own.tags)
    return replace(draft, text=own.text, tags=tags, keys={**keys, **draft.keys}), warnings


def _header(view: VaultView, draft: Draft) -> dict[str, Any]:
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
        "agent": view.agent,
    }


def _duplicate(view: VaultView, note: Document, draft: Draft, wanted: str) -> Document | None:
    """Return a current note that says the same, about the same things, in the same scope."""

    def namesakes(notes: Snapshot) -> list[str]:
        keys = notes.having("title", note.title) - notes.lifecycle.left_out()
        return sorted(entry.path for entry in notes.entries_of(keys).values())

    def gist(each: Document) -> tuple[object, ...]:
        metadata = metadata_of(each)
        return (
            [line.rstrip() for line in each.body.strip("\r\n").splitlines()],
            view.scope.projects.owner(each.path),
            metadata.scope,
            metadata.branch,
            metadata.files,
            set(metadata.anchors or ()),
            each.has_type("directive"),
            metadata.proposed and not view.agent,
        )

    new = metadata_of(note)
    for other in filter(None, map(view.load_if_there, view.read(namesakes))):
        if gist(other) != gist(note) or (draft.path and other.path != wanted):
            continue
        old = metadata_of(other)
        replaced = {*old.supersedes, without_suffix(other.path)}
        ends_early = old.forget_after and not new.forget_after
        if replaced.issuperset(new.supersedes) and not ends_early:
            return other
    return None
