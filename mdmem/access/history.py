"""A note's past, and the trash, without the versions that the caller may not see."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice, takewhile
from pathlib import Path

from mdmem.access.backend import backend_of
from mdmem.access.refs import ambiguous, bare
from mdmem.access.view import VaultView
from mdmem.access.visibility import Visibility
from mdmem.errors import MdmemError, forbidden, invalid, require_positive
from mdmem.files.patterns import fold
from mdmem.files.state import read_if_there
from mdmem.index.catalog import EACH
from mdmem.index.store import Store
from mdmem.notes.document import Document, parse_note
from mdmem.notes.metadata import metadata_of
from mdmem.notes.names import displayable, is_note, numbered, without_suffix
from mdmem.notes.periods import read_bounds
from mdmem.results.history import FileChange, Revision, TrashEntry
from mdmem.sync import history, messages, unversioned
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import read_blob, read_blobs
from mdmem.sync.disk_changes import unsaved_paths
from mdmem.sync.history import Commit, Deletion
from mdmem.sync.repo import BlobChange, Repo

MOST_VERSIONS_TRIED = 100


def require_history(view: VaultView) -> None:
    _checkout(view)


def _checkout(view: VaultView) -> Checkout:
    checkout = backend_of(view).checkout()
    if not checkout.keeps_history:
        hint = "`mdmem init --sync git` or `--sync history` starts one"
        raise MdmemError("no_history", f"{view.location.root} has no history", hint)
    return checkout


def _file_change(change: BlobChange) -> FileChange:
    path = displayable(change.path)
    if change.source != change.path:
        return FileChange(path, "moved", displayable(change.source))
    if not change.old:
        return FileChange(path, "added")
    return FileChange(path, "edited" if change.new else "removed")


def _revision(commit: Commit, changes: list[BlobChange], subject: str) -> Revision:
    op, device, agent = map(commit.trailer, (messages.OP, messages.DEVICE, messages.AGENT))
    files = tuple(map(_file_change, changes))
    return Revision(commit.id, commit.time, commit.author, op, device, agent, subject, files)


def revisions(
    view: VaultView, ref: str | None, limit: int | None, *, brief: bool
) -> list[Revision]:
    repo = _checkout(view).repo
    require_positive("limit", limit)
    if ref is not None:
        steps = _steps(view, repo, locate(view, ref))[:limit]
        # A subject can name other notes, and hidden ones among them.
        return [_revision(c, [change], "" if view.agent else c.subject) for c, change in steps]
    if view.agent:
        raise forbidden("read the whole vault's history", "name a note")
    # A merge that changed no file is left out, and they are at most every other commit.
    newest = [f"-{2 * limit + 8}"] if limit else []
    commits = history.brief_log(repo, *newest) if brief else history.log(repo, *newest, "HEAD")
    shown = [commit for commit in commits if commit.changes or len(commit.parents) < 2]
    return [replace(_revision(c, c.changes, c.subject), more=c.more) for c in shown[:limit]]


def _steps(view: VaultView, repo: Repo, path: str) -> list[tuple[Commit, BlobChange]]:
    """Return a note's changes, without those of a version that the caller may not see."""
    steps = history.follow(repo, path)
    if not view.agent:
        return steps
    blobs = [(change.path, blob.oid) for _, change in steps if (blob := change.new or change.old)]
    visible = [
        (commit, change)
        for (commit, change), data in zip(steps, read_blobs(repo, blobs), strict=True)
        if view.policy.can_see(parse_note(change.path, data))
    ]
    names = {change.path for _, change in visible}
    return [
        (commit, change if change.source in names else change._replace(source=change.path))
        for commit, change in visible
    ]


def versions(view: VaultView, path: str) -> Iterator[Document]:
    """Yield the committed versions of a note since it was last added, newest first."""
    checkout = backend_of(view).checkout()
    if not checkout.keeps_history:
        return
    for _, change in _steps(view, checkout.repo, path):
        if not change.new:
            return
        yield parse_note(path, read_blob(checkout.repo, change.path, change.new.oid))


def read_version(view: VaultView, path: str, at: str) -> Document:
    """Return the note as it was in a commit, or at the end of a day, or at an instant."""
    repo = _checkout(view).repo
    steps = _steps(view, repo, path)
    is_year = len(at) == 4 and at.isdecimal()
    if commit := None if is_year else repo.resolve(at):
        found = [
            (c.path, b.oid) for made, c in steps if made.id == commit and (b := c.new or c.old)
        ]
        if not found:
            names = list(dict.fromkeys(change.path for _, change in steps))
            blobs = repo.blobs(commit, names)
            found = [(name, blobs[name].oid) for name in names if name in blobs]
    else:
        try:
            until = read_bounds(at)[1]
        except MdmemError:
            hint = "give a commit from `mdmem history`, or a date such as 2026-03-14"
            raise invalid(f"{at!r} is neither a commit nor a date", hint) from None
        found = [(c.path, c.new.oid) for made, c in steps if made.time <= until and c.new]
    if found:
        name, oid = found[0]
        note = view.parse(name, read_blob(repo, name, oid))
        if view.policy.can_see(note):
            return note
    raise MdmemError("not_found", f"{path} has no version at {at}", "its history lists them")


def locate(view: VaultView, ref: str) -> str:
    """Return the path of a note that is there, or else of one that was removed."""
    require_history(view)
    try:
        path = view.find(ref)
    except MdmemError as error:
        if error.code == "not_found" and (note := in_trash(view, ref)):
            return note.path
        raise
    # A removed note's path does not mean another note that has the same file name.
    is_elsewhere = is_note(ref) and fold(path) != fold(ref.removeprefix("./"))
    removed = in_trash(view, f"./{ref}") if is_elsewhere else None
    return removed.path if removed else path


def trash(view: VaultView) -> list[TrashEntry]:
    return [entry for entry, _ in _removed_notes(view)]


def in_trash(view: VaultView, ref: str, rev: str | None = None) -> Document | None:
    """Return the removed note that `ref` names: the one that commit `rev` removed, or the last."""
    name = fold(without_suffix(bare(ref).removeprefix("./")))
    notes = [n for entry, n in _removed_notes(view) if not rev or (entry.rev or "").startswith(rev)]
    matches = [note for note in notes if name in (fold(without_suffix(note.path)), note.id)]
    if not matches and not ref.startswith("./"):
        matches = [n for n in notes if name in map(fold, (n.title, n.name, *n.aliases))]
    if len({note.path for note in matches}) > 1:
        raise ambiguous(ref, [note.path for note in matches])
    return next(iter(matches), None)


def ids_out_of_reach(view: VaultView, *, removed: bool) -> set[str]:
    """Return the ids of the notes that are hidden from the caller, and perhaps of the `removed`.

    An import must not bring those in again. What `undo` took back was never wanted or refused.
    """
    ids = backend_of(view).read(lambda store: _facets(store, view.policy.hidden_ids(store), "id"))
    if removed and backend_of(view).checkout().keeps_history:
        for commit, path, data in _removed_files(view):
            is_undone = commit and commit.op == "undo"
            if (commit or not (view.location.root / path).exists()) and not is_undone:
                ids.add(parse_note(path, data).id or "")
    return ids


def _removed_files(view: VaultView) -> list[tuple[Commit | None, str, bytes]]:
    """Return each removed version, from git or from a copy in local state, newest first."""
    checkout = _checkout(view)
    repo, root = checkout.repo, view.location.root
    missing = [path for path in unsaved_paths(checkout) if not (root / path).exists()]
    gone = [Deletion(None, *each) for each in repo.blobs(repo.head(), missing).items()]
    gone += history.deletions(repo)
    contents = read_blobs(repo, [(each.path, each.blob.oid) for each in gone])
    later = iter(read_blobs(repo, [(e.path, e.successor.oid) for e in gone if e.successor]))
    found = []
    for (commit, path, _, successor), data in zip(gone, contents, strict=True):
        following = next(later) if successor else read_if_there(root / path)
        if following is None or not is_same_note(*(parse_note(path, d) for d in (data, following))):
            found.append((commit, path, data))
    copies = unversioned.copies(view.location)
    return found + [(None, path, file.read_bytes()) for path, file in copies]


def is_same_note(old: Document, new: Document) -> bool:
    """Say whether a path's new note is its old one again: by their ids, or else its lines.

    Words would not do, as two notes from one template share most of theirs.
    """
    if old.id and new.id:
        return old.id == new.id
    lines, kept = ({line.strip() for line in note.body.splitlines()} for note in (old, new))
    return lines - {""} <= kept


def departure(view: VaultView, path: str, is_meant: Callable[[Document], bool]) -> str | None:
    """Say how a version left `path` to another note: its new path, or "" if it was removed.

    It is None if that version is of the note that is there now, or is not in the history.
    """
    checkout, went = backend_of(view).checkout(), None
    if not checkout.keeps_history or not (now := view.load_if_there(path)):
        return None
    for commit in history.log(checkout.repo, f"-{MOST_VERSIONS_TRIED}", "HEAD", paths=(path,)):
        for change in commit.changes:
            if change.source == path and (change.path != path or not change.new):
                went = change.path if change.new else ""
            blob = change.new if change.path == path and change.new else change.old
            if blob and path in (change.source, change.path):
                old = parse_note(path, read_blob(checkout.repo, path, blob.oid))
                if went == "" and not change.new and is_same_note(old, now):
                    went = None  # It came back.
                if is_meant(old):
                    return went
    return None


def _removed_notes(view: VaultView) -> Iterator[tuple[TrashEntry, Document]]:
    """Yield the newest version of each note that is gone."""
    removed = _removed_files(view)
    hidden_names = _names_of_hidden_notes(view)
    sealed = _removed_projects(view, [(path, data) for _, path, data in removed])
    seen = set()
    for commit, path, data in removed:
        is_covered = not commit and (path in seen or (view.location.root / path).exists())
        if is_covered or not is_note(path) or displayable(path) != path:
            continue
        seen.add(path)
        note = parse_note(path, data)
        if commit and (view.location.root / path).exists() and _is_beside(view, note):
            continue
        names = {fold(name) for name in (note.id or "", note.name, note.title)}
        if path.startswith(sealed) or names & hidden_names or not view.policy.can_see(note):
            continue
        if commit:
            device, agent = commit.trailer(messages.DEVICE), commit.trailer(messages.AGENT)
            yield TrashEntry(path, note.title, commit.id, commit.time, device, agent), note
        else:
            yield TrashEntry(path, note.title, None, None, None, None), note


def _is_beside(view: VaultView, note: Document) -> bool:
    """Say whether a removed note has been restored under a numbered name, as its own was taken."""
    files = (view.location.root / name for name in islice(numbered(note.path), 1, None))
    copies = (parse_note(note.path, file.read_bytes()) for file in takewhile(Path.is_file, files))
    return any(is_same_note(note, copy) for copy in copies)


def _removed_projects(view: VaultView, gone: list[tuple[str, bytes]]) -> tuple[str, ...]:
    """Return their folders, for an agent. Removing a project does not make its notes global."""
    if not view.agent:
        return ()
    owner = view.scope.projects.owner
    return tuple(
        path[: path.rfind("/") + 1]
        for path, data in gone
        if b"repos" in data
        and metadata_of(parse_note(path, data)).repos is not None
        and not owner(path)
    )


def _facets(store: Store, notes: frozenset[int], *kinds: str) -> set[str]:
    sql = f"SELECT value FROM facets WHERE kind IN {EACH} AND note IN {EACH}"
    return set(store.catalog.column(sql, json.dumps(kinds), json.dumps(list(notes))))


def _names_of_hidden_notes(view: VaultView) -> set[str]:
    """Return their ids, names and titles: one moved to a local folder looks removed to git."""

    def names(store: Store) -> set[str]:
        hidden = Visibility(store, view.settings.agents_hide).hidden_ids()
        return _facets(store, hidden, "id", "name", "title")

    return backend_of(view).read(names) if view.agent else set()
