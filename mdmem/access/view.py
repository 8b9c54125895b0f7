"""A vault as one caller may see it. It is all that an operation is given."""

import os
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, TypeVar, cast

from mdmem.access import refs
from mdmem.access.backend import Backend
from mdmem.access.change import Change
from mdmem.access.policy import AgentPolicy, OwnerPolicy, Policy, check_change
from mdmem.access.proposals import Proposals
from mdmem.access.snapshot import Snapshot
from mdmem.access.visibility import Visibility
from mdmem.config.settings import Settings
from mdmem.errors import MdmemError, invalid, over_limit
from mdmem.index.attachment_names import named_by_ignored
from mdmem.index.attachments import text_of
from mdmem.index.catch_up import EVERYTHING
from mdmem.index.store import Store
from mdmem.index.stores import Stores
from mdmem.notes.daily import DAYS_AGO, DailyNotes, daily_notes_of
from mdmem.notes.document import Document, parse_note
from mdmem.notes.names import NOTE_SUFFIXES, as_on_disk, displayable, inside, is_document, is_note
from mdmem.privacy.redaction import Redactor
from mdmem.projects.caller import Caller
from mdmem.projects.checkouts import record_checkout
from mdmem.projects.projects import Project, projects_in
from mdmem.projects.questions import require_answers
from mdmem.projects.scope import Scope
from mdmem.search.filters import Selection

if TYPE_CHECKING:
    from mdmem.access.transaction import Transaction
    from mdmem.results.search import Hits
    from mdmem.search.search import Request, Searched

T = TypeVar("T")


class VaultView:
    """For an agent, a hidden note does not exist: no method returns it or tells it from none."""

    def __init__(
        self,
        backend: Backend,
        caller: Caller,
        settings: Settings | None = None,
    ) -> None:
        self.location = backend.location
        self.source = backend.source
        self.root = backend.root
        self.caller = caller
        self._backend = backend
        self._settings = settings
        self._scope: Scope | None = None
        self.policy = self._policy()

    def _policy(self) -> Policy:
        return AgentPolicy(self._backend, self._scope_in) if self.agent else OwnerPolicy()

    @property
    def settings(self) -> Settings:
        return self._settings or self._backend.settings

    @property
    def agent(self) -> str | None:
        return self.caller.agent

    @property
    def machine(self) -> str:
        """Return the name of the machine on which the caller works."""
        return self.caller.elsewhere.machine if self.caller.elsewhere else self.location.device

    @property
    def proposals(self) -> Proposals:
        return Proposals(self.location)

    def is_rule(self, note: Document) -> bool:
        """Say whether this very text is a directive in force, and not only data."""
        return note.has_type("directive") and not note.flag("proposed")

    def as_caller(self, caller: Caller, settings: Settings | None = None) -> "VaultView":
        """Return the vault as someone else sees it. An agent can only name a session or project."""
        own = (self.agent, self.caller.cwd, self.caller.elsewhere)
        if settings or (caller.agent, caller.cwd, caller.elsewhere) != own:
            self.policy.require_owner("act as someone else")
        return VaultView(self._backend, caller, settings or self._settings)

    # Text

    @property
    def redact(self) -> Redactor:
        return Redactor(self.settings.privacy_patterns)

    def redact_if_agent(self, value: T, known: str = "") -> tuple[T, list[str]]:
        """Remove secrets from what an agent adds to the `known` text, and say what went.

        A person's own words are never rewritten.
        """
        if not self.agent:
            return value, []
        redact = Redactor(self.settings.privacy_patterns, known=known)
        return cast(T, redact.within(value)), redact.warnings

    def parse(self, path: str, raw: bytes) -> Document:
        if len(raw) > self.settings.limits_note:
            raise over_limit(path, "limits.note", self.settings.limits_note)
        return parse_note(path, raw, self.settings.limits_frontmatter)

    # The index

    def read(self, work: Callable[[Snapshot], T]) -> T:
        """Run `work` on the current index. It runs again if another process changes that."""
        return self._backend.read(lambda store: work(self._snapshot(store)))

    @property
    def is_watched(self) -> bool:
        """Whether this is the daemon, where work can go on after a call has returned."""
        return self._backend.index.watched

    def catch_up(self, *paths: str) -> None:
        """Index these files now, or with none the whole disk, in case the watcher is behind."""
        self._backend.catch_up(paths or [EVERYTHING])

    def search(self, request: "Request", select: Callable[[Snapshot], Selection]) -> "Hits":
        """Search among the notes that `select` picks."""
        from mdmem.search.search import search

        return search(self._searched(select), self.settings, request)

    def scores(
        self, request: "Request", select: Callable[[Snapshot], Selection]
    ) -> dict[str, float]:
        """Search as `search` does, for only each note's score by its path. The best has 1."""
        from mdmem.search.search import scores

        return scores(self._searched(select), self.settings, request)

    def _searched(self, select: Callable[[Snapshot], Selection]) -> "Searched":
        from mdmem.access.withheld import embedding_for
        from mdmem.search.search import Searched

        self._backend.catch_up()
        indexes = [self._backend.index]
        use = partial(self._on_selected, select)
        embedding = partial(embedding_for, self._backend, self.settings)
        return Searched(indexes, use, indexes, embedding, self._backend.indexed_share)

    def _on_selected(
        self, select: Callable[[Snapshot], Selection], work: Callable[[Stores, Selection], T]
    ) -> T:
        return self.read(lambda notes: notes._search(select, work))  # noqa: SLF001

    @property
    def scope(self) -> Scope:
        """Where the caller stands: its repository, project and branch."""
        return self._backend.read(self._scope_in)

    def _scope_in(self, store: Store) -> Scope:
        projects = projects_in(store)
        if not self._scope or self._scope.projects is not projects:
            self._scope = Scope(
                self.location, self.settings, self.caller, projects, self._projects_of_teams
            )
            if self._scope.project and self._scope.workspace.root:
                record_checkout(self.location, self._scope.project, self._scope.workspace)
        return self._scope

    def _projects_of_teams(self) -> list[Project]:
        def visible(team: Backend, store: Store) -> list[Project]:
            rule = Visibility(store, team.settings.agents_hide)
            hidden = rule.hidden_ids() if self.agent else frozenset()
            every = [] if self.agent and team.settings.damage else projects_in(store).all
            return [p for p in every if hidden.isdisjoint(map(store.catalog.key_of, p.notes))]

        return [each for team in self._backend.teams for each in team.read(partial(visible, team))]

    def _snapshot(self, store: Store) -> Snapshot:
        return Snapshot(
            store, self.settings, self.root, self._scope_in(store), self.policy.hidden_ids(store)
        )

    # Notes on the disk

    def load(self, path: str, limit: int | None = None) -> Document:
        """Return the note at exactly this path, as it is on the disk now."""
        note = self.load_if_there(path, limit)
        if note is None:
            raise refs.not_found(path, [])
        return note

    def load_if_there(self, path: str, limit: int | None = None) -> Document | None:
        """Return None for a note that is gone or hidden. `limit` replaces `limits.note`."""
        most = limit or self.settings.limits_note
        if self.policy.hides_path(path):
            return None
        try:
            with open(self.root / path, "rb") as stream:
                too_large = os.fstat(stream.fileno()).st_size > most
                raw = b"" if too_large else stream.read()
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return None
        except OSError:
            if self.agent:
                return None  # What cannot be read may be private.
            raise
        if too_large:
            if self.agent:
                return None
            raise over_limit(path, "limits.sync" if limit else "limits.note", most)
        note = parse_note(path, raw, self.settings.limits_frontmatter)
        return note if self.policy.can_see(note) else None

    def load_attachment(self, ref: str) -> Document | None:
        """Return the text of the PDF or other document that has this path, or alone this name."""
        name = refs.bare(ref).removeprefix("./")
        if not is_document(name):
            return None
        paths = self.read(Snapshot.attachments)
        named = [name] if name in paths else [p for p in paths if f"/{p}".endswith(f"/{name}")]
        if len(named) > 1:
            raise refs.ambiguous(ref, sorted(named))
        if not named or self.policy.hides_path(named[0]) or self.hidden_attachments(set(named)):
            return None
        text = self._backend.read(lambda store: text_of(self._backend.index, store, named[0]))
        return None if text is None else parse_note(named[0], text)

    def hidden_attachments(self, paths: set[str]) -> set[str]:
        """Return those that the index takes for visible, though an ignored note names them."""
        return named_by_ignored(self.root, paths) if self.agent and paths else set()

    def resolve(self, ref: str) -> Document:
        """Return the one note that `ref` names."""
        return self.load(self.find(ref))

    def find(self, ref: str) -> str:
        """Return the path of the one note that `ref` names. An editor gives its full path."""
        if ref.startswith(f"{self.root}{os.sep}"):
            ref = "./" + ref.removeprefix(f"{self.root}{os.sep}")
        name = refs.bare(ref)
        if not name or len(name) > refs.LONGEST_REF or displayable(name) != name:
            raise invalid("that is not a ref", "give a note's path, id or title")
        refusal = None
        try:
            if path := self._as_path(ref) or self._as_path(name):
                return path
        except MdmemError as error:
            if error.code != "outside_vault":
                raise
            refusal = error  # Unless it is a title that only looks like a path.
        paths = self.read(lambda notes: refs.paths_named(notes, ref))
        if self._backend.index.watched and not (paths and all(map(self._exists, paths))):
            self.catch_up()
            paths = self.read(lambda notes: refs.paths_named(notes, ref))
        if len(paths) == 1:
            return paths[0]
        if paths:
            raise refs.ambiguous(ref, paths)
        if refusal:
            raise refusal
        if name.lower() in DAYS_AGO:
            return self._daily_note(name.lower())
        if not self.agent and os.path.isdir(self.root / name):
            hint = "name a note; `mdmem mv` also takes a folder"
            raise invalid(f"{name} is a folder", hint)
        if is_document(name):
            self._refuse_attachment(name.removeprefix("./"))
        raise refs.not_found(ref, self.read(lambda notes: refs.near_misses(notes, name)))

    def _refuse_attachment(self, name: str) -> None:
        """Say what is the matter with an attachment that was named as a note."""
        if self.load_attachment(name):
            hint = "it can be searched and shown, and the user can move it by its path"
            raise invalid(f"{name} is an attachment, and no note", hint)
        sql = "SELECT path, problem FROM files WHERE substr('/' || path, -length(?1)) = ?1"
        files = [] if self.agent else self._backend.read(lambda s: s.catalog.rows(sql, f"/{name}"))
        for path, problem in files:
            raise invalid(f"{path}: {problem or 'it has not been read yet'}", "see `mdmem index`")

    def daily_notes(self) -> DailyNotes:
        def owners(notes: Snapshot) -> list[str]:
            """An agent's notes must not decide where a person's diary goes."""
            return [path for key, path in notes.paths().items() if not notes.metadata_of(key).agent]

        return daily_notes_of(self.root, self.settings, partial(self.read, owners))

    def _daily_note(self, day: str) -> str:
        wanted = self.daily_notes().path_on(datetime.now() - timedelta(DAYS_AGO[day]))
        if path := self._as_path(wanted):
            return path
        hint = "`mdmem today` starts it" if day == "today" and not self.agent else ""
        raise MdmemError("not_found", f"{day} has no daily note", hint)

    def _as_path(self, name: str) -> str | None:
        root = self.root
        for suffix in ("", *NOTE_SUFFIXES):
            path = inside(root, name + suffix)
            if is_note(path) and self._exists(path):
                return as_on_disk(root, path)
        return None

    def _exists(self, path: str) -> bool:
        if not os.path.isfile(self.root / path):
            return False
        return not self.agent or self.load_if_there(path) is not None

    # Writing

    def require_writable(self) -> None:
        """Raise now what a transaction would, so that no long preparation is wasted."""
        if refusal := self._backend.checkout().read_only():
            raise refusal

    def check(self, change: Change, leaving: Container[str] = ()) -> Change:
        """Judge a change as a commit will, for a preview. The paths in `leaving` go with it."""
        return check_change(self.root, self.policy, change, leaving)

    @contextmanager
    def transaction(self) -> Iterator["Transaction"]:
        from mdmem.access.transaction import Transaction

        require_answers(self.caller.questions)
        with self._backend.writer(self.agent) as writer:
            yield Transaction(self._backend, self.policy, writer)
