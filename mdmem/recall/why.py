"""Why code is as it is: the notes behind a file, some lines or a symbol."""

from collections.abc import Sequence

from mdmem.access.combined_view import with_sources
from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.anchors.commits import CommitIndex
from mdmem.errors import MdmemError, require_positive
from mdmem.projects.focus import Focus, as_focus, focus_on
from mdmem.recall.by_code import CodeNotes, Reason, oldest_tie
from mdmem.recall.gists import gist
from mdmem.results.why import CodeNote

GIST_BYTES = 300


def commit_index(view: VaultView, seconds: float | None) -> CommitIndex | None:
    """Return the checkout's commits, once the new ones are read or `seconds` have passed."""
    repository = view.scope.workspace.repository
    since = view.read(oldest_tie) if repository else None
    if not repository or not since:
        return None
    commits = CommitIndex(view.location.state, repository)
    commits.catch_up(since, seconds)
    return commits


def reasons_for(
    notes: Snapshot, commits: CommitIndex | None, foci: Sequence[Focus]
) -> dict[int, Reason]:
    """Return the current notes behind any of these places, each with its best reason."""
    found: dict[int, Reason] = {}
    for focus in foci:
        for key, reason in CodeNotes(notes, commits, focus).reasons().items():
            if len(foci) > 1:
                reason = reason._replace(text=f"{reason.text} ({focus.file})")
            found[key] = max(reason, found.get(key, reason))
    if not found:
        return found
    left_out = notes.lifecycle.left_out()
    handoffs = notes.of_type("handoff")
    return {k: reason for k, reason in found.items() if k not in left_out and k not in handoffs}


def why(view: VaultView, place: str, limit: int) -> list[CodeNote]:
    require_positive("limit", limit)
    view = with_sources(view)
    workspace = view.scope.workspace
    if not workspace.place:
        raise MdmemError("no_repository", "code is looked up in its repository", "run this in one")
    focus = as_focus(focus_on(workspace, place))
    commits = commit_index(view, None)

    def listed(notes: Snapshot) -> list[CodeNote]:
        reasons = reasons_for(notes, commits, [focus])
        entries = notes.entries_of(reasons)
        newest_first = sorted(entries, key=lambda key: entries[key].updated, reverse=True)
        found = []
        for key in sorted(newest_first, key=lambda key: -reasons[key].score)[:limit]:
            entry = entries[key]
            if note := view.load_if_there(entry.path):
                stale = notes.stale(key)
                found.append(
                    CodeNote(
                        **vars(entry),
                        reason=reasons[key].text,
                        gist=gist(note, GIST_BYTES),
                        stale=tuple(map(str, stale)),
                    )
                )
        return found

    found = view.read(listed)
    if not found and not focus.exists:
        raise MdmemError("not_found", f"there is no file {focus.file}", "check its name")
    return found
