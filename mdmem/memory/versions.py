"""History, old versions, the trash, restoring and undoing."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from mdmem.base.errors import MdmemError, invalid, require_positive
from mdmem.base.patterns import fold
from mdmem.index.catalog import EACH
from mdmem.index.store import Store
from mdmem.memory.agent_rules import vetted
from mdmem.memory.context import Context
from mdmem.memory.editing import Changed
from mdmem.memory.reading import Shown
from mdmem.memory.refs import ambiguous, bare, resolve
from mdmem.notes.document import Document, parse_note
from mdmem.notes.marks import marks_of
from mdmem.notes.names import displayable, inside, is_note, without_suffix
from mdmem.notes.note import to_note
from mdmem.notes.periods import read_bounds
from mdmem.notes.write import read_if_there
from mdmem.sync import history, messages, undo, unversioned
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import read_blob, read_blobs
from mdmem.sync.history import Commit
from mdmem.sync.local_changes import HELD_DELETION, unsaved_paths
from mdmem.sync.operation import Write
from mdmem.sync.repo import Blob, Change, Repo


@dataclass(frozen=True)
class FileChange:
    """`change` is added, edited, moved or removed. `source` is the path before a move."""

    path: str
    change: str
    source: str | None = None


@dataclass(frozen=True)
class Revision:
    """A commit. `op`, `device` and `agent` are None in one that another tool made."""

    rev: str
    time: str
    author: str
    op: str | None
    device: str | None
    agent: str | None
    subject: str
    changes: tuple[FileChange, ...]


@dataclass(frozen=True)
class Removed:
    path: str
    title: str
    rev: str | None
    """The commit that removed it; None while the removal is not committed."""
    time: str | None
    device: str | None
    agent: str | None


@dataclass(frozen=True)
class Undone:
    rev: str
    subject: str
    paths: tuple[str, ...]
    warnings: tuple[str, ...]


def versioned(context: Context) -> Checkout:
    checkout = Checkout(context.place, context.settings)
    if not checkout.keeps_history:
        hint = "`mdmem init --sync git` or `--sync history` starts one"
        raise MdmemError("no_history", f"{context.place.root} has no history", hint)
    return checkout


def _revision(commit: Commit, changes: list[Change], *, subject: str | None = None) -> Revision:
    def describe(change: Change) -> FileChange:
        path = displayable(change.path)
        if change.source != change.path:
            return FileChange(path, "moved", displayable(change.source))
        return FileChange(
            path, "added" if not change.old else "edited" if change.new else "removed"
        )

    who = (commit.trailer(key) for key in (messages.OP, messages.DEVICE, messages.AGENT))
    op, device, agent = who
    title = commit.subject if subject is None else subject
    files = tuple(map(describe, changes))
    return Revision(commit.id, commit.time, commit.author, op, device, agent, title, files)


def revisions(context: Context, ref: str | None, limit: int | None) -> list[Revision]:
    checkout = versioned(context)
    require_positive("limit", limit)
    if ref is not None:
        # A subject can name other notes, and hidden ones among them.
        subject = "" if context.agent else None
        steps = _steps(context, checkout.repo, _locate(context, checkout, ref))
        return [_revision(commit, [change], subject=subject) for commit, change in steps][:limit]
    if context.agent:
        raise MdmemError("forbidden", "agents read history one note at a time", "name a note")
    # A merge that changed no file is left out, and they are at most every other commit.
    commits = history.log(checkout.repo, *([f"-{2 * limit + 8}"] if limit else []), "HEAD")
    return [_revision(c, c.changes) for c in commits if c.changes or len(c.parents) < 2][:limit]


def _steps(context: Context, repo: Repo, path: str) -> list[tuple[Commit, Change]]:
    """A note's changes, less those of a version that the caller may not see."""
    steps = history.follow(repo, path)
    if not context.agent:
        return steps
    shown = [(c.path, blob.oid) for _, c in steps if (blob := c.new or c.old)]
    versions = (
        parse_note(p, data) for (p, _), data in zip(shown, read_blobs(repo, shown), strict=True)
    )
    return [
        (
            commit,
            change._replace(source=change.path) if context.hides_path(change.source) else change,
        )
        for (commit, change), version in zip(steps, versions, strict=True)
        if not context.hides(version)
    ]


def _removed(context: Context, checkout: Checkout) -> Iterator[tuple[Removed, Document]]:
    """The newest version of each note that is gone: from git, or from a copy in local state."""
    repo, root = checkout.repo, context.place.root
    missing = [path for path in unsaved_paths(checkout) if not (root / path).exists()]
    gone: list[tuple[Commit | None, str, Blob]] = [
        (None, *pair) for pair in repo.blobs(repo.head(), missing).items()
    ]
    gone += history.deletions(repo)
    contents = read_blobs(repo, [(path, blob.oid) for _, path, blob in gone])
    found = [(commit, path, data) for (commit, path, _), data in zip(gone, contents, strict=True)]
    found += [(None, path, file.read_bytes()) for path, file in unversioned.copies(context.place)]
    seen, hidden = set(), _names_of_hidden_notes(context)
    sealed = _removed_projects(context, [(path, data) for _, path, data in found])
    for commit, path, data in found:
        if path in seen or not is_note(path) or displayable(path) != path or (root / path).exists():
            continue
        seen.add(path)
        if path.startswith(sealed):
            continue
        note = parse_note(path, data)
        if context.hides(note) or hidden & {
            fold(name) for name in (note.id or "", note.name, note.title)
        }:
            continue
        if commit:
            who = commit.trailer(messages.DEVICE), commit.trailer(messages.AGENT)
            yield Removed(path, note.title, commit.id, commit.time, *who), note
        else:
            yield Removed(path, note.title, None, None, None, None), note


def _removed_projects(context: Context, gone: list[tuple[str, bytes]]) -> tuple[str, ...]:
    """Their folders. Removing a project does not make its notes global."""
    if not context.agent:
        return ()
    claims = (
        p
        for p, data in gone
        if b"repos" in data and marks_of(parse_note(p, data)).repos is not None
    )
    return tuple(p[: p.rfind("/") + 1] for p in claims if not context.scope.projects.owner(p))


def _names_of_hidden_notes(context: Context) -> set[str]:
    """A note moved to a folder that is both hidden and local looks removed to git."""

    def names(store: Store) -> set[str]:
        sql = f"SELECT value FROM facets WHERE kind IN ('id', 'name', 'title') AND note IN {EACH}"
        return set(store.catalog.column(sql, json.dumps(list(context.guarded(store)))))

    return context.read(names) if context.agent else set()


def trash(context: Context) -> list[Removed]:
    return [entry for entry, _ in _removed(context, versioned(context))]


def _in_trash(context: Context, checkout: Checkout, ref: str) -> Document | None:
    name = fold(without_suffix(bare(ref)))
    notes = [note for _, note in _removed(context, checkout)]
    matches = [note for note in notes if name in (fold(without_suffix(note.path)), note.id)]
    matches = matches or [n for n in notes if name in map(fold, (n.title, n.name, *n.aliases))]
    if len(matches) > 1:
        raise ambiguous(ref, [note.path for note in matches])
    return next(iter(matches), None)


def _locate(context: Context, checkout: Checkout, ref: str) -> str:
    """The path of a note that is there, or else of one that was removed."""
    try:
        return resolve(context, ref)
    except MdmemError as error:
        if error.code != "not_found" or not (note := _in_trash(context, checkout, ref)):
            raise
        return note.path


def _version(context: Context, repo: Repo, path: str, at: str) -> Document:
    """The note as it was in a commit, or at the end of a day or at an instant."""
    steps = _steps(context, repo, path)
    commit = repo.resolve(at) if len(at) != 4 or not at.isdecimal() else None
    found: list[tuple[str, str]] = []
    if commit:
        exact = [
            (c.path, b.oid) for made, c in steps if made.id == commit and (b := c.new or c.old)
        ]
        names = list(dict.fromkeys(change.path for _, change in steps))
        blobs = repo.blobs(commit, names)
        found = exact or [(name, blobs[name].oid) for name in names if name in blobs]
    else:
        try:
            until = read_bounds(at)[1]
        except MdmemError:
            hint = "give a commit from `mdmem history`, or a date such as 2026-03-14"
            raise invalid(f"{at!r} is neither a commit nor a date", hint) from None
        found = [(c.path, c.new.oid) for made, c in steps if made.time <= until and c.new]
    for name, oid in found[:1]:
        note = context.parse(name, read_blob(repo, name, oid))
        if not context.hides(note):
            return note
    raise MdmemError("not_found", f"{path} has no version at {at}", "its history lists them")


def read_version(context: Context, ref: str, at: str) -> Document:
    checkout = versioned(context)
    return _version(context, checkout.repo, _locate(context, checkout, ref), at)


def show_version(
    context: Context, ref: str, at: str, section: str | None, lines: str | None
) -> Shown:
    return Shown(**vars(to_note(read_version(context, ref, at), section=section, lines=lines)))


def restore(context: Context, ref: str | None, at: str | None) -> Changed:
    """A removed note, a note's version `at`, or with no ref the files whose removal is held."""
    checkout = versioned(context)
    with context.operation() as operation:
        if ref is None:
            writes = _held(context, checkout, at)
        else:
            writes = [_restoring(context, checkout, ref, at)]
        paths = [write.path for write in writes]
        title = messages.subject("Restore", paths) + (f" as at {at}" if at else "")
        operation.write("restore", title, writes)
        if ref is None:
            held = checkout.recall("held")
            checkout.remember("held", {path: held[path] for path in held.keys() - set(paths)})
    return Changed(tuple(map(displayable, paths)), tuple(operation.warnings))


def _restoring(context: Context, checkout: Checkout, ref: str, at: str | None) -> Write:
    root = context.place.root
    if at:
        path = _locate(context, checkout, ref)
        data = _version(context, checkout.repo, path, at).raw
    elif note := _in_trash(context, checkout, ref):
        path, data = note.path, note.raw
    else:
        hint = "name one of its versions with --at, or see `mdmem trash`"
        raise invalid(f"{resolve(context, ref)} has not been removed", hint)
    current = read_if_there(root / inside(root, path))
    before = parse_note(path, data if current is None else current)
    return Write(
        path,
        current,
        vetted(context, before, parse_note(path, data), revived=current is None)[0].raw,
    )


def _held(context: Context, checkout: Checkout, at: str | None) -> list[Write]:
    repo, root = checkout.repo, context.place.root
    held = [path for path, why in checkout.recall("held").items() if why == HELD_DELETION]
    blobs = repo.blobs(repo.head(), [path for path in held if not read_if_there(root / path)])
    if at or context.agent or not blobs:
        raise invalid("no note was named", "pick one from `mdmem trash`")
    contents = read_blobs(repo, [(path, blob.oid) for path, blob in blobs.items()])
    return [
        Write(p, read_if_there(root / p), data) for p, data in zip(blobs, contents, strict=True)
    ]


def undo_commit(context: Context, rev: str | None) -> Undone:
    versioned(context)
    if context.agent:
        raise MdmemError("forbidden", "agents may not undo commits", "restore a note instead")
    with context.operation() as operation:
        checkout = operation.checkout
        if operation.pause:
            raise operation.pause
        if rev is None:
            target = undo.latest_operation(checkout)
        elif commit := checkout.repo.resolve(rev):
            (target,) = history.log(checkout.repo, "-1", commit, diffs=False)
        else:
            raise MdmemError("not_found", f"there is no commit {rev}", "see `mdmem history`")
        changes, marks = undo.undo(checkout, target)
        operation.warn({})
    warnings = [f"{mark.path} was edited since, so both versions are kept" for mark in marks]
    paths = tuple(displayable(change.path) for change in changes)
    return Undone(target.id, target.subject, paths, (*warnings, *operation.warnings))
