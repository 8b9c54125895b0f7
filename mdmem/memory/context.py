"""Who is calling, about which vault, and what they may see."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from mdmem.base.errors import MdmemError, over_limit
from mdmem.base.patterns import matcher
from mdmem.base.place import Place
from mdmem.base.settings import Settings
from mdmem.index.index import Index
from mdmem.index.scan import is_ignored
from mdmem.index.store import Store
from mdmem.notes.document import Document, parse_note
from mdmem.sync.checkout import Checkout
from mdmem.sync.operation import Operation, operation


@dataclass(frozen=True)
class Context:
    """One call. With an `agent`, hidden notes do not exist; this is where that is decided."""

    place: Place
    settings: Settings
    index: Index
    agent: str | None

    def __post_init__(self) -> None:
        if self.agent and self.settings.damage:
            hint = "agents see nothing until it is corrected, since it says what is hidden"
            raise MdmemError("settings", self.settings.damage.partition(";")[0], hint)

    def hides_path(self, path: str) -> bool:
        if not self.agent:
            return False
        return matcher(self.settings.agents_hide)(path) or is_ignored(self.place.root, path)

    def hides(self, note: Document) -> bool:
        return bool(self.agent) and (note.private or self.hides_path(note.path))

    def hidden(self, store: Store) -> frozenset[int]:
        if not self.agent:
            return frozenset()
        patterns = self.settings.agents_hide

        def find() -> frozenset[int]:
            matches = matcher(patterns)
            rows = store.catalog.rows("SELECT id, path, private FROM notes")
            return frozenset(key for key, path, private in rows if private or matches(path))

        return store.cached(("hidden", patterns), find)

    def parse(self, path: str, raw: bytes) -> Document:
        if len(raw) > self.settings.limits_note:
            raise over_limit(path, "limits.note", self.settings.limits_note)
        return parse_note(path, raw, self.settings.limits_frontmatter)

    def load(self, path: str) -> Document:
        with open(self.place.root / path, "rb") as stream:
            return self.parse(path, stream.read(self.settings.limits_note + 1))

    @contextmanager
    def checkout(self) -> Iterator[Checkout]:
        """Whatever is written through it is searchable afterwards."""
        checkout = Checkout(self.place, self.settings, self.agent)
        try:
            yield checkout
        finally:
            self.index.hint(checkout.touched)
        if checkout.touched:
            try:
                self.index.catch_up()
            except MdmemError:
                # The note is saved. The hint stays, and the next query reports the fault.
                return

    @contextmanager
    def operation(self) -> Iterator[Operation]:
        with self.checkout() as checkout, operation(checkout) as started:
            yield started
