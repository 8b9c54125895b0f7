"""Reading the user's vault, the teams' and the repository's docs as one.

An operation is given the user's own vault alone, and asks for the rest with `with_sources`. So
what does not ask, such as an export or a sweep, can never touch another source.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from mdmem.access import refs
from mdmem.access.backend import Backend, backend_of
from mdmem.access.combined_snapshot import CombinedSnapshot
from mdmem.access.snapshot import Snapshot
from mdmem.access.source_views import RepoView, TeamView
from mdmem.access.view import VaultView
from mdmem.config.settings import Settings
from mdmem.config.sources import EVERY_TEAM, PERSONAL, REPO, source_of, split_source
from mdmem.errors import MdmemError, storage_errors
from mdmem.index.repo_files import is_off
from mdmem.index.repo_index import RepoIndex
from mdmem.notes.document import Document
from mdmem.projects.caller import Caller
from mdmem.projects.scope import Scope
from mdmem.search.filters import Filters, Selection, split_commas

if TYPE_CHECKING:
    from mdmem.access.transaction import Transaction
    from mdmem.search.search import Searched

T = TypeVar("T")
DATING_SECONDS = 2.0


def with_sources(view: VaultView, *, wait: bool = True) -> "CombinedView":
    """Without `wait`, as for a hook, a repository that is still to be indexed is left out."""
    return view if isinstance(view, CombinedView) else CombinedView(view, wait=wait)


def team_views(view: VaultView) -> list[TeamView]:
    """Return the teams that can be read. `status` says what is wrong with any other."""
    found = []
    for backend in backend_of(view).teams:
        with suppress(MdmemError):
            backend.location.require_folder()
            found.append(TeamView(backend, view))
    return found


def team_view(view: VaultView, name: str) -> TeamView:
    teams = backend_of(view).teams
    for backend in teams:
        if backend.source.name == name:
            return TeamView(backend, view)
    names = ", ".join(each.source.name for each in teams)
    hint = f"use one of: {names}" if names else "`mdmem team join URL` joins one"
    raise MdmemError("not_found", f"no team is named {name!r} on this machine", hint)


class CombinedView(VaultView):
    """Its paths have their sources' prefixes. Its scope and its writes are the user's own."""

    def __init__(self, personal: VaultView, *, wait: bool) -> None:
        super().__init__(backend_of(personal), personal.caller, personal.settings)
        self.policy = personal.policy
        self.personal = personal
        self.warnings: list[str] = []
        """Why each source that is missing was left out. One that fails holds up no other."""
        self.waiting_docs = 0
        """How many docs the repository has, if they are left out until they are indexed."""
        self._wait = wait
        self._others: list[VaultView] = []
        _ = personal.scope  # A fault in the user's own vault is no mere warning.
        if personal.source.is_team:
            return
        for backend in self._backend.teams:
            self._add(backend.source.name, partial(self._team, backend))
        self._add(REPO, self._repository)

    def _add(self, name: str, open_view: Callable[[], VaultView | None]) -> None:
        try:
            with storage_errors():
                if other := open_view():
                    backend_of(other).catch_up()
                    self._others.append(other)
        except MdmemError as error:
            self.warnings.append(f"{name} is left out: {self.policy.explain(error)}")

    def _team(self, backend: Backend) -> TeamView:
        backend.location.require_folder()
        return TeamView(backend, self.personal)

    def _repository(self) -> RepoView | None:
        scope = self.personal.scope
        repository = scope.workspace.repository
        # An agent that could name any folder could read every repository on the machine.
        is_out_of_reach = self.agent and scope.was_named and not scope.project
        is_out_of_reach = is_out_of_reach or self.caller.is_over_http
        if not repository or is_out_of_reach or is_off(self.settings.sources_repo):
            return None
        backend = self._backend.of_repository(repository)
        index = backend.index
        assert isinstance(index, RepoIndex)
        if index.is_too_large:
            message = f"it has {len(index.docs):,} docs, which is over limits.docs"
            raise MdmemError("limit", message, "narrow them with the setting sources.repo")
        if not index.docs:
            return None
        if not self._wait and not index.is_nearly_current():
            self.waiting_docs = len(index.docs)
            return None
        if self._wait and not self._backend.index.watched:  # A daemon does it on the side.
            backend.catch_up()
            index.date_docs(DATING_SECONDS)
        return RepoView(backend, self.personal)

    def as_caller(self, caller: Caller, settings: Settings | None = None) -> "CombinedView":
        return CombinedView(self.personal.as_caller(caller, settings), wait=self._wait)

    @property
    def scope(self) -> Scope:
        return self.personal.scope

    @contextmanager
    def transaction(self) -> Iterator["Transaction"]:
        with self.personal.transaction() as transaction:
            yield transaction

    @property
    def parts(self) -> list[VaultView]:
        return [self.personal, *sorted(self._others, key=lambda other: other.source.slot)]

    def checked(self, filters: Filters) -> Filters:
        """Return the filters with the caller's team. A mistyped source must not pass for empty."""
        names = split_commas(filters.get("source") or self.caller.team)
        known = [PERSONAL, REPO, EVERY_TEAM, *(team.source.name for team in self._backend.teams)]
        for name in names:
            if name.lower().removesuffix(":") not in known:
                hint = f"use one of: {', '.join(known)}"
                raise MdmemError("not_found", f"there is no source {name!r} here", hint)
        return {**filters, "source": names}

    # The index

    def read(self, work: Callable[[Snapshot], T]) -> T:
        def nested(rest: Sequence[VaultView], held: list[Snapshot]) -> T:
            if not rest:
                return work(CombinedSnapshot(held) if held[1:] else held[0])
            return rest[0].read(lambda notes: nested(rest[1:], [*held, notes]))

        return nested(self.parts, [])

    def _searched(self, select: Callable[[Snapshot], Selection]) -> "Searched":
        searched = super()._searched(select)
        indexes = [backend_of(part).index for part in self.parts]
        return searched._replace(
            indexes=indexes, embedded_now=indexes if self._wait else indexes[:1]
        )

    def catch_up(self, *paths: str) -> None:
        for part, path in map(self.part_of, paths):
            part.catch_up(path)
        if not paths:
            self.personal.catch_up()

    # Notes on the disk

    def part_of(self, path: str) -> tuple[VaultView, str]:
        """Return the source that a path names, and the path within it."""
        others = {each.source.name: each for each in self._others}
        name, rest = source_of(path, others, self.root)
        return others[name] if name else self.personal, rest

    def load_if_there(self, path: str, limit: int | None = None) -> Document | None:
        part, own_path = self.part_of(path)
        return _with_prefix(part.load_if_there(own_path, limit), part)

    def load_attachment(self, ref: str) -> Document | None:
        part, rest = self.part_of(ref)
        return _with_prefix(part.load_attachment(rest), part)

    def hidden_attachments(self, paths: set[str]) -> set[str]:
        return {
            part.source.prefix + path
            for part in self.parts
            for path in part.hidden_attachments(
                {rest for its, rest in map(self.part_of, paths) if its is part}
            )
        }

    def is_rule(self, note: Document) -> bool:
        part, path = self.part_of(note.path)
        return part.is_rule(replace(note, path=path, prefix=""))

    def find(self, ref: str) -> str:
        """With no prefix, a ref means the user's own note if there is one."""
        is_exact = ref.startswith("./")
        part, rest = self.part_of(refs.bare(ref).removeprefix("./"))
        if part is not self.personal:
            return part.source.prefix + part.find(f"./{rest}" if is_exact else rest)
        try:
            return self.personal.find(ref)
        except MdmemError as error:
            if error.code != "not_found" or is_exact or not self._others:
                raise self._with_left_out(error, ref) from None
            missing = error
        paths = [path for other in self._others for path in _paths_in(other, ref)]
        if len(paths) > 1:
            raise refs.ambiguous(ref, paths)
        if paths:
            return paths[0]
        near = self.read(lambda notes: refs.near_misses(notes, refs.bare(ref)))
        raise self._with_left_out(refs.not_found(ref, near) if near else missing, ref)

    def _with_left_out(self, error: MdmemError, ref: str) -> MdmemError:
        name = split_source(refs.bare(ref))[0]
        why = next((each for each in self.warnings if each.startswith(f"{name} ")), None)
        if name == REPO and not self.personal.scope.workspace.repository:
            why = "run this in the repository that has it"
        return MdmemError(error.code, error.message, why) if why else error


def _with_prefix(note: Document | None, part: VaultView) -> Document | None:
    prefix = part.source.prefix
    return replace(note, path=prefix + note.path, prefix=prefix) if note and prefix else note


def _paths_in(other: VaultView, ref: str) -> list[str]:
    paths = other.read(lambda notes: refs.paths_named(notes, ref))
    return [other.source.prefix + path for path in paths]
