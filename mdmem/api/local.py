"""Running an operation in this process. The daemon, too, runs each request this way."""

from collections.abc import Mapping
from typing import Any

from mdmem.access.backend import Backend, SyncNow
from mdmem.access.view import VaultView
from mdmem.api.operation import OPERATIONS, Call, Operation
from mdmem.api.routing import run_routed
from mdmem.config.location import VaultLocation
from mdmem.config.settings import Settings, load_settings
from mdmem.errors import OWNERS_TERMINAL, MdmemError, forbidden, storage_errors
from mdmem.index.index import Index
from mdmem.index.indexes import Indexes
from mdmem.projects.caller import Caller
from mdmem.projects.questions import Unanswered, require_answers


class LocalRunner:
    """A `Runner` that gives each call its view. The daemon lends it indexes and its syncer."""

    def __init__(
        self,
        location: VaultLocation,
        *,
        overrides: Mapping[str, str] | None = None,
        indexes: Indexes | None = None,
        sync_now: SyncNow | None = None,
        git_env: Mapping[str, str] | None = None,
    ) -> None:
        self.location = location
        self._overrides = overrides
        self._owns_index = indexes is None
        self._indexes = indexes or Indexes(Index(location, Settings()))
        self._sync_now = sync_now
        self._git_env = git_env

    def close(self) -> None:
        if self._owns_index:
            self._indexes.close()

    def run(self, call: Call) -> Any:
        """Return the result, or the `Questions` that a caller elsewhere must answer first."""
        operation = OPERATIONS[call.name]
        if operation.owner_only and call.caller.agent:
            raise forbidden("do that", OWNERS_TERMINAL)
        # The filter `project` says where the caller stands, as `within` does.
        caller = call.caller._replace(project=call.kwargs.get("project") or call.caller.project)
        with storage_errors():
            self._prepare_folder(operation, call)
            backend = Backend(
                *(self.location, self._indexes.own, self._load_settings),
                *(self._sync_now, self._git_env, self._indexes),
            )
            if not operation.needs_whole_index:
                backend.accept_part()
            view = VaultView(backend, caller)
        try:
            with storage_errors():
                result = run_routed(view, operation, call)
                if backend.has_written:
                    from mdmem.recall.instruction_files import refresh_sections

                    refresh_sections(VaultView(backend, Caller()))
                require_answers(caller.questions)
        except Unanswered:
            return caller.questions
        except MdmemError as error:
            explained = view.policy.explain(error)
            if explained is error:
                raise
            raise explained from None
        return result

    def _prepare_folder(self, operation: Operation, call: Call) -> None:
        location = self.location
        creates = operation.creates_vault and not call.kwargs.get("dry_run")
        if creates and location.is_builtin_default and not location.init_record:
            from mdmem.sync.init import init_vault

            init_vault(location)
        if operation.needs_vault:
            location.require_folder()

    def _load_settings(self) -> Settings:
        settings = load_settings(self.location.dirs, self.location.root, self._overrides)
        if self._owns_index:
            self._indexes.own.settings = settings
        return settings
