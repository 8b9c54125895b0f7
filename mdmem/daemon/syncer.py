"""When the daemon syncs: once edits settle, on a timer, and with backoff after a failure."""

import logging
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future

from mdmem.access.sync import sync
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError, storage_errors
from mdmem.sync.gate.verdicts import SAVING
from mdmem.sync.local_changes import EMPTY_GRACE_SECONDS

log = logging.getLogger("mdmem")

FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 5.0, 900.0
# Someone who types without a pause is still synced this often.
LONGEST_SETTLE_SECONDS = 30.0
TICK_SECONDS = 5.0
SLEEP_GAP_SECONDS = 30.0
MOST_OFFERS = 3
# Hosts ask for at most six pushes a minute. Two may come close together.
PUSHES_IN_SPAN, PUSH_SPAN_SECONDS = 2, 20.0
_CONNECTION_CAUSES = ("credentials", "certificate", "offline")
_LOCAL_CAUSES = ("paused", "git_locked", "outrun")
_NOTHING_TO_DO = ("not_initialised", "sync_off", "read_only")


def network_state() -> object:
    import psutil

    return {(name, each.address) for name, some in psutil.net_if_addrs().items() for each in some}


class Schedule:
    """Times are in seconds on a steady clock."""

    def __init__(self) -> None:
        self.next_sync = 0.0
        self.failures = 0
        self.first_edit: float | None = None
        self.last_edit = 0.0
        self.pushes: deque[float] = deque(maxlen=PUSHES_IN_SPAN)

    def edited(self, now: float) -> None:
        self.first_edit = now if self.first_edit is None else self.first_edit
        self.last_edit = now

    def due(self, settle: float) -> float:
        if self.first_edit is None:
            return self.next_sync
        settled = min(
            self.last_edit + settle, self.first_edit + max(LONGEST_SETTLE_SECONDS, settle)
        )
        return min(self.next_sync, settled)

    def backing_off(self, now: float) -> bool:
        """Say whether the remote is to be left alone. Edits are committed all the same."""
        return self.failures > 0 and now < self.next_sync

    def next_push(self) -> float:
        """Return when a push is next allowed. Until then, edits are only committed."""
        is_full = len(self.pushes) == PUSHES_IN_SPAN
        return self.pushes[0] + PUSH_SPAN_SECONDS if is_full else 0.0

    def succeeded(self, now: float, interval: float) -> None:
        self.failures, self.next_sync = 0, now + interval

    def failed(self, now: float) -> None:
        wait = min(FIRST_RETRY_SECONDS * 2 ** min(self.failures, 20), LONGEST_RETRY_SECONDS)
        self.failures, self.next_sync = self.failures + 1, now + wait

    def resume(self) -> None:
        self.failures, self.next_sync = 0, 0.0


class Syncer:
    def __init__(self, view: Callable[[], VaultView], stopping: threading.Event) -> None:
        self.view, self.stopping = view, stopping
        self.schedule = Schedule()
        self.wake = threading.Event()
        self.working_env: dict[str, str] = {}
        self.offers: list[dict[str, str]] = []
        self.network: object = None
        self.last_fault = ""
        self.started: float | None = None
        self.waiting: list[Future[bool]] = []

    @property
    def is_healthy(self) -> bool:
        """Whether the last sync succeeded, and no slow one is under way."""
        is_slow = self.started is not None and time.monotonic() - self.started > TICK_SECONDS
        return not (self.schedule.failures or is_slow)

    def request(self) -> "Future[bool]":
        self.waiting.append(outcome := Future[bool]())
        self.wake.set()
        return outcome

    def sync_now(self, patience: float) -> bool:
        """Sync now. The cycle goes on if it outlasts the caller's patience."""
        try:
            return self.request().result(patience)
        except TimeoutError:
            return False

    def edited(self) -> None:
        self.schedule.edited(time.monotonic())
        self.wake.set()

    def resume(self) -> None:
        self.schedule.resume()
        self.wake.set()

    def offer(self, env: dict[str, str]) -> None:
        """Keep a caller's ssh agent, proxy and certificates, to try if the present ones fail."""
        whole = {name: "" for name in os.environ if name.lower().endswith("_proxy")} | env
        if whole not in self.offers and any(
            os.environ.get(name, "") != whole[name] for name in whole
        ):
            self.offers = [whole, *self.offers][:MOST_OFFERS]
            if self.schedule.failures:
                self.resume()

    def run(self) -> None:
        while not self.stopping.is_set():
            wait = self.schedule.due(self.view().settings.sync_settle) - time.monotonic()
            if wait <= 0 or self.waiting:
                self._sync_for(self.waiting[:])
                continue
            before = time.time()
            self.wake.wait(min(wait, TICK_SECONDS))
            self.wake.clear()
            # The steady clock stops while a laptop sleeps, and the wall clock does not.
            slept = time.time() - before > TICK_SECONDS + SLEEP_GAP_SECONDS
            if slept or (self.schedule.failures and network_state() != self.network):
                self.schedule.resume()

    def _sync_for(self, callers: "list[Future[bool]]") -> None:
        del self.waiting[: len(callers)]
        failures = self.schedule.failures
        if callers:
            self.schedule.resume()
        # While a failing remote is tried again, it stays known as one.
        self.started = -math.inf if failures else time.monotonic()
        try:
            self.sync(paced=not callers)
        finally:
            self.started = None
            for outcome in callers:
                outcome.set_result(not self.last_fault and not self.schedule.failures)

    def sync(self, *, paced: bool = True) -> None:
        schedule, view = self.schedule, self.view()
        offline = schedule.backing_off(time.monotonic())
        if paced and not offline and time.monotonic() < schedule.next_push():
            offline, schedule.next_sync = True, schedule.next_push()
        schedule.first_edit = None
        try:
            self._cycle(view, offline=offline)
        except MdmemError as error:
            if error.code in _NOTHING_TO_DO:
                schedule.succeeded(time.monotonic(), view.settings.sync_interval)
            elif error.code in _LOCAL_CAUSES:
                schedule.succeeded(time.monotonic(), min(view.settings.sync_interval, TICK_SECONDS))
            elif not offline:
                schedule.failed(time.monotonic())
                self.network = network_state()
            if str(error) != self.last_fault:
                log.warning("not syncing %s: %s", view.root, error)
            self.last_fault = str(error)
        except Exception:
            schedule.failed(time.monotonic())
            self.network = network_state()
            raise
        else:
            if not offline:
                self.last_fault = ""
                schedule.succeeded(time.monotonic(), view.settings.sync_interval)

    def _cycle(self, view: VaultView, *, offline: bool) -> None:
        def attempt(env: dict[str, str]) -> None:
            with storage_errors():
                report = sync(view, offline=offline, env=env)
            if report.remote:
                self.working_env = env
            if report.pushed:
                self.schedule.pushes.append(time.monotonic())
            if report.committed or report.pulled or report.pushed:
                counts = len(report.committed), len(report.pulled), report.pushed
                log.info("committed %d files, pulled %d files, pushed %d commits", *counts)
            if any(skipped.kind == SAVING for skipped in report.skipped):
                self.schedule.edited(time.monotonic() + EMPTY_GRACE_SECONDS)

        candidates = [self.working_env]
        candidates += [env for env in (*self.offers, {}) if env != self.working_env]
        for env in candidates:
            try:
                attempt(env)
                return
            except MdmemError as error:
                if env is candidates[-1] or error.code not in _CONNECTION_CAUSES:
                    raise
