"""What a member of a team, and a member's agent, may do to the team's notes."""

from collections.abc import Sequence

from mdmem.access.backend import Backend
from mdmem.access.change import Change
from mdmem.access.policy import AgentPolicy, OwnerPolicy
from mdmem.errors import MdmemError, forbidden
from mdmem.notes.metadata import author_of, metadata_of


def check_shareable(name: str, data: bytes, known: bytes, patterns: Sequence[str]) -> None:
    """Refuse what must not reach a team, unless the team's `known` version has it already."""
    from mdmem.sync.gate.leaks import find_personal

    had = {leak.text for leak in find_personal(name, known, patterns)} if known else set()
    for leak in find_personal(name, data, patterns):
        if leak.text not in had:
            where = f"line {leak.line}" if leak.line else "the name"
            message = f"{where} of {name} has {leak.what}, so the team does not get it"
            raise MdmemError("private", message, "take that out first")


def _check_change(change: Change, backend: Backend) -> None:
    if change.after:
        known = change.before.raw if change.before else b""
        check_shareable(change.path, change.after.raw, known, backend.settings.privacy_patterns)


class MemberPolicy(OwnerPolicy):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def review(self, change: Change) -> Change:
        _check_change(change, self._backend)
        return change


class MembersAgentPolicy(AgentPolicy):
    """An agent can only propose a change to a note that the team has."""

    def review(self, change: Change) -> Change:
        before, after = change.before, change.after
        if not before or change.vacates or not after or not self.can_see(before):
            raise forbidden("add, move or remove a team's note", "ask the user, or supersede it")
        if before.raw == after.raw:
            return change
        if metadata_of(before).repos != metadata_of(after).repos:
            raise forbidden("change repos")
        if author_of(before) != author_of(after):
            raise forbidden("change who wrote a note")
        _check_change(change, self._backend)
        return change._replace(deferred=True)
