"""What a caller may see and change: the owner everything, and an agent what these rules leave."""

import glob
from collections.abc import Callable, Container
from pathlib import Path
from typing import Protocol

from mdmem.access.backend import Backend
from mdmem.access.change import Change
from mdmem.access.visibility import NoteFacts, Visibility, with_attachments
from mdmem.config.settings import VAULT_CONFIG, Settings
from mdmem.config.sources import REPO_DOCS
from mdmem.errors import MdmemError, forbidden
from mdmem.files.state import read_if_there
from mdmem.index.scan import is_ignored
from mdmem.index.store import Store
from mdmem.notes.copies import original_of, possible_originals
from mdmem.notes.document import Document, parse_note
from mdmem.projects.scope import Scope

# An error with any other code can quote git, the remote or the system, and so name any file.
_PLAIN_ERRORS = frozenset(
    """
    ambiguous changed encoding exists forbidden invalid limit not_found outside_vault unsafe_edit
    daemon llm missing_extra no_history no_model no_repository no_vault no_vectors not_initialised
    private project read_only settings slow sync_off usage
    arrived certificate credentials held host_key new_default no_branch no_remote no_upstream
    offline outrun protected stranger unconfirmed
    """.split()
)


class Policy(Protocol):
    def hidden_ids(self, store: Store) -> frozenset[int]:
        """Return the notes of the index that do not exist for this caller."""

    def can_see(self, note: Document) -> bool:
        """Say whether a file, or an old version of one, exists for this caller."""

    def hides_path(self, path: str) -> bool:
        """Say whether everything at `path` is hidden, whatever it holds."""

    def is_reserved(self, path: str) -> bool:
        """Say whether a note at a free `path` would uncover a hidden one."""

    def review(self, change: Change) -> Change:
        """Return the change as it may be made, or raise `forbidden`."""

    def require_owner(self, action: str) -> None:
        """Refuse an agent what is the user's to do."""

    def explain(self, error: MdmemError) -> MdmemError:
        """Return the error as this caller may read it."""


class OwnerPolicy:
    def hidden_ids(self, store: Store) -> frozenset[int]:
        return frozenset()

    def can_see(self, note: Document) -> bool:
        return True

    def hides_path(self, path: str) -> bool:
        return False

    def is_reserved(self, path: str) -> bool:
        return False

    def review(self, change: Change) -> Change:
        return change

    def require_owner(self, action: str) -> None:
        pass

    def explain(self, error: MdmemError) -> MdmemError:
        return error


class AgentPolicy:
    """An agent sees what `Visibility` does not hide, in the projects that its scope reaches."""

    def __init__(self, backend: Backend, scope_in: Callable[[Store], Scope]) -> None:
        self._backend = backend
        self._scope_in = scope_in
        _ = self._settings
        if outer := backend.location.enclosing_vault():
            raise forbidden("take a part of a vault for a vault", f"use {outer}")

    @property
    def _settings(self) -> Settings:
        """The settings as they are now, since a pull in the middle of a call can hide more."""
        settings = self._backend.settings
        if settings.damage:
            hint = "agents see nothing until it is corrected, since it says what is hidden"
            raise MdmemError(
                "settings", f"{VAULT_CONFIG} is not valid TOML, or has a wrong value", hint
            )
        return settings

    def _visibility(self, store: Store) -> Visibility:
        return Visibility(store, self._settings.agents_hide)

    def hidden_ids(self, store: Store) -> frozenset[int]:
        scope = self._scope_in(store)

        def find() -> frozenset[int]:
            members = scope.projects.members.items()
            withheld = (keys for project, keys in members if scope.withholds(project))
            return with_attachments(store, self._visibility(store).hidden_ids().union(*withheld))

        return store.cached(("hidden in", self._settings.agents_hide, scope.reach), find)

    def can_see(self, note: Document) -> bool:
        if self.hides_path(note.path):
            return False
        facts = NoteFacts.of(note)
        return not self._backend.read(lambda store: self._visibility(store).hides(facts))

    def hides_path(self, path: str) -> bool:
        scope = self._backend.read(self._scope_in)
        return scope.withholds(scope.projects.owner(path)) or self._is_excluded(path)

    def _is_excluded(self, path: str) -> bool:
        matches = self._backend.read(lambda store: self._visibility(store).hides_path(path))
        return matches or (
            self._backend.source != REPO_DOCS and is_ignored(self._backend.root, path)
        )

    def is_reserved(self, path: str) -> bool:
        empty = parse_note(path, b"")
        return bool(
            self._backend.read(lambda s: self._visibility(s).dependants(empty, numbered=False))
        )

    def review(self, change: Change) -> Change:
        if change.before and not change.links_only and not self.can_see(change.before):
            raise forbidden(f"write to {change.before.path}", "choose another path")
        if change.after and not change.links_only and not self._may_write_to(change.after.path):
            raise forbidden(f"write to {change.after.path}", "choose another path")

        def review(store: Store) -> Change:
            from mdmem.access.agent_writes import check_dependants, review_agent_change

            hidden = self.hidden_ids(store)
            check_dependants(change, self._visibility(store), store, hidden)
            return review_agent_change(change, self._settings, self._scope_in(store), store, hidden)

        return self._backend.read(review)

    def _may_write_to(self, path: str) -> bool:
        """An agent writes where it can see, and in the project that its repository is to get."""
        scope = self._backend.read(self._scope_in)
        if scope.new_project_folder_of(path):
            return not self._is_excluded(path)
        return not self.hides_path(path)

    def require_owner(self, action: str) -> None:
        raise forbidden(action)

    def explain(self, error: MdmemError) -> MdmemError:
        if error.code == "storage":
            return MdmemError(error.code, error.message.rpartition(": ")[2], error.hint)
        if error.code in _PLAIN_ERRORS:
            return error
        message = f"mdmem cannot go on ({error.code})"
        return MdmemError(error.code, message, "the user sees why with `mdmem status`")


def check_change(root: Path, policy: Policy, change: Change, leaving: Container[str]) -> Change:
    """Return the change as it may be made, or raise. The paths in `leaving` go with it."""
    reviewed = policy.review(change)
    note = change.before
    if note and change.vacates and note.private and (copy := _open_copy(root, note, leaving)):
        message = f"{note.path} is private, and its conflict copy {copy} is hidden only with it"
        hint = "see `mdmem conflicts`, or remove that one too, or make it private"
        raise MdmemError("conflict", message, hint)
    return reviewed


def _open_copy(root: Path, note: Document, leaving: Container[str]) -> str | None:
    """Return another version of a note that stays behind, and is not private itself."""
    original = original_of(note.path)
    for file in (root / original).parent.glob(f"{glob.escape(Path(original).stem)}*"):
        path = file.relative_to(root).as_posix()
        if (
            path == note.path
            or path in leaving
            or original not in (path, *possible_originals(path))
        ):
            continue
        data = read_if_there(file)
        if data is not None and not parse_note(path, data).private:
            return path
    return None
