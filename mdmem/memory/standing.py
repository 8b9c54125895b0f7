"""Which notes are current for a caller: in scope, not superseded, not expired, not closed."""

from datetime import datetime, timedelta
from functools import cached_property

from mdmem.index.store import Store
from mdmem.memory.context import Context
from mdmem.notes.dates import timestamp
from mdmem.search.graph import Graph

HANDOFF_LIFE = timedelta(days=14)


def _supersessions(store: Store) -> set[tuple[int, int]]:
    """Each old note with a new one. An agent's proposal replaces nothing until it is approved."""
    graph, paths = Graph(store, frozenset()), store.paths()
    pairs = {
        (found.note, new)
        for new, marks in store.marks().items()
        for ref in (() if marks.proposed and marks.agent else marks.supersedes)
        if (found := graph.resolve(paths[new], ref, None, False))
    }
    # Of two that name each other, neither can be told to be the old one.
    pairs = {(old, new) for old, new in pairs if (new, old) not in pairs}
    # An instruction gives way only to another, which the user has seen.
    directives = store.catalog.having("type", "directive")
    return {(old, new) for old, new in pairs if old not in directives or new in directives}


class Standing:
    def __init__(self, context: Context, store: Store) -> None:
        self.context, self.store, self.scope = context, store, context.scope_in(store)
        self.now = timestamp()

    @cached_property
    def out_of_scope(self) -> frozenset[int]:
        """Hidden, in another project, or narrowed to another branch or session."""
        scope = self.scope
        out = set(self.context.hidden(self.store))
        if not scope.everywhere:
            for project, members in scope.projects.members.items():
                out |= set() if scope.shows(project) else members
            here = {"branch": scope.branch, "session": scope.caller.session}
            for key, marks in self.store.marks().items():
                recorded = {"branch": marks.branch, "session": marks.session}.get(marks.scope or "")
                if (
                    recorded
                    and recorded != here[marks.scope or ""]
                    and scope.projects.owner(self.store.paths()[key])
                ):
                    out.add(key)
        return frozenset(out)

    @cached_property
    def successors(self) -> dict[int, list[int]]:
        """A note is superseded only for those who can see what replaces it, and only there."""
        found: dict[int, list[int]] = {}
        owner, paths = self.scope.projects.owner, self.store.paths()
        for old, new in sorted(
            self.store.cached("supersessions", lambda: _supersessions(self.store))
        ):
            applies = owner(paths[new]) in (None, owner(paths[old]), self.scope.project)
            if applies and new not in self.out_of_scope:
                found.setdefault(old, []).append(new)
        return found

    @cached_property
    def expired(self) -> set[int]:
        marks = self.store.marks().items()
        return {
            key for key, m in marks if m.forget_after and m.forget_after < self.now and not m.pinned
        }

    @cached_property
    def closed_handoffs(self) -> set[int]:
        store, oldest = self.store, timestamp(datetime.fromisoformat(self.now) - HANDOFF_LIFE)
        handoffs = store.cached(
            "handoffs", lambda: store.catalog.entries(store.catalog.having("type", "handoff"))
        )
        return {
            key
            for key, entry in handoffs.items()
            if (marks := store.marks_of(key)).accepted
            or (not marks.forget_after and entry.created < oldest)
        }

    def latest(self, note: int) -> set[int]:
        """The notes that stand in for a superseded one today, however many came between."""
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
        return next((reason for reason, notes in reasons.items() if note in notes), None)

    def left_out(self, *, inactive: bool = False) -> frozenset[int]:
        if inactive:
            return self.out_of_scope
        return self.out_of_scope.union(self.successors, self.expired, self.closed_handoffs)
