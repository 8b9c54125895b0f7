"""The views of a team's vault and of a repository's docs. Their paths have no prefix."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

from mdmem.access.backend import Backend, backend_of
from mdmem.access.policy import Policy
from mdmem.access.snapshot import Snapshot
from mdmem.access.team_directives import APPROVED, Decisions, wording_of, wordings_in
from mdmem.access.team_policy import MemberPolicy, MembersAgentPolicy
from mdmem.access.view import VaultView
from mdmem.config.settings import Settings
from mdmem.errors import MdmemError
from mdmem.index.repo_index import RepoIndex
from mdmem.index.store import Store
from mdmem.notes.document import Document
from mdmem.projects.caller import Caller
from mdmem.projects.projects import projects_in
from mdmem.projects.scope import Scope

if TYPE_CHECKING:
    from mdmem.access.team_transaction import TeamTransaction


class _OtherSource(VaultView):
    def __init__(self, backend: Backend, personal: VaultView, scope: Scope | None = None) -> None:
        self.personal = personal
        # It is read now, as the user's own index is always locked before any other.
        self._own_scope = scope or personal.scope
        super().__init__(backend, personal.caller)

    def as_caller(self, caller: Caller, settings: Settings | None = None) -> VaultView:
        return type(self)(self._backend, self.personal.as_caller(caller, settings))

    def _scope_in(self, store: Store) -> Scope:
        projects = projects_in(store)
        if not self._scope or self._scope.projects is not projects:
            self._scope = self._own_scope.among(projects)
        return self._scope


class TeamView(_OtherSource):
    def _policy(self) -> Policy:
        if self.agent:
            return MembersAgentPolicy(self._backend, self._scope_in)
        return MemberPolicy(self._backend)

    @property
    def decisions(self) -> Decisions:
        return Decisions(self.location)

    def undecided(self) -> set[int]:
        """Return the directives whose present text the user has neither approved nor rejected."""
        wordings = self._backend.read(lambda store: wordings_in(store, self.root))
        decisions = self.decisions.all()
        return {key for key, wording in wordings.items() if wording not in decisions}

    def is_rule(self, note: Document) -> bool:
        if not note.has_type("directive"):
            return False
        return self.decisions.all().get(wording_of(note, self.scope.projects)) == APPROVED

    def _snapshot(self, store: Store) -> Snapshot:
        wordings = wordings_in(store, self.root)
        decisions = self.decisions.all() if wordings else {}
        waiting = frozenset(
            key for key, each in wordings.items() if decisions.get(each) != APPROVED
        )
        hidden = self.policy.hidden_ids(store)
        return Snapshot(store, self.settings, self.root, self._scope_in(store), hidden, waiting)

    @contextmanager
    def transaction(self) -> Iterator["TeamTransaction"]:
        from mdmem.access.team_transaction import TeamTransaction

        with (
            backend_of(self.personal).writer(self.agent) as personal,
            self._backend.writer(self.agent) as writer,
        ):
            yield TeamTransaction(self._backend, self.policy, writer, personal, self.is_rule)


class RepoView(_OtherSource):
    @property
    def _docs(self) -> frozenset[str]:
        index = self._backend.index
        assert isinstance(index, RepoIndex)
        return index.docs

    def is_rule(self, note: Document) -> bool:
        return False

    def load_if_there(self, path: str, limit: int | None = None) -> Document | None:
        is_doc = path in self._docs and not (self.root / path).is_symlink()
        return super().load_if_there(path, limit) if is_doc else None

    def _exists(self, path: str) -> bool:
        return path in self._docs and super()._exists(path)

    def transaction(self) -> NoReturn:
        raise docs_are_read_only()


def docs_are_read_only() -> MdmemError:
    hint = "change the file itself, or save a note that supersedes it"
    return MdmemError("read_only", "mdmem only reads a repository's docs", hint)
