"""Changing a team's vault. Proposals and approvals stay in the user's own."""

from collections.abc import Callable

from mdmem.access.backend import Backend
from mdmem.access.change import Change
from mdmem.access.policy import Policy
from mdmem.access.team_directives import APPROVED, REJECTED, Decisions, wording_of
from mdmem.access.transaction import Transaction
from mdmem.config.teams import TEAMS_FOLDER
from mdmem.notes.document import Document
from mdmem.notes.names import new_id
from mdmem.projects.projects import projects_in
from mdmem.sync import messages
from mdmem.sync.writer import Write, Writer


class TeamTransaction(Transaction):
    """It holds the write locks of both vaults."""

    def __init__(
        self,
        backend: Backend,
        policy: Policy,
        writer: Writer,
        personal: Writer,
        is_rule: Callable[[Document], bool],
    ) -> None:
        super().__init__(backend, policy, writer)
        self._personal = personal
        self._is_rule = is_rule
        self._attachments: list[Write] = []

    def attach(self, path: str, data: bytes) -> None:
        """Add a file that is no note to the next commit."""
        self._policy.require_owner("give a team a file")
        self._attachments.append(Write(path, None, data))

    def _write(self, op: str, title: str, changes: list[Change], writes: list[Write]) -> None:
        personal = [write for write in writes if write.path.startswith(f"{TEAMS_FOLDER}/")]
        shared = [write for write in writes if write not in personal] + self._attachments
        decided = [(c.after, d) for c in changes if c.after and (d := self._decision(op, c))]
        if shared and (personal or decided):
            self.pair = self.pair or new_id()
        if shared:
            self._writer.write(op, title, shared, *self._trailers)
            self._backend.index_written(self._writer.checkout)
        self._attachments = []
        projects, decisions = self._backend.read(projects_in), Decisions(self._backend.location)
        for note, decision in decided:
            personal += decisions.writes(wording_of(note, projects), decision, note)
        if personal:
            paths = [self._backend.source.prefix + change.path for change in changes]
            verb = {"propose": "Propose a change to", "reject": "Reject"}.get(op, "Approve")
            own_op = op if op in ("propose", "approve", "reject") else "team"
            self._personal.write(own_op, messages.subject(verb, paths), personal, *self._trailers)

    def _decision(self, op: str, change: Change) -> str | None:
        """A person who shares a directive, or edits an approved one, has approved that text."""
        before, after = change.before, change.after
        if self._writer.checkout.agent or not after or not after.has_type("directive"):
            return None
        if op == "reject":
            return None if self._proposals.of(after) else REJECTED
        if op in ("approve", "share"):
            return APPROVED
        # A version from the past may be a teammate's.
        return APPROVED if before and op != "restore" and self._is_rule(before) else None
