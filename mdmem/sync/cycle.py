"""One sync: recover, fetch, commit, merge, apply, push."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from mdmem.base.errors import MdmemError, storage_errors
from mdmem.notes.names import displayable
from mdmem.sync.apply import recover, retry_withheld
from mdmem.sync.checkout import Checkout
from mdmem.sync.health import Skipped, record_attempt, skipped_files
from mdmem.sync.history import log
from mdmem.sync.integrate import adopt_rules, integrate, rescue_strays
from mdmem.sync.local_changes import commit_local_changes
from mdmem.sync.messages import Mark
from mdmem.sync.outgoing import refuse_leaks
from mdmem.sync.policy import write_excludes
from mdmem.sync.remote import Remote, remote_of
from mdmem.sync.repo import Outrun

MOST_ROUNDS = 3
PACK_EVERY_SECONDS = 3600


@dataclass
class SyncReport:
    """`committed` and `pulled` are paths; `pushed` counts commits."""

    remote: bool = False
    committed: list[str] = field(default_factory=list)
    pulled: list[str] = field(default_factory=list)
    pushed: int = 0
    conflicts: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def run_cycle(
    checkout: Checkout,
    *,
    allow_deletes: bool = False,
    offline: bool = False,
    env: Mapping[str, str] | None = None,
) -> SyncReport:
    """If the remote fails, the local steps are still made before the error is raised."""
    if refusal := checkout.read_only():
        raise refusal
    with checkout.sync_lock():
        cycle = _Cycle(checkout, allow_deletes)
        try:
            with storage_errors():
                cycle.run(offline, env)
        except Exception as error:
            bug = MdmemError("internal", f"sync failed with {error!r}", "this is a bug in mdmem")
            with suppress(OSError):  # A full disk is better told than recorded.
                record_attempt(checkout, error if isinstance(error, MdmemError) else bug)
            raise
        if not offline:
            record_attempt(checkout, None)
    cycle.report.skipped = skipped_files(checkout)
    return cycle.report


class _Cycle:
    def __init__(self, checkout: Checkout, allow_deletes: bool) -> None:
        self.checkout, self.allow_deletes = checkout, allow_deletes
        self.report = SyncReport()
        self.refused_at: list[str | None] = []

    def run(self, offline: bool, env: Mapping[str, str] | None) -> None:
        checkout = self.checkout
        if pause := checkout.pause():
            raise pause
        write_excludes(checkout.repo, checkout.settings)
        for rounds_left in reversed(range(MOST_ROUNDS)):
            try:
                self._round(offline, env)
                break
            except Outrun:
                if not rounds_left:
                    raise
        self._pack()

    def _round(self, offline: bool, env: Mapping[str, str] | None) -> None:
        try:
            remote = None if offline else remote_of(self.checkout, env)
            theirs = remote.fetch() if remote else None
        except MdmemError:
            self._merge(None)
            raise
        self._merge(theirs)
        if remote:
            self._push(remote, theirs)

    def _merge(self, theirs: str | None) -> None:
        checkout, report = self.checkout, self.report
        marks: list[Mark] = []
        with checkout.write_lock():
            # The user may have started a rebase while the fetch was under way.
            if pause := checkout.pause():
                raise pause
            recover(checkout)
            if theirs == checkout.repo.head():
                theirs = None  # Whatever is committed below descends from it.
            if theirs:
                adopt_rules(checkout, theirs)
            retry_withheld(checkout)
            saved = commit_local_changes(checkout, allow_deletes=self.allow_deletes)
            report.committed += map(displayable, saved)
            if theirs:
                changes, marks = integrate(checkout, theirs)
                report.pulled += [displayable(change.path) for change in changes]
            marks += rescue_strays(checkout)
        report.conflicts += [displayable(mark.path) for mark in marks]

    def _push(self, remote: Remote, theirs: str | None) -> None:
        self.report.remote = True
        head = self.checkout.repo.head()
        if head and head != theirs:
            outgoing = log(self.checkout.repo, head, *([f"^{theirs}"] if theirs else []))
            refuse_leaks(self.checkout, outgoing, remote.tracking)
            try:
                remote.push(head)
            except Outrun as refusal:
                if self.refused_at == [theirs]:  # The remote has not moved, so nobody was first.
                    message = f"the remote refused the push ({refusal.reason})"
                    raise MdmemError("rejected", message, "check the repository there") from None
                self.refused_at = [theirs]
                raise
            self.report.pushed = len(outgoing)

    def _pack(self) -> None:
        """Let git pack its objects now and then. It decides whether there are enough."""
        checkout = self.checkout
        last = checkout.recall("packed").get("at")
        if last is None or abs(time.time() - last) > PACK_EVERY_SECONDS:
            checkout.remember("packed", {"at": time.time()}, durable=False)
            with suppress(MdmemError):  # The notes are synced either way.
                if last is not None:
                    checkout.git.run("gc", "--auto", "--quiet")
                # Without it, listing the latest commits in order reads all of them.
                checkout.git.run("commit-graph", "write", "--reachable", "--split")
