"""Why code is as it is: the notes behind a file, some lines or a symbol."""

from collections.abc import Sequence

from mdmem.access.combined_view import with_sources
from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.anchors.checkout import inside, lines_of
from mdmem.anchors.commits import CommitIndex
from mdmem.anchors.fingerprints import DISTINCT_CHARACTERS, fingerprint
from mdmem.anchors.symbols import Span
from mdmem.errors import MdmemError, require_positive
from mdmem.projects.tying import anchor_in
from mdmem.recall.by_code import CodeNotes, Focus, Reason, oldest_tie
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
    if not workspace.root or not workspace.folder:
        raise MdmemError("no_repository", "code is looked up in its repository", "run this in one")
    anchor = anchor_in(workspace.root, workspace.folder, place)
    file = inside(workspace.root, anchor.file)
    if file and file.is_dir():
        anchor = anchor._replace(file=f"{anchor.file}/")
    lines = lines_of(file)
    span = anchor.span_in(lines) if anchor.is_part else None
    if anchor.is_part and not span:
        raise MdmemError(
            "not_found", f"there is no {anchor}", "check the file's name and its lines"
        )
    # A single line is often a bare bracket, or the twin of another.
    if (
        span
        and span.first == span.last
        and not fingerprint(lines[span.first - 1], DISTINCT_CHARACTERS)
    ):
        span = Span(max(span.first - 2, 1), span.last + 2)
    focus = Focus(anchor.file, lines, [span] if span else ())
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
    if not found and not (file and file.exists()):
        raise MdmemError("not_found", f"there is no file {anchor.file}", "check its name")
    return found
