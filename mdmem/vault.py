"""The one facade that every front end calls. It delegates, and holds no logic."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, Unpack

from mdmem.base.errors import MdmemError, storage_errors
from mdmem.base.place import Place, find_place
from mdmem.base.settings import Settings, load_settings, save_user_setting
from mdmem.index.catalog import Entry
from mdmem.index.index import Index
from mdmem.memory import configuring, editing, linking, moving, reading, resolving, upkeep, versions
from mdmem.memory.context import Context
from mdmem.memory.refs import resolve
from mdmem.notes.note import Note, to_note
from mdmem.search.filters import Filters, as_list
from mdmem.search.hits import Hits
from mdmem.search.search import Request
from mdmem.sync.conflicts import Conflict
from mdmem.sync.cycle import SyncReport
from mdmem.sync.enrol import InitReport, init_vault


def open_vault(
    path: str | os.PathLike[str] | None = None,
    *,
    cwd: str | os.PathLike[str] | None = None,
    agent: str | None = None,
) -> "Vault":
    """Open the folder at `path`, or the vault that the command line would choose in `cwd`.

    With `agent`, hidden notes are out of reach and writes are recorded under that name.
    """
    with storage_errors():
        return Vault(find_place(path, cwd), agent=agent)


class Vault:
    """A folder of notes; `open_vault` makes one. Safe across threads. Raises `MdmemError`."""

    def __init__(
        self,
        place: Place,
        *,
        agent: str | None = None,
        overrides: Mapping[str, str] | None = None,
        index: Index | None = None,
    ) -> None:
        self._place, self._agent, self._overrides = place, agent, overrides
        self._owns_index = index is None
        self._index = index or Index(place, Settings())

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
    def _call(self, *, creates: bool = False) -> Iterator[Context]:
        with storage_errors():
            place = self._place
            if creates and place.is_builtin_default and not place.enrolment:
                init_vault(place)
            place.require_folder()
            settings = load_settings(place.home, place.root, self._overrides)
            if self._owns_index:
                self._index.settings = settings
            yield Context(place, settings, self._index, self._agent)

    def _for_people(self) -> None:
        if self._agent:
            raise MdmemError("forbidden", "agents may not set up a vault", "ask the user to")

    def init(
        self,
        *,
        remote: str | None = None,
        sync: str | None = None,
        confirm: Callable[[str], bool] = lambda question: False,
    ) -> InitReport:
        """Create, adopt or join this vault. `confirm` decides on a remote that is already there."""
        self._for_people()
        with storage_errors():
            return init_vault(self._place, remote=remote, sync=sync, confirm=confirm)

    def add(
        self,
        title: str,
        text: str = "",
        *,
        type: str = "note",
        tags: str | Sequence[str] = (),
        path: str | None = None,
    ) -> editing.Saved:
        """Write a new note. Nothing is overwritten, and the same title and text are saved once."""
        with self._call(creates=True) as context:
            return editing.add(context, title, text, type=type, tags=as_list(tags), path=path)

    def read(
        self,
        ref: str,
        *,
        section: str | None = None,
        lines: str | None = None,
        at: str | None = None,
    ) -> Note:
        """A note, one section of it, or `lines` such as `10:20`; `at` is a commit or a date."""
        with self._call() as context:
            if at is not None:
                return to_note(
                    versions.read_version(context, ref, at), section=section, lines=lines
                )
            document = context.load(resolve(context, ref))
            return reading.dated_note(context, document, section=section, lines=lines)

    def edit(
        self,
        ref: str,
        *,
        append: str | None = None,
        replace: tuple[str, str] | None = None,
        body: str | None = None,
        set: Mapping[str, Any] | None = None,
        tags: str | Sequence[str] = (),
        if_hash: str | None = None,
    ) -> editing.Saved:
        """Change only what is named. In `set`, None removes a key; `tags` are added."""
        with self._call() as context:
            change = editing.Edit(body, replace, append, set, as_list(tags))
            return editing.edit(context, ref, change, if_hash)

    def move(self, ref: str, path: str) -> moving.Moved:
        """Rename a note or move it into a folder, and repair the links to it and from it."""
        with self._call() as context:
            return moving.move(context, ref, path)

    def remove(self, refs: str | Sequence[str]) -> editing.Changed:
        with self._call() as context:
            return editing.remove(context, [refs] if isinstance(refs, str) else refs)

    def notes(
        self, *, order: str = "path", limit: int | None = None, **filters: Unpack[Filters]
    ) -> list[Entry]:
        """The notes that match, by `path`, or newest first by `created` or `updated`."""
        with self._call() as context:
            return reading.list_notes(context, filters, order, limit)

    def tags(self, **filters: Unpack[Filters]) -> list[reading.TagCount]:
        with self._call() as context:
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
        with self._call() as context:
            request = Request(query, mode, limit, rerank, explain)
            return reading.search_notes(context, request, filters, expand)

    def links(self, ref: str, *, depth: int = 1, related: bool = True) -> linking.NoteLinks:
        """A note's links, backlinks, neighbours to a `depth`, and related notes."""
        with self._call() as context:
            return linking.note_links(context, ref, depth, related=related)

    def loose_ends(self) -> linking.LooseEnds:
        """The vault's broken links, and its notes with no link in or out."""
        with self._call() as context:
            return linking.loose_ends(context)

    def index(
        self,
        *,
        vectors: bool = True,
        rebuild: bool = False,
        progress: upkeep.Progress | None = None,
    ) -> upkeep.IndexReport:
        """Catch up with the disk, fetch the model if it is missing, and embed what is new."""
        with self._call() as context:
            return upkeep.update_index(context, vectors=vectors, rebuild=rebuild, progress=progress)

    def sync(self, *, allow_deletes: bool = False) -> SyncReport:
        """Commit, pull and push. If the remote fails, it commits and then raises."""
        with self._call() as context:
            return upkeep.sync(context, allow_deletes=allow_deletes, offline=False, env=None)

    def status(self) -> upkeep.Status:
        with self._call() as context:
            return upkeep.status(context)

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
