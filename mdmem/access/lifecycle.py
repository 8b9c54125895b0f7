"""Which notes are current for a caller: in scope, not superseded, not expired, not closed."""

from collections.abc import Callable, Container
from datetime import datetime, timedelta
from functools import cached_property

from mdmem.config.sources import REPO_DOCS
from mdmem.index.store import Store
from mdmem.notes.dates import timestamp
from mdmem.notes.metadata import Metadata
from mdmem.projects.scope import Scope
from mdmem.search.graph import Graph

HANDOFF_LIFE = timedelta(days=14)


def _supersessions(store: Store) -> set[tuple[int, int]]:
    """Return each old note with a new one. A proposal replaces nothing until it is approved."""
    graph, paths = Graph(store, frozenset()), store.paths()
    pairs = set()
    for new, metadata in store.metadata().items():
        if metadata.proposed:
            continue
        for ref in metadata.supersedes:
            # An editor that renames a note repairs no frontmatter, and git knows where it went.
            if old := graph.resolve(paths[new], ref, None, False) or graph.find_from_outside(ref):
                pairs.add((old.note, new))
    # Of two that name each other, neither can be told to be the old one.
    pairs = {(old, new) for old, new in pairs if (new, old) not in pairs}
    directives = store.catalog.having("type", "directive")
    return {pair for pair in pairs if may_replace(*pair, directives, store.metadata_of)}


def may_replace(
    old: int, new: int, directives: Container[int], metadata_of: Callable[[int], Metadata]
) -> bool:
    """An instruction gives way only to another, which the user has seen, and a pin to no agent."""
    overrides_user = metadata_of(old).pinned_by_user and metadata_of(new).agent
    return new in directives or not (old in directives or overrides_user)


class Lifecycle:
    def __init__(
        self, store: Store, scope: Scope, hidden: frozenset[int], unapproved: frozenset[int]
    ) -> None:
        self._unapproved = unapproved
        self._store = store
        self._scope = scope
        self._hidden = hidden
        self._now = timestamp()

    @cached_property
    def out_of_scope(self) -> frozenset[int]:
        """The notes that are hidden, in another project, or for another branch or session."""
        scope = self._scope
        if scope.everywhere:
            return self._hidden
        out = set(self._hidden)
        for project, members in scope.projects.members.items():
            if not scope.shows(project):
                out |= members
        for key, metadata in self._store.metadata().items():
            if metadata.scope == "branch":
                recorded, here = metadata.branch, scope.branch
            elif metadata.scope == "session":
                recorded, here = metadata.session, scope.caller.session
            else:
                continue
            if recorded and recorded != here and scope.projects.owner(self._store.paths()[key]):
                out.add(key)
        return frozenset(out)

    @cached_property
    def successors(self) -> dict[int, list[int]]:
        """The notes that replace each superseded one, for those who can see them."""
        found: dict[int, list[int]] = {}
        store, scope = self._store, self._scope
        owner, paths = scope.projects.owner, store.paths()
        for old, new in sorted(store.dated("supersessions", lambda: _supersessions(store))):
            applies = owner(paths[new]) in (None, owner(paths[old]), scope.project)
            waits = new in self._unapproved and old not in self._unapproved
            if applies and not waits and new not in self.out_of_scope:
                found.setdefault(old, []).append(new)
        return found

    @cached_property
    def expired(self) -> set[int]:
        return {
            key
            for key, metadata in self._store.metadata().items()
            if metadata.forget_after and metadata.forget_after < self._now and not metadata.pinned
        }

    @cached_property
    def ended(self) -> dict[int, str]:
        """A repository's decision records that are superseded or rejected, by their own word."""
        if self._store.source != REPO_DOCS:
            return {}
        return {key: each.status for key, each in self._store.metadata().items() if each.status}

    @cached_property
    def closed_handoffs(self) -> set[int]:
        store = self._store
        oldest = timestamp(datetime.fromisoformat(self._now) - HANDOFF_LIFE)
        handoffs = store.cached(
            "handoffs", lambda: store.catalog.entries(store.catalog.having("type", "handoff"))
        )
        closed = set()
        for key, entry in handoffs.items():
            metadata = store.metadata_of(key)
            if metadata.accepted or (not metadata.forget_after and entry.date < oldest):
                closed.add(key)
        return closed

    def latest(self, note: int) -> set[int]:
        """Return the notes that stand in for a superseded one, however many came between."""
        line = list(self.successors.get(note, ()))
        for each in line:
            line += [new for new in self.successors.get(each, ()) if new not in line]
        return {each for each in line if each not in self.successors} or set(line) - {note}

    def why_inactive(self, note: int) -> str | None:
        reasons = {
            "superseded": self.successors,
            "expired": self.expired,
            "closed": self.closed_handoffs,
        }
        return next(
            (reason for reason, notes in reasons.items() if note in notes), self.ended.get(note)
        )

    def left_out(self, *, inactive: bool = False) -> frozenset[int]:
        """Return what searches and listings leave out; with `inactive`, only for its scope."""
        if inactive:
            return self.out_of_scope
        return self.out_of_scope.union(
            self.successors, self.expired, self.closed_handoffs, self.ended
        )
