"""What an agent may do to a note. The rules look at the result, however it was made."""

import posixpath

from mdmem.access.change import Change
from mdmem.access.visibility import Visibility
from mdmem.config.settings import Settings
from mdmem.config.sources import split_source
from mdmem.errors import MdmemError, forbidden
from mdmem.index.store import Store
from mdmem.notes.copies import covering, original_of
from mdmem.notes.document import Document, encoded, parse_note
from mdmem.notes.metadata import NO_METADATA, Metadata, metadata_of
from mdmem.notes.splice import same, set_key
from mdmem.projects.projects import PROJECT_NOTE, names_repos
from mdmem.projects.scope import Scope
from mdmem.search.graph import Graph


def is_directive(note: Document) -> bool:
    return note.has_type("directive")


def is_protected(note: Document) -> bool:
    """Say whether a note holds words that the user has put before every agent."""
    return is_directive(note) or metadata_of(note).pinned_by_user


def with_key(note: Document, key: str, value: object) -> Document:
    return parse_note(note.path, encoded(set_key(note, key, value)))


def review_agent_change(
    change: Change, settings: Settings, scope: Scope, store: Store, hidden: frozenset[int]
) -> Change:
    """Return the change as it may be made: as it is, marked, or deferred. Else raise."""
    before, after = change.before, change.after
    trusted = settings.agents_trust_directives
    if change.links_only:
        _check_link_repair(change)
        return change
    if after is None:
        assert before
        _check_removal(before, trusted=trusted)
        return change
    if before and before.raw == after.raw and not change.is_move:
        return change
    if before and change.is_move:
        _check_stays_local(before.path, after.path, settings)
    if not before and _is_own_project_note(after, scope):
        return change

    old = metadata_of(before) if before else NO_METADATA
    new = metadata_of(after)
    _check_keys(change, after, old, new)
    _check_superseded(change, after, set(new.supersedes) - set(old.supersedes), store, hidden)

    in_force = bool(before and is_directive(before) and not old.proposed and not trusted)
    if in_force or old.pinned_by_user:
        what = "the user's directive" if in_force else "a note that the user pinned"
        if change.is_move:
            raise forbidden(f"move {what}")
        if new.forget_after != old.forget_after:
            raise forbidden(f"change when {what} expires")
        return change._replace(deferred=True)

    pinner = (old.pinned_by or scope.caller.agent) if new.pinned else None
    if new.pinned_by != pinner:
        after = with_key(after, "pinned_by", pinner)
    if is_directive(after) and not trusted:
        after = with_key(after, "proposed", True)
    return change._replace(after=after)


def check_dependants(
    change: Change, visibility: Visibility, store: Store, hidden: frozenset[int]
) -> None:
    """A change to one note must not uncover another, or hide one that the user relies on."""

    def dependants(note: Document | None, *, numbered: bool = False) -> set[int]:
        return visibility.dependants(note, numbered=numbered) if note else set()

    before, after = dependants(change.before), dependants(change.after)
    if (after - before) & hidden:
        raise forbidden(f"write to {change.path}", "choose another path")
    hides = before - after
    if change.after and change.after.private:
        hides |= dependants(change.after, numbered=True)
    for key in sorted(hides - hidden):
        if store.metadata_of(key).pinned_by_user or key in store.catalog.having(
            "type", "directive"
        ):
            raise forbidden(f"hide {store.paths()[key]}, as this change would", "ask the user")


def _check_stays_local(old: str, new: str, settings: Settings) -> None:
    is_local = covering(settings.sync_local)
    if is_local(old) and not is_local(new):
        raise forbidden("move a note out of sync.local", "ask the user to move it")


def _is_own_project_note(note: Document, scope: Scope) -> bool:
    """Say whether it starts the project of the agent's repository, in the usual folder."""
    folder = scope.new_project_folder_of(note.path)
    metadata = metadata_of(note)
    repos = metadata.repos or ()
    return (
        note.path == f"{folder}{PROJECT_NOTE}"
        and note.types == ("project",)
        and metadata._replace(repos=None, agent=None, session=None) == NO_METADATA
        and len(repos) == 1
        and scope.workspace.is_one_of(repos)
    )


def _check_keys(change: Change, after: Document, old: Metadata, new: Metadata) -> None:
    before = change.before
    if not same(before and before.get("repos"), after.get("repos")) or old.repos != new.repos:
        raise forbidden("change repos")
    looks_damaged = after.problem or (new.repos is None and names_repos(after.text))
    if posixpath.basename(after.path) == PROJECT_NOTE and looks_damaged:
        raise forbidden(f"write a {PROJECT_NOTE} that would hide its folder", "choose another name")
    if after.private and original_of(after.path) != after.path:
        raise forbidden("hide a note through a conflict copy of it")
    if set(new.superseded_by) - set(old.superseded_by):
        raise forbidden("set superseded_by", "save the newer note with supersedes")
    if before is None:
        return
    if old.repos is not None and (change.is_move or before.title != after.title):
        raise forbidden("move or rename a project's note")
    if old.agent != new.agent:
        raise forbidden("change who wrote a note")
    if old.pinned_by_user and not new.pinned_by_user:
        raise forbidden("unpin what the user pinned")
    still_stands = is_directive(after) and set(old.supersedes) <= set(new.supersedes)
    if is_directive(before) and not old.agent and not still_stands:
        raise forbidden("change what the user's directive is or replaces")
    if old.proposed and not new.proposed:
        raise forbidden("clear proposed", "ask the user to approve it")


def _check_superseded(
    change: Change, after: Document, refs: set[str], store: Store, hidden: frozenset[int]
) -> None:
    """What an agent cannot see, it cannot put out of date."""
    graph = Graph(store, hidden)
    for ref in sorted(refs):
        older = graph.resolve(after.path, ref, None, False)
        # In another source, a directive or a pin gives way by the rules of `Lifecycle`.
        if ref in change.arrives_with or (older is None and split_source(ref)[0]):
            continue
        if older is None:
            raise MdmemError("not_found", f"no note is named {ref!r}", "search for it")
        # Once its present target is moved or removed, a link leads to a namesake.
        targets = {older.note, *graph.candidates(ref)} - hidden
        if any(store.metadata_of(key).pinned_by_user for key in targets) and not is_directive(
            after
        ):
            hint = "ask the user; if you mean another note of that name, give its whole path"
            raise forbidden("supersede a note that the user pinned", hint)


def _check_removal(note: Document, *, trusted: bool) -> None:
    metadata = metadata_of(note)
    is_own_proposal = metadata.proposed and metadata.agent
    if metadata.pinned:
        reason = "is pinned"
    elif metadata.repos is not None:
        reason = "makes its folder a project"
    elif is_directive(note) and not is_own_proposal and not trusted:
        reason = "is the user's instruction"
    else:
        return
    raise MdmemError("forbidden", f"{note.path} {reason}", "ask the user to remove it")


def _check_link_repair(change: Change) -> None:
    before, after = change.before, change.after
    if not before or not after or change.is_move or is_protected(before):
        raise forbidden("repair the links of that note")
    if _between_links(before) != _between_links(after):
        raise forbidden("give a note that name", "a link could not hold it; choose another")


def _between_links(note: Document) -> list[str]:
    """Return the pieces of a note's text that are no link's target."""
    targets = sorted(
        (each.start, each.end) for link in note.links for each in (link, link.after_bar) if each
    )
    pieces, done = [], 0
    for start, end in targets:
        if start >= done:
            pieces.append(note.text[done:start])
        done = max(done, end)
    return [*pieces, note.text[done:]]
