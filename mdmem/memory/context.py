"""Who is calling, about which vault, and what they may see."""

import glob
import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar, cast

from mdmem.base.caller import Caller
from mdmem.base.errors import MdmemError, over_limit
from mdmem.base.patterns import matcher
from mdmem.base.place import Place
from mdmem.base.redaction import Redactor
from mdmem.base.settings import Settings
from mdmem.index.index import Index
from mdmem.index.scan import is_ignored
from mdmem.index.store import Store
from mdmem.memory.checkouts import note_checkout
from mdmem.memory.projects import GLOBAL_FOLDER, projects_in
from mdmem.memory.scope import Scope
from mdmem.notes.document import Document, parse_note
from mdmem.notes.names import original_of
from mdmem.notes.write import read_if_there

if TYPE_CHECKING:
    from mdmem.sync.checkout import Checkout
    from mdmem.sync.operation import Operation

T = TypeVar("T")
Hurry = Callable[[float], bool]
"""Has the daemon sync now, and says whether that succeeded within so many seconds."""


@dataclass
class Context:
    """One call. With an `agent`, withheld notes do not exist; this is where that is decided."""

    place: Place
    settings: Settings
    index: Index
    caller: Caller = field(default_factory=Caller)
    hurry: Hurry | None = None

    def __post_init__(self) -> None:
        if self.agent and self.settings.damage:
            hint = "agents see nothing until it is corrected, since it says what is hidden"
            raise MdmemError("settings", self.settings.damage.partition(";")[0], hint)
        self._scope: Scope | None = None
        self._compared = False
        self.wrote = False

    @property
    def agent(self) -> str | None:
        return self.caller.agent

    @property
    def redact(self) -> Redactor:
        return Redactor(self.settings.privacy_patterns)

    def redact_if_agent(self, value: T) -> T:
        """A person's own words are never rewritten."""
        return cast(T, self.redact.within(value)) if self.agent else value

    def calling_as(self, **changes: str | None) -> "Context":
        other = replace(self, caller=self.caller._replace(**changes))
        other._compared = self._compared
        return other

    def read(self, work: Callable[[Store], T]) -> T:
        """Run `work` on a current index. One call compares the whole disk at most once."""
        if self._compared:
            self.index.catch_up()
            return self.index.use(work)
        self._compared = True
        return self.index.read(work)

    def scope_in(self, store: Store) -> Scope:
        projects = projects_in(store)
        if not self._scope or self._scope.projects is not projects:
            self._scope = Scope(self.place, self.settings, self.caller, projects)
            if self._scope.project and self._scope.work.root:
                note_checkout(self.place, self._scope.project, self._scope.work)
        self._compared = True
        return self._scope

    @property
    def scope(self) -> Scope:
        return self._scope or self.read(self.scope_in)

    def is_unasked(self, path: str) -> bool:
        """Whether `agents.inject` lets briefings and recall bring this path up."""
        return self._injected(path)

    @cached_property
    def _injected(self) -> Callable[[str], bool]:
        own = "/" + posixpath.join(glob.escape(self.settings.notes_root), GLOBAL_FOLDER)
        return matcher(tuple(own if p == GLOBAL_FOLDER else p for p in self.settings.agents_inject))

    def unasked(self, store: Store) -> frozenset[int]:
        """What briefings and recall draw on: this project's folder, and `agents.inject`."""
        scope, key = self.scope_in(store), (self.settings.agents_inject, self.settings.notes_root)

        def find() -> frozenset[int]:
            # Years of imported chats are as personal as a diary.
            chats = {
                k
                for k in store.catalog.having("type", "conversation")
                if not store.marks_of(k).pinned
            }
            return frozenset(store.by_path("unasked", self.is_unasked, key)) - chats

        listed = store.cached(("unasked notes", key), find)
        return (
            listed.union(scope.projects.members.get(scope.project, ())) if scope.project else listed
        )

    def _matches(self, path: str) -> bool:
        return any(map(matcher(self.settings.agents_hide), {path, original_of(path)}))

    def hides_path(self, path: str) -> bool:
        if not self.agent:
            return False
        withheld = self.scope.withholds(self.scope.projects.owner(path))
        return withheld or self._matches(path) or is_ignored(self.place.root, path)

    def hides(self, note: Document) -> bool:
        """A note and its conflict copies are versions of one thing, and are hidden together."""
        if not self.agent:
            return False
        if note.private or self.hides_path(note.path):
            return True
        return any(other.private for other in self._other_versions(note))

    def _other_versions(self, note: Document) -> list[Document]:
        original = self.place.root / original_of(note.path)
        copies = original.parent.glob(f"{glob.escape(original.stem)}.conflict-*")
        files = {original, *(file for file in copies if original_of(file.name) == original.name)}
        files.discard(self.place.root / note.path)
        return [parse_note(f.name, data) for f in files if (data := read_if_there(f)) is not None]

    def keep_copies_hidden(self, note: Document) -> None:
        """Moving or removing a private note would leave its conflict copy in the open."""
        if note.private and any(not other.private for other in self._other_versions(note)):
            message = f"{note.path} is private, and has a conflict copy that is hidden only with it"
            raise MdmemError("conflict", message, "settle that first; see `mdmem conflicts`")

    def guarded(self, store: Store) -> frozenset[int]:
        """The notes that no agent sees, wherever it works."""

        def find() -> frozenset[int]:
            paths, private = store.paths(), store.column("private")
            originals = {original_of(paths[key]) for key in private}
            copies = store.by_path("copies", lambda path: original_of(path) != path)
            return frozenset(private).union(
                (key for key in copies if original_of(paths[key]) in originals),
                filter(
                    None,
                    (store.catalog.key_of(original_of(paths[k])) for k in private.keys() & copies),
                ),
                store.by_path("matching", self._matches, self.settings.agents_hide),
            )

        return store.cached(("hidden", self.settings.agents_hide), find)

    def hidden(self, store: Store) -> frozenset[int]:
        """`hides`, for every note in the index."""
        if not self.agent:
            return frozenset()
        scope = self.scope_in(store)
        withheld = (keys for p, keys in scope.projects.members.items() if scope.withholds(p))
        return self.guarded(store).union(*withheld)

    def parse(self, path: str, raw: bytes) -> Document:
        if len(raw) > self.settings.limits_note:
            raise over_limit(path, "limits.note", self.settings.limits_note)
        return parse_note(path, raw, self.settings.limits_frontmatter)

    def load(self, path: str) -> Document:
        with open(self.place.root / path, "rb") as stream:
            return self.parse(path, stream.read(self.settings.limits_note + 1))

    @contextmanager
    def checkout(self) -> Iterator["Checkout"]:
        """Whatever is written through it is searchable afterwards."""
        from mdmem.sync.checkout import Checkout

        checkout = Checkout(self.place, self.settings, self.agent)
        try:
            yield checkout
        finally:
            self.index.hint(checkout.touched)
            self._scope = None if checkout.touched else self._scope
        if checkout.touched:
            self.wrote = True
            # The note is saved. After a fault the hint stays, and the next query reports it.
            with suppress(MdmemError):
                self.index.catch_up()

    @contextmanager
    def operation(self) -> Iterator["Operation"]:
        from mdmem.sync.operation import operation

        with suppress(MdmemError):  # A first index is long, and other writers must not wait on it.
            self.index.catch_up()
        with self.checkout() as checkout, operation(checkout) as started:
            self._scope, self._compared = None, False  # The lock may have been long in coming.
            yield started
