"""One sync: recover, fetch, commit, merge, apply, screen, push."""

import time
from collections.abc import Mapping
from contextlib import suppress

from mdmem.errors import MdmemError, storage_errors
from mdmem.notes.names import displayable
from mdmem.results.sync import SyncReport
from mdmem.sync.apply import recover, retry_withheld
from mdmem.sync.checkout import Checkout
from mdmem.sync.devices import part_from_namesake
from mdmem.sync.gate.excludes import write_excludes
from mdmem.sync.gate.holds import Holds
from mdmem.sync.gate.mass_changes import flag_arrivals
from mdmem.sync.gate.notice import update_notice
from mdmem.sync.gate.strangers import is_meant_for_a_vault
from mdmem.sync.health import record_attempt, skipped_files
from mdmem.sync.history import Commit, log
from mdmem.sync.integrate import adopt_rules, integrate, merge_concurrent_edits, merged_commit
from mdmem.sync.local_changes import commit_local_changes
from mdmem.sync.messages import Mark
from mdmem.sync.push.protected import settle_review, tidy_branches, waiting_on_branch
from mdmem.sync.push.screen import screen
from mdmem.sync.push.send import send
from mdmem.sync.release import allow_mass_changes
from mdmem.sync.remote import Refused, Remote, how_to_confirm, remote_of
from mdmem.sync.repo import BlobChange, Outrun
from mdmem.sync.rewrite.cleanup import clean_up
from mdmem.sync.rewrite.follow import dropped_commits, follow_rewrite, learn_earlier_purges

MOST_ROUNDS = 3
PACK_EVERY_SECONDS = 3600


def run_cycle(
    checkout: Checkout,
    *,
    allow_deletes: bool = False,
    offline: bool = False,
    env: Mapping[str, str] | None = None,
) -> SyncReport:
    """Sync once. If the remote fails, the local steps are still made before the error is raised."""
    if refusal := checkout.read_only():
        raise refusal
    with checkout.sync_lock():
        return run_locked_cycle(checkout, allow_deletes=allow_deletes, offline=offline, env=env)


def run_locked_cycle(
    checkout: Checkout,
    *,
    allow_deletes: bool = False,
    offline: bool = False,
    env: Mapping[str, str] | None = None,
) -> SyncReport:
    """Do the same for a caller that holds the sync lock."""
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
    if waiting := waiting_on_branch(checkout):
        cycle.report.pushed = 0
        cycle.report.warnings.append(str(waiting))
    return cycle.report


class _Cycle:
    def __init__(self, checkout: Checkout, allow_deletes: bool) -> None:
        self.checkout, self.repo = checkout, checkout.repo
        self.allow_deletes = allow_deletes
        self.report = SyncReport()
        self.outrun_at: list[str | None] = []

    def run(self, offline: bool, env: Mapping[str, str] | None) -> None:
        checkout = self.checkout
        if pause := checkout.pause():
            raise pause
        write_excludes(self.repo, checkout.settings)
        for rounds_left in reversed(range(MOST_ROUNDS)):
            try:
                self._round(offline, env)
                break
            except Outrun:
                if not rounds_left:
                    raise
        self._pack()

    def _round(self, offline: bool, env: Mapping[str, str] | None) -> None:
        checkout = self.checkout
        try:
            remote = None if offline else remote_of(checkout, env)
            synced = self._last_synced() if remote else None
            theirs = remote.fetch() if remote else None
            if theirs and theirs != synced:
                self._refuse_stranger(theirs)
            elif synced and not theirs:
                self._refuse_emptied()
        except MdmemError:
            self._work_alone()
            raise
        if not remote:
            self._work_alone()
            return
        self.report.remote = True
        if theirs and (theirs != synced or not self._has(theirs)):
            try:
                outgoing = self._pull(remote, synced, theirs)
            except MdmemError as error:
                if error.code == "stranger":
                    self._work_alone()
                raise
        else:
            with checkout.write_lock():
                self._commit(None)
                outgoing = self._finish(theirs)
        self.report.warnings += tidy_branches(checkout, remote)
        if outgoing:
            self._push(remote, theirs, outgoing)

    def _last_synced(self) -> str | None:
        """Return the remote's head as this machine last merged or pushed it."""
        checkout = self.checkout
        fetched = checkout.published()
        synced = checkout.remote_state().get("synced")
        if synced == fetched or (synced and self.repo.resolve(synced)):
            return synced
        # It is recorded before the fetch, which a crash may follow.
        head = self.repo.head()
        synced = (
            next(iter(self.repo.merge_bases(head, fetched)), None) if head and fetched else None
        )
        checkout.update_remote_state(synced=synced)
        return synced

    def _has(self, commit: str) -> bool:
        head = self.repo.head()
        return bool(head and self.repo.is_ancestor(commit, head))

    def _refuse_stranger(self, theirs: str) -> None:
        """Stop before notes go into an unrelated repository that `init` was not told to use."""
        repo, head = self.repo, self.repo.head()
        if head and repo.merge_bases(head, theirs):
            return
        if self.checkout.remote_state().get("may_join") or is_meant_for_a_vault(repo.blobs(theirs)):
            return
        message = "the remote now holds an unrelated repository that is no vault"
        raise MdmemError("stranger", message, how_to_confirm(self.checkout.location))

    def _refuse_emptied(self) -> None:
        """People make a repository anew to be rid of a secret, which this history may hold."""
        if self.checkout.save_op != "init":
            hint = "run `mdmem init` to fill it from here; after a purge, do so where it was purged"
            raise MdmemError("no_branch", "the remote has become empty", hint)

    def _work_alone(self) -> None:
        with self.checkout.write_lock():
            self._commit(None)
            self._note([], merge_concurrent_edits(self.checkout))
            clean_up(self.checkout)

    def _commit(self, theirs: str | None) -> None:
        """Under the write lock, commit what was saved here, by the rules that `theirs` brings."""
        checkout = self.checkout
        # The user may have started a rebase while the fetch was under way.
        if pause := checkout.pause():
            raise pause
        recover(checkout)
        if theirs:
            adopt_rules(checkout, theirs)
        retry_withheld(checkout)
        saved = commit_local_changes(checkout)
        if self.allow_deletes:
            saved += allow_mass_changes(checkout)
        self.report.committed += map(displayable, saved)

    def _pull(self, remote: Remote, synced: str | None, theirs: str) -> list[Commit]:
        """Commit, and take `theirs` in. Return the commits to push."""
        checkout, repo = self.checkout, self.repo
        with checkout.write_lock():
            dropped = dropped_commits(checkout, remote.tracking, theirs, synced)
            if not synced:
                learn_earlier_purges(checkout, theirs)
            if not dropped:
                part_from_namesake(checkout, theirs)
            self._commit(theirs)
            screen(checkout, theirs, dropped)
            if dropped:
                self._note(*follow_rewrite(checkout, theirs, dropped))
                return self._finish_pull(synced, theirs)
            self._note(settle_review(checkout, theirs), [])
        # A long note takes a while to merge, and nobody need wait for that.
        merged, marks = merged_commit(checkout, theirs)
        with checkout.write_lock():
            if merged not in (theirs, repo.head()):
                self._commit(None)
            changes, more = integrate(checkout, merged)
            self._note(changes, marks + more)
            return self._finish_pull(synced, theirs)

    def _finish_pull(self, synced: str | None, theirs: str) -> list[Commit]:
        checkout = self.checkout
        if synced and synced != theirs:
            flag_arrivals(checkout, synced, theirs, log(self.repo, theirs, f"^{synced}"))
        checkout.update_remote_state(synced=theirs, may_join=None)
        holds = Holds(checkout)
        if holds.files or holds.arrived or checkout.load_state("withheld"):
            self._commit(None)  # The pull may have ended some, or begun some.
        return self._finish(theirs)

    def _finish(self, theirs: str | None) -> list[Commit]:
        """Under the write lock, make the last local steps, and return the commits to push."""
        checkout = self.checkout
        self._note([], merge_concurrent_edits(checkout))
        if theirs:
            self._note(settle_review(checkout, theirs), [])
        outgoing = screen(checkout, theirs)
        clean_up(checkout)
        update_notice(checkout)
        return outgoing

    def _note(self, changes: list[BlobChange], marks: list[Mark]) -> None:
        self.report.pulled += [displayable(change.path) for change in changes]
        self.report.conflicts += [displayable(mark.path) for mark in marks]

    def _push(self, remote: Remote, theirs: str | None, outgoing: list[Commit]) -> None:
        checkout = self.checkout
        try:
            send(checkout, remote, theirs, outgoing)
        except Outrun as refusal:
            # If the remote has not moved, nobody was first.
            if refusal.reason and self.outrun_at == [theirs]:
                raise Refused(refusal.reason, "check the repository there") from None
            self.outrun_at = [theirs]
            raise
        finally:
            if (pushed := checkout.published()) != theirs and pushed and self._has(pushed):
                checkout.update_remote_state(synced=pushed, may_join=None)
        self.report.pushed = len(outgoing)

    def _pack(self) -> None:
        """Let git pack its objects now and then. It decides whether there are enough."""
        checkout = self.checkout
        last = checkout.load_state("packed").get("at")
        if last is None or abs(time.time() - last) > PACK_EVERY_SECONDS:
            checkout.save_state("packed", {"at": time.time()}, durable=False)
            with suppress(MdmemError):  # The notes are synced either way.
                if last is not None:
                    checkout.git.run("gc", "--auto", "--quiet")
                # Without it, listing the latest commits in order reads all of them.
                checkout.git.run("commit-graph", "write", "--reachable", "--split")
