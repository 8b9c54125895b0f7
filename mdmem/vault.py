"""The one facade that every front end calls. It delegates, and holds no logic."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Self, Unpack

from mdmem.base.caller import Caller
from mdmem.base.errors import MdmemError, storage_errors
from mdmem.base.late import LateModule
from mdmem.base.place import Place, find_place
from mdmem.base.settings import Settings, load_settings, save_user_setting
from mdmem.index.index import Index
from mdmem.memory.context import Context, Hurry

if TYPE_CHECKING:
    from mdmem.capture import injection, sessions, summariser
    from mdmem.index.catalog import Entry
    from mdmem.memory import (
        adding,
        briefing,
        configuring,
        editing,
        handoffs,
        indexing,
        instruction_files,
        journal,
        leaks,
        linking,
        marking,
        moving,
        overview,
        project_admin,
        reading,
        resolving,
        retention,
        retuning,
        rewriting,
        statistics,
        upkeep,
        versions,
    )
    from mdmem.memory import pulse as pulses
    from mdmem.memory import ties as tying
    from mdmem.memory.handoffs import Handoff
    from mdmem.memory.pulse import Pulse
    from mdmem.notes.note import Note
    from mdmem.search import filters as filtering
    from mdmem.search import search as searching
    from mdmem.search.filters import Filters
    from mdmem.search.hits import Hits
    from mdmem.sync import enrol
    from mdmem.sync.conflicts import Conflict
    from mdmem.sync.cycle import SyncReport
    from mdmem.sync.enrol import InitReport
    from mdmem.transfer import backup as backing_up
    from mdmem.transfer import exporting, importing, ingesting
    from mdmem.transfer.plan import Transfer
else:
    injection = LateModule("mdmem.capture.injection")
    sessions = LateModule("mdmem.capture.sessions")
    summariser = LateModule("mdmem.capture.summariser")
    adding = LateModule("mdmem.memory.adding")
    briefing = LateModule("mdmem.memory.briefing")
    configuring = LateModule("mdmem.memory.configuring")
    editing = LateModule("mdmem.memory.editing")
    handoffs = LateModule("mdmem.memory.handoffs")
    indexing = LateModule("mdmem.memory.indexing")
    instruction_files = LateModule("mdmem.memory.instruction_files")
    journal = LateModule("mdmem.memory.journal")
    leaks = LateModule("mdmem.memory.leaks")
    linking = LateModule("mdmem.memory.linking")
    marking = LateModule("mdmem.memory.marking")
    moving = LateModule("mdmem.memory.moving")
    overview = LateModule("mdmem.memory.overview")
    project_admin = LateModule("mdmem.memory.project_admin")
    reading = LateModule("mdmem.memory.reading")
    resolving = LateModule("mdmem.memory.resolving")
    retention = LateModule("mdmem.memory.retention")
    retuning = LateModule("mdmem.memory.retuning")
    rewriting = LateModule("mdmem.memory.rewriting")
    statistics = LateModule("mdmem.memory.statistics")
    upkeep = LateModule("mdmem.memory.upkeep")
    versions = LateModule("mdmem.memory.versions")
    enrol = LateModule("mdmem.sync.enrol")
    exporting = LateModule("mdmem.transfer.exporting")
    importing = LateModule("mdmem.transfer.importing")
    ingesting = LateModule("mdmem.transfer.ingesting")
    pulses = LateModule("mdmem.memory.pulse")
    tying = LateModule("mdmem.memory.ties")
    searching = LateModule("mdmem.search.search")
    filtering = LateModule("mdmem.search.filters")
    backing_up = LateModule("mdmem.transfer.backup")

Source = str | bytes | os.PathLike[str]


def _several(value: str | Sequence[str]) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


def open_vault(
    path: str | os.PathLike[str] | None = None,
    *,
    cwd: str | os.PathLike[str] | None = None,
    agent: str | None = None,
    session: str | None = None,
) -> Vault:
    """Open the folder at `path`, or the vault that the command line would choose in `cwd`.

    It sees every project, unless `cwd` is in a repository. With `agent`, withheld notes are out
    of reach and writes are recorded under that name.
    """
    with storage_errors():
        folder = None if cwd is None else str(Path(cwd).expanduser().resolve())
        return Vault(find_place(path, cwd), caller=Caller(agent, folder, session))


class Vault:
    """A folder of notes; `open_vault` makes one. Safe across threads. Raises `MdmemError`."""

    def __init__(
        self,
        place: Place,
        *,
        caller: Caller | None = None,
        overrides: Mapping[str, str] | None = None,
        index: Index | None = None,
        hurry: Hurry | None = None,
        git_env: Mapping[str, str] | None = None,
    ) -> None:
        self._place, self._caller, self._overrides = place, caller or Caller(), overrides
        self._owns_index, self._hurry, self._git_env = index is None, hurry, git_env
        self._index = index or Index(place, Settings())

    def within(self, project: str) -> Vault:
        """This vault as seen from a project: its name, a folder of it, or `*` for every one."""
        view = copy(self)
        view._caller = self._caller._replace(project=project)
        return view

    @property
    def root(self) -> Path:
        return self._place.root

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._owns_index:
            self._index.close()

    @contextmanager
    def _call(self, *, creates: bool = False, project: str | None = None) -> Iterator[Context]:
        with storage_errors():
            place = self._place
            if creates and place.is_builtin_default and not place.enrolment:
                enrol.init_vault(place)
            place.require_folder()
            settings = load_settings(place.home, place.root, self._overrides)
            if self._owns_index:
                self._index.settings = settings
            caller = self._caller._replace(project=project or self._caller.project)
            yield (context := Context(place, settings, self._index, caller, self._hurry))
            if context.wrote:
                instruction_files.rewrite_sections(context, instruction_files.DIRECTIVES)

    def _for_people(self) -> None:
        if self._caller.agent:
            raise MdmemError("forbidden", "agents may not do that", "ask the user to")

    def init(
        self,
        *,
        remote: str | None = None,
        sync: str | None = None,
        confirm: Callable[[str], bool] = lambda question: False,
        backup: str | os.PathLike[str] | None = None,
    ) -> InitReport:
        """Create, adopt or join this vault, or restore it from a `backup`.

        `confirm` decides on a remote that is already there.
        """
        self._for_people()

        def init(bundle: Path | None) -> InitReport:
            return enrol.init_vault(
                self._place, remote=remote, sync=sync, confirm=confirm, bundle=bundle
            )

        with storage_errors():
            return (
                backing_up.restore(self._place, Path(backup).expanduser(), init)
                if backup
                else init(None)
            )

    def add(
        self,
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
    ) -> editing.Saved:
        """Write a new note. Nothing is overwritten, and the same title and text are saved once."""
        with self._call(creates=True) as context:
            ties = tying.Ties(_several(files), _several(supersedes), ttl)
            return adding.add(
                context, adding.Draft(title, text, type, filtering.as_list(tags), path, scope, ties)
            )

    def read(
        self,
        ref: str,
        *,
        section: str | None = None,
        lines: str | None = None,
        at: str | None = None,
        counted: bool = True,
    ) -> reading.Shown:
        """A note, one section of it, or `lines` such as `10:20`; `at` is a commit or a date."""
        with self._call() as context:
            if at is not None:
                return versions.show_version(context, ref, at, section, lines)
            return reading.read_note(context, ref, section, lines, counted=counted)

    def edit(
        self,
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
    ) -> editing.Saved:
        """Change only what is named. In `set`, None removes a key; `tags` are added.

        `confirm` says that the note holds for its files as they are now.
        """
        with self._call() as context:
            ties = tying.Ties(_several(files), _several(supersedes), ttl, confirm)
            change = editing.Edit(body, replace, append, set, filtering.as_list(tags), ties)
            return editing.edit(context, ref, change, if_hash)

    def text(self, ref: str, *, at: str | None = None) -> rewriting.Text:
        """A note's whole text, with its frontmatter."""
        with self._call() as context:
            return rewriting.text_of(context, ref, at)

    def rewrite(self, ref: str, text: str, *, base: str) -> editing.Saved:
        """Save a whole text that was edited from `base`. Changes made since then are merged in."""
        self._for_people()
        with self._call() as context:
            return rewriting.rewrite(context, ref, text, base)

    def move(self, ref: str, path: str) -> moving.Moved:
        """Rename a note or move it into a folder, and repair the links to it and from it."""
        with self._call() as context:
            return moving.move(context, ref, path)

    def remove(self, refs: str | Sequence[str]) -> editing.Changed:
        with self._call() as context:
            return editing.remove(context, _several(refs))

    def notes(
        self, *, order: str = "path", limit: int | None = None, **filters: Unpack[Filters]
    ) -> list[Entry]:
        """The notes that match, by `path`, or newest first by `created` or `updated`."""
        with self._call(project=filters.get("project")) as context:
            return reading.list_notes(context, filters, order, limit)

    def tags(self, **filters: Unpack[Filters]) -> list[reading.TagCount]:
        with self._call(project=filters.get("project")) as context:
            return reading.count_tags(context, filters)

    def search(
        self,
        query: str,
        *,
        mode: str | None = None,
        limit: int | None = None,
        rerank: bool | None = None,
        explain: bool = False,
        expand: str | None = None,
        **filters: Unpack[Filters],
    ) -> Hits:
        """One hit for each note, best first. `mode` is hybrid, keyword or semantic.

        `expand` gives each hit the `text` of its passage, block or section.
        """
        with self._call(project=filters.get("project")) as context:
            request = searching.Request(query, mode, limit, rerank, explain)
            return reading.search_notes(context, request, filters, expand)

    def links(self, ref: str, *, depth: int = 1, related: bool = True) -> linking.NoteLinks:
        """A note's links, backlinks, neighbours to a `depth`, and related notes."""
        with self._call() as context:
            return linking.note_links(context, ref, depth, related=related)

    def loose_ends(self) -> linking.LooseEnds:
        """The vault's broken links, and its notes with no link in or out."""
        with self._call() as context:
            return linking.loose_ends(context)

    def context(self, *, budget: int | None = None, query: str | None = None) -> briefing.Briefing:
        """What an agent should know as it starts work here, within `budget` tokens."""
        with self._call() as context:
            return briefing.briefing(context, budget, query)

    def write_context(
        self,
        file: str | None = None,
        *,
        budget: int | None = None,
        query: str | None = None,
        directives: bool = False,
    ) -> instruction_files.Section:
        """Keep the project's briefing, or only the `directives`, in a section of `AGENTS.md`."""
        self._for_people()
        kind = instruction_files.DIRECTIVES if directives else instruction_files.BRIEFING
        with self._call() as context:
            return instruction_files.write_section(context, file, kind, budget, query)

    def start_session(self, *, fresh: bool = True, by: float | None = None) -> injection.Injected:
        """What to tell the caller's session as it starts, after a quick sync.

        An answer that is ready only after the time `by` does not count as seen.
        """
        with self._call() as context:
            return injection.start_session(context, fresh=fresh, by=by)

    def recall(self, prompt: str, *, by: float | None = None) -> injection.Injected:
        """The few notes that bear strongly on a prompt, and that this session has not seen."""
        with self._call() as context:
            return injection.recall(context, prompt, by)

    def last_injected(self) -> injection.Injected:
        self._for_people()
        with self._call() as context:
            return injection.last_injected(context)

    def capture(self, *, end: bool = False, summarise: bool = True) -> sessions.Captured:
        """Write the turns that hooks have recorded into their notes. `end` closes every session."""
        self._for_people()
        with self._call() as context:
            done = sessions.write_sessions(context, end_all=end)
            more = summariser.summarise_waiting(context) if summarise else sessions.Captured()
            return sessions.Captured(
                done.paths + more.paths, sessions.queue(self._place), done.warnings + more.warnings
            )

    def open_sessions(self) -> list[sessions.Queued]:
        """Those that are being captured."""
        self._for_people()
        with storage_errors():
            return sessions.queue(self._place)

    def summarise(self, ref: str) -> sessions.Captured:
        """Have the models of `llm.models` distil a session's note into typed notes."""
        self._for_people()
        with self._call() as context:
            return summariser.summarise(context, ref)

    def secrets(self) -> list[leaks.Leak]:
        """Where notes seem to hold a secret."""
        self._for_people()
        with self._call() as context:
            return leaks.leaks(context)

    def begin_handoff(
        self,
        summary: str,
        *,
        next_steps: str | Sequence[str] = (),
        questions: str | Sequence[str] = (),
    ) -> editing.Saved:
        """Leave word of where work on this branch stopped, and push it."""
        with self._call(creates=True) as context:
            return handoffs.begin(context, summary, _several(next_steps), _several(questions))

    def handoffs(self) -> list[Handoff]:
        """The open ones, newest first."""
        with self._call() as context:
            return handoffs.list_handoffs(context)

    def accept_handoff(self, ref: str | None = None) -> editing.Saved:
        """Close a handoff on every machine; by default, this branch's newest."""
        with self._call() as context:
            return handoffs.accept(context, ref)

    def log(self, text: str) -> editing.Saved:
        """Add a line to today's work log."""
        with self._call(creates=True) as context:
            return journal.log(context, text)

    def pin(self, ref: str, *, pinned: bool = True) -> editing.Saved:
        with self._call() as context:
            return marking.pin(context, ref, pinned=pinned)

    def approve(self, ref: str, *, if_hash: str | None = None) -> editing.Saved:
        """Make a proposed directive an instruction."""
        self._for_people()
        with self._call() as context:
            return marking.approve(context, ref, if_hash)

    def proposals(self) -> list[Note]:
        self._for_people()
        with self._call() as context:
            return marking.proposals(context)

    def stale(self) -> list[overview.StaleNote]:
        """The notes whose files in this repository have changed, moved or gone."""
        with self._call() as context:
            return overview.stale_notes(context)

    def sweep(self, *, apply: bool = False) -> retention.Sweep:
        """List the expired and decayed notes, or with `apply` remove them in one commit."""
        with self._call() as context:
            return retention.sweep(context, apply=apply)

    def timeline(
        self,
        ref: str | None = None,
        *,
        session: str | None = None,
        limit: int = 20,
        **filters: Unpack[Filters],
    ) -> list[overview.Moment]:
        """Newest first: recent work, one session's, or what was written around a note."""
        with self._call(project=filters.get("project")) as context:
            return overview.timeline(context, ref, session, limit, filters)

    def stats(self) -> statistics.Stats:
        with self._call() as context:
            return statistics.stats(context)

    def projects(self) -> list[project_admin.ProjectInfo]:
        with self._call() as context:
            return project_admin.list_projects(context)

    def link_project(self, name: str | None = None) -> editing.Changed:
        """Tie the working folder to a project, to a folder of the vault, or to a new project."""
        self._for_people()
        with self._call(creates=True) as context:
            return project_admin.link(context, name)

    def unlink_project(self, repo: str | None = None) -> editing.Changed:
        self._for_people()
        with self._call() as context:
            return project_admin.unlink(context, repo)

    def rename_project(self, name: str, new_name: str) -> editing.Changed:
        self._for_people()
        with self._call() as context:
            return project_admin.rename(context, name, new_name)

    def remove_project(self, name: str) -> editing.Changed:
        """Remove a project with all its notes, in one commit."""
        self._for_people()
        with self._call() as context:
            return project_admin.remove(context, name)

    def ingest(
        self,
        sources: Source | Sequence[Source],
        *,
        title: str | None = None,
        tags: str | Sequence[str] = (),
        scope: str | None = None,
        name: str | None = None,
        dry_run: bool = False,
        progress: indexing.Progress | None = None,
    ) -> Transfer:
        """Make a `source` note of each file, file in a folder, URL, or bytes with a file `name`."""
        given = [sources] if isinstance(sources, str | bytes | os.PathLike) else sources
        with self._call(creates=not dry_run) as context:
            options = ingesting.Options(title, filtering.as_list(tags), scope, name, dry_run)
            return ingesting.ingest(context, [os.fspath(each) for each in given], options, progress)

    def import_from(
        self,
        paths: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        *,
        verbatim: bool = True,
        dry_run: bool = False,
        progress: indexing.Progress | None = None,
    ) -> Transfer:
        """Import chats, transcripts, another tool's memories or an export, in one commit.

        Unless `verbatim`, an export is redacted too, and its directives wait for approval.
        """
        given = [paths] if isinstance(paths, str | os.PathLike) else paths
        with self._call(creates=not dry_run) as context:
            return importing.import_from(
                context,
                [os.fspath(each) for each in given],
                verbatim=verbatim and not context.agent,
                dry_run=dry_run,
                progress=progress,
            )

    def export(
        self, file: str | os.PathLike[str] | IO[bytes] | None = None, **filters: Unpack[Filters]
    ) -> exporting.Exported:
        """The notes that match as JSON, in a file or the result's `text`, for `import_from`."""
        with self._call(project=filters.get("project")) as context:
            return exporting.export(context, file, filters)

    def backup(self, file: str | os.PathLike[str] | None = None) -> backing_up.Backup:
        """Write one file with all notes, attachments and history, for `init(backup=...)`."""
        self._for_people()
        with self._call() as context:
            return backing_up.backup(context, os.fspath(file or ""))

    def index(
        self,
        *,
        vectors: bool = True,
        rebuild: bool = False,
        progress: indexing.Progress | None = None,
    ) -> indexing.IndexReport:
        """Catch up with the disk, fetch the model if it is missing, and embed what is new."""
        with self._call() as context:
            return indexing.update_index(
                context, vectors=vectors, rebuild=rebuild, progress=progress
            )

    def sync(self, *, allow_deletes: bool = False) -> SyncReport:
        """Commit, pull and push. If the remote fails, it commits and then raises."""
        with self._call() as context:
            return upkeep.sync(
                context, allow_deletes=allow_deletes, offline=False, env=self._git_env
            )

    def status(self) -> upkeep.Status:
        with self._call() as context:
            return upkeep.status(context)

    def pulse(self) -> Pulse:
        """A mark that changes when the notes, their history or the settings do."""
        with self._call() as context:
            return pulses.pulse_of(context)

    def history(
        self, ref: str | None = None, *, limit: int | None = None
    ) -> list[versions.Revision]:
        """The vault's commits, or one note's across its renames, newest first."""
        with self._call() as context:
            return versions.revisions(context, ref, limit)

    def trash(self) -> list[versions.Removed]:
        with self._call() as context:
            return versions.trash(context)

    def restore(self, ref: str | None = None, *, at: str | None = None) -> editing.Changed:
        """Bring back a removed note or a version; with no ref, a mass deletion that is held."""
        with self._call() as context:
            return versions.restore(context, ref, at)

    def undo(self, rev: str | None = None) -> versions.Undone:
        """Reverse a commit, by default this device's latest operation, with a new one."""
        with self._call() as context:
            return versions.undo_commit(context, rev)

    def conflicts(self) -> list[Conflict]:
        with self._call() as context:
            return resolving.list_conflicts(context)

    def conflict(self, ref: str) -> resolving.ConflictSides:
        with self._call() as context:
            return resolving.show_sides(context, ref)

    def resolve(self, ref: str | None, choice: str) -> editing.Changed:
        """Settle a note's conflict with `1`, `2`, `merge` or `dismiss`. No ref dismisses all."""
        with self._call() as context:
            return resolving.settle(context, ref, str(choice))

    def settings(self) -> list[configuring.Setting]:
        place = self._place
        with storage_errors():
            return configuring.describe(load_settings(place.home, place.root, self._overrides))

    def retune(
        self, values: Mapping[str, object] | None, *, dry_run: bool = False
    ) -> list[retuning.Retuned]:
        """Change several of the user's settings, or with None roll the last such change back."""
        self._for_people()
        with storage_errors():
            return retuning.retune(self._place, values, dry_run=dry_run)

    def configure(
        self, key: str, value: object, *, shared: bool = False, add: bool = False
    ) -> list[str]:
        """Set a setting for this user, or with `shared` in the vault, and return any warnings.

        None unsets it. With `add`, a list keeps the items that it has.
        """
        self._for_people()
        with storage_errors():
            value, warnings = configuring.new_value(self._place, key, value, shared=shared, add=add)
            if shared:
                with self._call(creates=True) as context:
                    configuring.set_shared(context, key, value)
            else:
                # No settings are loaded, so this can correct a value that stops them loading.
                save_user_setting(self._place.home, key, value)
        return warnings
