"""`Vault`, on which every operation is declared. It delegates, and holds no logic.

`@operation` gives each method a `VaultView` in place of `self`. A method imports its code only
when it runs, so a front end whose calls go to the daemon loads none of it.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self, Unpack

from mdmem.api.operation import Runner, operation
from mdmem.config.location import find_location
from mdmem.errors import storage_errors
from mdmem.projects.caller import Caller

if TYPE_CHECKING:
    from mdmem.access.view import VaultView
    from mdmem.projects.focus import Focus
    from mdmem.results.briefing import Briefing, ClosedFolder, Handoff, Section
    from mdmem.results.changes import ChangeResult, FilesMoved, MoveResult, SaveResult, Sweep
    from mdmem.results.history import Conflict, ConflictSides, Revision, TrashEntry, UndoResult
    from mdmem.results.index import IndexReport, Progress
    from mdmem.results.links import LinkEnd, LooseEnds, NoteLinks, WrittenLink
    from mdmem.results.listing import Entry, Folder, Problem, TagCount, Task, TimelineEntry
    from mdmem.results.note import NoteText, ReadResult
    from mdmem.results.projects import ProjectInfo, StaleNote
    from mdmem.results.proposals import ApproveResult, Proposal
    from mdmem.results.review import Review
    from mdmem.results.search import Hits
    from mdmem.results.sessions import CaptureResult, Injected, OpenSession
    from mdmem.results.settings import Setting, SettingChange
    from mdmem.results.stats import Stats
    from mdmem.results.sync import (
        HoldList,
        InitReport,
        Pulse,
        PurgeResult,
        SecretLocation,
        Status,
        SyncReport,
        TeamStatus,
    )
    from mdmem.results.teams import Membership, ShareResult
    from mdmem.results.transfer import Backup, ExportResult, Transfer
    from mdmem.results.why import CodeNote
    from mdmem.search.filters import Filters

FilePath = str | os.PathLike[str]


def _as_list(value: str | Sequence[str]) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


def open_vault(
    path: FilePath | None = None,
    *,
    cwd: FilePath | None = None,
    agent: str | None = None,
    session: str | None = None,
) -> Vault:
    """Open the folder at `path`, or the vault that the command line would choose in `cwd`.

    It sees every project, unless `cwd` is in a repository. With `agent`, hidden notes are out
    of reach and writes are recorded under that name.
    """
    from mdmem.api.local import LocalRunner

    with storage_errors():
        folder = None if cwd is None else str(Path(cwd).expanduser().resolve())
        return Vault(LocalRunner(find_location(path, cwd)), Caller(agent, folder, session))


class Vault:
    """A folder of notes; `open_vault` makes one. It is safe across threads."""

    def __init__(self, runner: Runner, caller: Caller | None = None) -> None:
        self.runner = runner
        self.caller = caller or Caller()

    def within(self, project: str) -> Vault:
        """Return this vault as seen from a project: its name, a folder of it, or `*` for all."""
        return Vault(self.runner, self.caller._replace(project=project))

    def of_team(self, name: str) -> Vault:
        """Return a team's vault, for what takes no ref: `undo`, `trash`, `holds` and the like."""
        return Vault(self.runner, self.caller._replace(team=name))

    def file_of(self, path: str) -> Path:
        """Return the file behind a path of the user's own vault, or of a team's."""
        from mdmem.config.sources import source_of
        from mdmem.config.teams import joined_teams

        roots = {team.source.name: team.root for team in joined_teams(self.runner.location)}
        name, rest = source_of(path, roots, self.root)
        return roots[name] / rest if name else self.root / path

    @property
    def root(self) -> Path:
        return self.runner.location.root

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.runner.close()

    # Notes

    @operation(writes=True, creates_vault=True)
    def add(
        view: VaultView,
        title: str,
        text: str = "",
        *,
        type: str = "note",
        tags: str | Sequence[str] = (),
        path: str | None = None,
        scope: str | None = None,
        files: str | Sequence[str] = (),
        supersedes: str | Sequence[str] = (),
        ttl: str | None = None,
    ) -> SaveResult:
        """Write a new note. Nothing is overwritten, and the same title and text are saved once."""
        from mdmem.ops.add import Draft, add
        from mdmem.ops.relations import Relations
        from mdmem.search.filters import split_commas

        relations = Relations(_as_list(files), _as_list(supersedes), ttl)
        draft = Draft(title, text, type, split_commas(tags), path, scope, relations)
        if scope == "team":
            from mdmem.ops.share import add_for_team

            return add_for_team(view, draft)
        return add(view, draft)

    @operation()
    def read(
        view: VaultView,
        ref: str,
        *,
        section: str | None = None,
        lines: str | None = None,
        at: str | None = None,
        counted: bool = True,
        most_shown: int | None = None,
    ) -> ReadResult:
        """Return a note, a section of it, or `lines` such as `10:20`. `at` is a commit or date.

        A caller that passes on only the first characters gives their number as `most_shown`.
        """
        from mdmem.ops.history import show_version
        from mdmem.ops.read import read_note

        if at is not None:
            return show_version(view, ref, at, section, lines)
        return read_note(view, ref, section, lines, counted=counted, most_shown=most_shown)

    @operation(writes=True, in_team="named")
    def edit(
        view: VaultView,
        ref: str,
        *,
        append: str | None = None,
        replace: tuple[str, str] | None = None,
        body: str | None = None,
        set: Mapping[str, Any] | None = None,
        tags: str | Sequence[str] = (),
        files: str | Sequence[str] = (),
        supersedes: str | Sequence[str] = (),
        ttl: str | None = None,
        confirm: bool = False,
        if_hash: str | None = None,
    ) -> SaveResult:
        """Change only what is named. In `set`, None removes a key; `tags` are added.

        `confirm` says that the note holds for its files as they are now.
        """
        from mdmem.ops.edit import Edit, edit_note
        from mdmem.ops.relations import Relations
        from mdmem.search.filters import split_commas

        relations = Relations(_as_list(files), _as_list(supersedes), ttl, confirm)
        change = Edit(body, replace, append, set, split_commas(tags), relations)
        return edit_note(view, ref, change, if_hash)

    @operation()
    def text(view: VaultView, ref: str, *, at: str | None = None) -> NoteText:
        """Return a note's whole text, with its frontmatter."""
        from mdmem.ops.rewrite import text_of

        return text_of(view, ref, at)

    @operation(writes=True, owner_only=True, in_team="named")
    def rewrite(view: VaultView, ref: str, text: str, *, base: str | None) -> SaveResult:
        """Save a whole text that was edited from `base`. Changes made since then are merged in.

        With no base it is saved as a new note, at that path or beside what is there.
        """
        from mdmem.ops.rewrite import rewrite

        return rewrite(view, ref, text, base)

    @operation(writes=True, in_team="named")
    def move(view: VaultView, ref: str, path: str) -> MoveResult:
        """Rename a note or move it into a folder, and repair the links to it and from it."""
        from mdmem.ops.move import move

        return move(view, ref, path)

    @operation(writes=True, owner_only=True, in_team="named")
    def move_files(view: VaultView, ref: str, path: str) -> FilesMoved:
        """Move an attachment or a folder, by its path, and repair the links to and from it."""
        from mdmem.ops.move_files import move_files

        return move_files(view, ref, path)

    @operation(writes=True, in_team="named")
    def remove(view: VaultView, refs: str | Sequence[str]) -> ChangeResult:
        """Remove notes, with what mdmem derived from them: all, or none if one is not found."""
        from mdmem.ops.remove import remove

        return remove(view, _as_list(refs))

    # Finding

    @operation()
    def notes(
        view: VaultView,
        *,
        order: str = "path",
        limit: int | None = None,
        **filters: Unpack[Filters],
    ) -> list[Entry]:
        """List the notes that match, by `path`, or newest first by `created` or `updated`."""
        from mdmem.ops.read import list_notes

        return list_notes(view, filters, order, limit)

    @operation()
    def tasks(view: VaultView, **filters: Unpack[Filters]) -> list[Task]:
        """List the open checkboxes of the notes that match."""
        from mdmem.ops.tasks import open_tasks

        return open_tasks(view, filters)

    @operation()
    def tags(view: VaultView, **filters: Unpack[Filters]) -> list[TagCount]:
        """Count the tags of the notes that match."""
        from mdmem.ops.read import count_tags

        return count_tags(view, filters)

    @operation(needs_whole_index=False)
    def search(
        view: VaultView,
        query: str,
        *,
        mode: str | None = None,
        limit: int | None = None,
        rerank: bool | None = None,
        explain: bool = False,
        expand: str | None = None,
        **filters: Unpack[Filters],
    ) -> Hits:
        """Return one hit for each note, best first. `mode` is hybrid, keyword or semantic.

        `expand` gives each hit the `text` of its passage, block or section.
        """
        from mdmem.ops.read import search_notes
        from mdmem.search.search import Request

        request = Request(query, mode, limit, rerank, explain, is_typed=True)
        return search_notes(view, request, filters, expand)

    @operation()
    def links(view: VaultView, ref: str, *, depth: int = 1, related: bool = True) -> NoteLinks:
        """Return a note's links, backlinks, neighbours to a `depth`, and related notes."""
        from mdmem.ops.links import note_links

        return note_links(view, ref, depth, related=related)

    @operation(owner_only=True)
    def follow_links(view: VaultView, path: str, links: Sequence[WrittenLink]) -> list[LinkEnd]:
        """Return where each of these links leads from a note at `path`."""
        from mdmem.ops.links import follow_links

        return follow_links(view, path, links)

    @operation(owner_only=True)
    def link_names(view: VaultView, typed: str) -> list[str]:
        """Complete the start of a `[[link]]`."""
        from mdmem.ops.browsing import link_names

        return link_names(view, typed)

    @operation(owner_only=True)
    def folder(view: VaultView, path: str = "", *, limit: int = 200) -> Folder:
        """List a folder's subfolders, and its first notes by name."""
        from mdmem.ops.browsing import folder

        return folder(view, path, limit)

    @operation(in_team="named")
    def loose_ends(view: VaultView) -> LooseEnds:
        """Return the vault's broken links, and its notes with no link in or out."""
        from mdmem.ops.links import loose_ends

        return loose_ends(view)

    @operation()
    def timeline(
        view: VaultView,
        ref: str | None = None,
        *,
        session: str | None = None,
        limit: int = 20,
        **filters: Unpack[Filters],
    ) -> list[TimelineEntry]:
        """List recent work, one session's, or what was written around a note, newest first."""
        from mdmem.ops.timeline import timeline

        return timeline(view, ref, session, limit, filters)

    @operation(in_team="named")
    def stats(view: VaultView) -> Stats:
        """Count the notes, and how often they are read."""
        from mdmem.ops.stats import stats

        return stats(view)

    # What agents are told

    @operation()
    def context(
        view: VaultView, *, budget: int | None = None, query: str | None = None
    ) -> Briefing:
        """Return what an agent should know as it starts work here, within `budget` tokens."""
        from mdmem.recall.briefing import briefing

        return briefing(view, budget, query)

    @operation(owner_only=True)
    def write_context(
        view: VaultView,
        file: str | None = None,
        *,
        budget: int | None = None,
        query: str | None = None,
        directives: bool = False,
    ) -> Section:
        """Keep the project's briefing, or only the `directives`, in a section of `AGENTS.md`."""
        from mdmem.recall.instruction_files import BRIEFING, DIRECTIVES, write_section

        return write_section(view, file, DIRECTIVES if directives else BRIEFING, budget, query)

    @operation()
    def start_session(view: VaultView, *, fresh: bool = True, by: float | None = None) -> Injected:
        """Return what to tell the caller's session as it starts, after a quick sync.

        An answer that is ready only after the time `by` does not count as seen.
        """
        from mdmem.capture.injection import start_session

        return start_session(view, fresh=fresh, by=by)

    @operation()
    def recall(view: VaultView, prompt: str, *, by: float | None = None) -> Injected:
        """Return the few notes that bear strongly on a prompt, and are new to this session."""
        from mdmem.capture.injection import recall

        return recall(view, prompt, by)

    @operation()
    def recall_for_tool(
        view: VaultView,
        foci: Sequence[Focus],
        *,
        errors: str | Sequence[str] = (),
        subagent: str = "",
        by: float | None = None,
    ) -> Injected:
        """Return the notes on what a tool has read or changed, or on the `errors` that it met."""
        from mdmem.capture.tool_recall import recall_for_tool
        from mdmem.projects.focus import as_focus

        return recall_for_tool(view, list(map(as_focus, foci)), _as_list(errors), subagent, by)

    @operation()
    def why(view: VaultView, place: str, *, limit: int = 10) -> list[CodeNote]:
        """List the notes behind `FILE`, `FILE:LINE`, `FILE:10-20` or `FILE#name`, best first."""
        from mdmem.recall.why import why

        return why(view, place, limit)

    @operation(owner_only=True, starts_daemon=False)
    def closed_folders(view: VaultView) -> list[ClosedFolder]:
        """List the folders that briefings and recall do not draw on, with their sizes."""
        from mdmem.recall.closed_folders import closed_folders

        return closed_folders(view)

    @operation(owner_only=True)
    def last_injected(view: VaultView) -> Injected:
        """Return what the latest session was told."""
        from mdmem.capture.injected import last_injected

        return last_injected(view)

    @operation(writes=True, creates_vault=True)
    def begin_handoff(
        view: VaultView,
        summary: str,
        *,
        next_steps: str | Sequence[str] = (),
        questions: str | Sequence[str] = (),
    ) -> SaveResult:
        """Leave word of where work on this branch stopped, and push it."""
        from mdmem.recall.handoffs import begin

        return begin(view, summary, _as_list(next_steps), _as_list(questions))

    @operation()
    def handoffs(view: VaultView) -> list[Handoff]:
        """List the open handoffs, newest first."""
        from mdmem.recall.handoffs import list_handoffs

        return list_handoffs(view)

    @operation(writes=True, in_team="found")
    def accept_handoff(view: VaultView, ref: str | None = None) -> SaveResult:
        """Close a handoff on every machine; by default, this branch's newest."""
        from mdmem.recall.handoffs import accept

        return accept(view, ref)

    # Sessions

    @operation(writes=True, owner_only=True, creates_vault=True)
    def today(view: VaultView) -> SaveResult:
        """Return today's daily note, which is made from its template if it is not there."""
        from mdmem.ops.daily import today

        return today(view)

    @operation(writes=True, creates_vault=True)
    def log(view: VaultView, text: str) -> SaveResult:
        """Add a line to today's daily note, or for an agent to its own work log."""
        from mdmem.ops.log import log

        return log(view, text)

    @operation(writes=True, owner_only=True)
    def capture(view: VaultView, *, end: bool = False, summarise: bool = True) -> CaptureResult:
        """Write the turns that hooks have recorded into their notes. `end` closes every session."""
        from mdmem.capture.summariser import capture

        return capture(view, end=end, summarise=summarise)

    @operation(owner_only=True, needs_vault=False)
    def open_sessions(view: VaultView) -> list[OpenSession]:
        """List the sessions that are being captured."""
        from mdmem.capture.sessions import open_sessions

        return open_sessions(view.location)

    @operation(writes=True, owner_only=True)
    def summarise(view: VaultView, ref: str) -> CaptureResult:
        """Have the models of `llm.models` distil a session's note into typed notes."""
        from mdmem.capture.summariser import summarise

        return summarise(view, ref)

    # What stays, and what is followed

    @operation(writes=True, in_team="named")
    def pin(view: VaultView, ref: str, *, pinned: bool = True) -> SaveResult:
        """Keep a note in every briefing, or stop doing so."""
        from mdmem.ops.pinning import pin

        return pin(view, ref, pinned=pinned)

    @operation(owner_only=True)
    def proposals(view: VaultView) -> list[Proposal]:
        """List the new directives and the changes that wait for approval, in every project."""
        from mdmem.ops.proposals import proposals

        return proposals(view)

    @operation(writes=True, owner_only=True, in_team="found")
    def approve(view: VaultView, ref: str, *, if_hash: str | None = None) -> ApproveResult:
        """Put a proposal in force. `if_hash` is the hash that `proposals` gave it."""
        from mdmem.ops.approval import approve

        return approve(view, ref, if_hash)

    @operation(writes=True, owner_only=True, in_team="found")
    def reject(view: VaultView, ref: str, *, if_hash: str | None = None) -> ChangeResult:
        """Discard a proposal. What was in force before it stays so."""
        from mdmem.ops.approval import reject

        return reject(view, ref, if_hash)

    @operation()
    def stale(view: VaultView) -> list[StaleNote]:
        """List the notes whose code in this repository has been rewritten, or is gone."""
        from mdmem.ops.review import stale_notes

        return stale_notes(view)

    @operation(owner_only=True)
    def review(view: VaultView) -> Review:
        """List the likely contradictions, the stale notes and the waiting proposals."""
        from mdmem.ops.review import review

        return review(view)

    @operation(writes=True, owner_only=True, in_team="named")
    def confirm(view: VaultView, refs: str | Sequence[str] = ()) -> ChangeResult:
        """Mark notes as still true. With no refs, all that are stale or may be contradicted."""
        from mdmem.ops.review import confirm

        return confirm(view, _as_list(refs))

    @operation(writes=True)
    def sweep(view: VaultView, *, apply: bool = False, only: Sequence[str] | None = None) -> Sweep:
        """List the expired and decayed notes, or with `apply` remove them in one commit.

        `only` limits it to these paths, such as those of a list that was shown.
        """
        from mdmem.ops.retention import sweep

        return sweep(view, None if only is None else set(only), apply=apply)

    # Projects

    @operation(in_team="named")
    def projects(view: VaultView) -> list[ProjectInfo]:
        """List the projects."""
        from mdmem.ops.projects import list_projects

        return list_projects(view)

    @operation(writes=True, owner_only=True, creates_vault=True)
    def link_project(view: VaultView, name: str | None = None) -> ChangeResult:
        """Tie the working folder to a project, to a folder of the vault, or to a new project."""
        from mdmem.ops.projects import link

        return link(view, name)

    @operation(writes=True, owner_only=True)
    def unlink_project(view: VaultView, repo: str | None = None) -> ChangeResult:
        """Take the working folder, or `repo`, out of its project."""
        from mdmem.ops.projects import unlink

        return unlink(view, repo)

    @operation(writes=True, owner_only=True)
    def rename_project(view: VaultView, name: str, new_name: str) -> ChangeResult:
        """Give a project another name. Its folder stays."""
        from mdmem.ops.projects import rename

        return rename(view, name, new_name)

    @operation(writes=True, owner_only=True)
    def remove_project(view: VaultView, name: str) -> ChangeResult:
        """Remove a project with all its notes, in one commit."""
        from mdmem.ops.projects import remove

        return remove(view, name)

    # Teams

    @operation(writes=True, owner_only=True, creates_vault=True)
    def join_team(view: VaultView, remote: str, *, name: str | None = None) -> Membership:
        """Clone a team's vault, or start one on an empty remote."""
        from mdmem.access.teams import join

        return join(view, remote, name)

    @operation(writes=True, owner_only=True)
    def leave_team(view: VaultView, name: str) -> Membership:
        """Stop reading and syncing a team's vault here. Its folder stays if it has unsent work."""
        from mdmem.access.teams import leave

        return leave(view, name)

    @operation(starts_daemon=False)
    def teams(view: VaultView) -> list[TeamStatus]:
        """List the teams, each with the state of its sync."""
        from mdmem.access.teams import team_statuses

        return team_statuses(view)

    @operation(writes=True, owner_only=True)
    def share(
        view: VaultView,
        refs: str | Sequence[str],
        *,
        team: str | None = None,
        confirm: Callable[[ShareResult], bool] = lambda preview: True,
    ) -> ShareResult:
        """Move notes to a team, with their attachments, if `confirm` agrees to the preview."""
        from mdmem.ops.share import share

        return share(view, _as_list(refs), team, confirm)

    # In and out

    @operation(writes=True, creates_vault=True)
    def ingest(
        view: VaultView,
        sources: FilePath | bytes | Sequence[FilePath | bytes],
        *,
        title: str | None = None,
        tags: str | Sequence[str] = (),
        scope: str | None = None,
        name: str | None = None,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> Transfer:
        """Make a `source` note of each file, file in a folder, URL, or bytes with a file `name`."""
        from mdmem.search.filters import split_commas
        from mdmem.transfer.ingesting import Options, ingest

        given = [sources] if isinstance(sources, str | bytes | os.PathLike) else sources
        options = Options(title, split_commas(tags), scope, name, dry_run)
        return ingest(view, [os.fspath(each) for each in given], options, progress)

    @operation(writes=True, creates_vault=True)
    def import_from(
        view: VaultView,
        paths: FilePath | Sequence[FilePath],
        *,
        verbatim: bool = True,
        again: bool = False,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> Transfer:
        """Import chats, transcripts, another tool's memories or an export, in one commit.

        Unless `verbatim`, an export is redacted too, and its directives wait for approval.
        With `again`, the notes that were removed after an earlier import come back.
        """
        from mdmem.transfer.importing import import_from

        given = [paths] if isinstance(paths, str | os.PathLike) else paths
        names = [os.fspath(each) for each in given]
        return import_from(
            view, names, verbatim=verbatim, again=again, dry_run=dry_run, progress=progress
        )

    @operation(in_team="named")
    def export(
        view: VaultView, file: FilePath | IO[bytes] | None = None, **filters: Unpack[Filters]
    ) -> ExportResult:
        """Write the notes that match as JSON, to a file or the result's `text`."""
        from mdmem.transfer.exporting import export

        return export(view, file, filters)

    @operation(owner_only=True)
    def backup(view: VaultView, file: FilePath | None = None) -> Backup:
        """Write one file with all notes, attachments and history, for `init(backup=...)`."""
        from mdmem.transfer.backup import backup

        return backup(view, os.fspath(file or ""))

    # History

    @operation(in_team="found")
    def history(
        view: VaultView, ref: str | None = None, *, limit: int | None = None, brief: bool = False
    ) -> list[Revision]:
        """List the vault's commits, or one note's across its renames, newest first.

        If `brief`, a commit lists its first 20 changes, and `more` counts the rest.
        """
        from mdmem.access.history import revisions

        return revisions(view, ref, limit, brief=brief)

    @operation(in_team="named")
    def trash(view: VaultView) -> list[TrashEntry]:
        """List the notes that were removed."""
        from mdmem.access.history import trash

        return trash(view)

    @operation(writes=True, in_team="named")
    def restore(view: VaultView, ref: str | None = None, *, at: str | None = None) -> ChangeResult:
        """Bring back a removed note or a version; with no ref, a mass deletion that is held."""
        from mdmem.ops.history import restore

        return restore(view, ref, at)

    @operation(writes=True, owner_only=True, in_team="named")
    def undo(view: VaultView, rev: str | None = None) -> UndoResult:
        """Reverse a commit, by default this device's latest operation, with a new one."""
        from mdmem.ops.undo import undo

        return undo(view, rev)

    @operation()
    def conflicts(view: VaultView) -> list[Conflict]:
        """List what merges kept twice."""
        from mdmem.access.conflicts import all_conflicts

        return all_conflicts(view)

    @operation(owner_only=True, in_team="found")
    def conflict(view: VaultView, ref: str) -> ConflictSides:
        """Return both sides of a note's conflict."""
        from mdmem.access.conflicts import show_sides

        return show_sides(view, ref)

    @operation(owner_only=True, in_team="found")
    def conflict_file(view: VaultView, ref: str, side: int) -> bytes:
        """Return side 1 or 2 of a conflict as it was saved, as for an image."""
        from mdmem.access.conflicts import file_of_side

        return file_of_side(view, ref, side)

    @operation(writes=True, owner_only=True, in_team="named")
    def resolve(
        view: VaultView, ref: str | None, choice: str, *, if_rev: str | None = None
    ) -> ChangeResult:
        """Settle a note's conflict with `1`, `2`, `merge` or `dismiss`. No ref dismisses all.

        `if_rev` is the `rev` of the conflict that was shown.
        """
        from mdmem.access.conflicts import settle

        return settle(view, ref, str(choice), if_rev)

    # What sync holds back

    @operation(owner_only=True, in_team="named")
    def holds(view: VaultView) -> HoldList:
        """List what sync is holding back, and the mass changes that arrived from elsewhere."""
        from mdmem.access.holds import list_holds

        return list_holds(view)

    @operation(writes=True, owner_only=True, in_team="named")
    def allow(
        view: VaultView, refs: str | Sequence[str] = (), *, if_mark: str | None = None
    ) -> ChangeResult:
        """Commit held files or folders, by their paths; with none, a mass change.

        With `if_mark`, from `holds`, it refuses if what is held has changed since.
        """
        from mdmem.access.holds import allow

        return allow(view, _as_list(refs), if_mark)

    @operation(writes=True, owner_only=True, in_team="named")
    def revert(
        view: VaultView, refs: str | Sequence[str] = (), *, if_mark: str | None = None
    ) -> ChangeResult:
        """Take back the held changes to files or folders; with none, a mass change."""
        from mdmem.access.holds import revert

        return revert(view, _as_list(refs), if_mark)

    @operation(writes=True, owner_only=True, in_team="named")
    def dismiss(view: VaultView, *, if_mark: str | None = None) -> ChangeResult:
        """Accept what arrived from elsewhere, so that this machine stops mentioning it."""
        from mdmem.access.holds import dismiss

        return dismiss(view, if_mark)

    @operation(writes=True, owner_only=True, in_team="named")
    def purge(
        view: VaultView,
        ref: str | None = None,
        *,
        text: str | None = None,
        confirm: Callable[[PurgeResult], bool] = lambda preview: False,
    ) -> PurgeResult:
        """Remove a file or `text` from all history, on every machine, if `confirm` agrees."""
        from mdmem.ops.purge import purge

        return purge(view, ref, text, confirm)

    # The vault

    @operation(writes=True, owner_only=True, needs_vault=False, in_team="named")
    def init(
        view: VaultView,
        *,
        remote: str | None = None,
        sync: str | None = None,
        confirm: Callable[[str], bool] = lambda question: False,
        backup: FilePath | None = None,
    ) -> InitReport:
        """Create, adopt or join this vault, or restore it from a `backup`.

        `confirm` decides on a remote that is already there, or that is no vault.
        """
        from functools import partial

        from mdmem.sync.init import init_vault

        if view.source.is_team:
            from mdmem.access.teams import rejoin

            return rejoin(view, remote)
        init = partial(init_vault, view.location, remote=remote, sync=sync, confirm=confirm)
        if not backup:
            return init()
        from mdmem.transfer.backup import restore

        return restore(view.location, Path(backup).expanduser(), lambda file: init(bundle=file))

    @operation()
    def index(
        view: VaultView,
        *,
        vectors: bool = True,
        rebuild: bool = False,
        progress: Progress | None = None,
    ) -> IndexReport:
        """Catch up with the disk, fetch the model if it is missing, and embed what is new."""
        from mdmem.access.indexing import update_indexes

        return update_indexes(view, vectors=vectors, rebuild=rebuild, progress=progress)

    @operation(writes=True, in_team="named")
    def sync(view: VaultView, *, allow_deletes: bool = False) -> SyncReport:
        """Commit, pull and push, in the teams too. If your own remote fails, it then raises."""
        from mdmem.access.sync import sync_all

        return sync_all(view, allow_deletes=allow_deletes)

    @operation(starts_daemon=False, in_team="named")
    def status(view: VaultView) -> Status:
        """Say whether the notes are safe and indexed."""
        from mdmem.access.sync import status
        from mdmem.access.teams import team_statuses
        from mdmem.ops.review import notice_of

        return status(view, notice_of(view), team_statuses(view))

    @operation()
    def pulse(view: VaultView) -> Pulse:
        """Return a mark that changes when the notes, their history or the settings do."""
        from mdmem.access.pulse import pulse_of

        return pulse_of(view)

    @operation(owner_only=True)
    def problems(view: VaultView) -> list[Problem]:
        """List the files that are not read whole, as `status` does."""
        from mdmem.access.indexing import index_report

        return index_report(view).problems

    @operation(owner_only=True, in_team="named")
    def secrets(view: VaultView) -> list[SecretLocation]:
        """List the lines of notes that seem to hold a secret."""
        from mdmem.ops.secrets import find_in_notes

        return find_in_notes(view)

    # Settings. They need no vault, so that a value that stops it from opening can be corrected.

    @operation(needs_vault=False, in_team="named")
    def settings(view: VaultView) -> list[Setting]:
        """List the settings, each with where its value comes from."""
        from mdmem.ops.settings import describe

        return describe(view)

    @operation(writes=True, owner_only=True, needs_vault=False, starts_daemon=False)
    def retune(
        view: VaultView, values: Mapping[str, object] | None, *, dry_run: bool = False
    ) -> list[SettingChange]:
        """Change several settings, or with None roll the last such change back."""
        from mdmem.ops.settings_batch import retune

        return retune(view, values, dry_run=dry_run)

    @operation(writes=True, owner_only=True, needs_vault=False, in_team="named")
    def configure(
        view: VaultView, key: str, value: object, *, shared: bool | None = None, add: bool = False
    ) -> list[str]:
        """Set a setting, or unset it with None, and return any warnings.

        `shared` chooses between the vault's file and this user's own. By default, only
        `agents.hide` and `sync.local` go to the vault's. With `add`, a list keeps its items.
        """
        from mdmem.ops.settings import configure

        return configure(view, key, value, shared=shared, add=add)

    @operation(writes=True, owner_only=True, needs_vault=False, in_team="named")
    def lift(view: VaultView, key: str | None = None) -> list[SettingChange]:
        """Stop keeping, on this machine, the protections that the vault's settings have dropped."""
        from mdmem.ops.settings import lift

        return lift(view, key)
