"""The daemon's life: one for each vault, it starts the jobs, answers requests, and leaves."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from mdmem.access.backend import Backend
from mdmem.access.view import VaultView
from mdmem.api.local import LocalRunner
from mdmem.api.operation import OPERATIONS, Call
from mdmem.config.location import VaultLocation
from mdmem.config.settings import Settings, load_settings, overrides_in, variable_of
from mdmem.daemon import control, heap
from mdmem.daemon.capture_job import CaptureJob
from mdmem.daemon.client import Environment
from mdmem.daemon.embedding_job import EmbeddingJob
from mdmem.daemon.listener import Hosts, Message, RequestListener
from mdmem.daemon.source_jobs import SourceJobs
from mdmem.daemon.syncer import Syncer
from mdmem.daemon.watcher import Watcher
from mdmem.errors import MdmemError
from mdmem.files.locks import locked
from mdmem.index.index import Index
from mdmem.index.indexes import Indexes
from mdmem.projects.caller import Caller
from mdmem.version import __version__

log = logging.getLogger("mdmem")

TICK_SECONDS = 1.0
TAKEOVER_SECONDS = 10.0
# A query lets go of the interpreter many times, and each time waits this long for a busy indexer.
SWITCH_SECONDS = 0.0005
LAST_SYNC_SECONDS = control.STOP_SECONDS / 3
# A service manager restarts a daemon that ends this way, and not one that the user stopped.
EXIT_RESTART = 75


def serve(location: VaultLocation, *, on_demand: bool, hosts: Hosts) -> NoReturn:
    """Run until stopped."""
    location.require_folder()
    heap.keep_small()
    sys.setswitchinterval(SWITCH_SECONDS)
    greeted = control.greet(location) if on_demand else control.take_over(location)
    if greeted:
        message = f"a daemon (process {greeted[1]['pid']}) already watches {location.root}"
        raise MdmemError("daemon", message, "`mdmem daemon stop` ends it")
    with locked(location.state / "daemon.lock", TAKEOVER_SECONDS):
        # It is kept to the end, as a listener that is freed removes whatever has its address.
        daemon = Daemon(location, on_demand=on_demand, hosts=hosts)
        code = daemon.run()
        # A thread may be deep in the model, and the lock and channels must go with the process.
        logging.shutdown()
        os._exit(code)


class Daemon:
    def __init__(self, location: VaultLocation, *, on_demand: bool, hosts: Hosts) -> None:
        self.location = location
        self.on_demand = on_demand
        self.index = Index(location, load_settings(location.dirs, location.root))
        self.indexes = Indexes(self.index, lambda: self.sources.follow())
        self.leaving = threading.Event()
        """It is set when the daemon has been asked to exit."""
        self.stopping = threading.Event()
        """It is set later, when the jobs are to end."""
        self.last_active = time.monotonic()
        self.exit_code = 0
        self.syncer = Syncer(self._view, self.stopping)
        self.embedding = EmbeddingJob(self.indexes, self._backend, self._active)
        self.capture = CaptureJob(self._view, self._active)
        self.watcher = Watcher(self.index, self.stopping, self._edited, self.embedding.due.set)
        self.sources: SourceJobs = SourceJobs(
            self.indexes, self._view, self._keep_running, self._indexed_elsewhere
        )
        self.listener = RequestListener(
            location, hosts, greeting=self._greeting, answer=self._answer, stop=self._stop
        )

    def run(self) -> int:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: threading.Thread(target=self.leaving.set).start())
        log.info("watching %s (mdmem %s, process %d)", self.location.root, __version__, os.getpid())
        for work in (self.listener.accept, self.embedding.run, self.capture.run):
            self._keep_running(work, self.stopping)
        awaited = (self.watcher.run, self.watcher.rescan, self.syncer.run)
        jobs = [self._keep_running(work, self.stopping) for work in awaited]
        self.sources.follow()
        tidied = 0.0
        while not self.leaving.wait(TICK_SECONDS):
            if not self.location.state.is_dir() or not self.listener.is_reachable:
                log.warning("local state was removed")
                return EXIT_RESTART
            self._reload_settings()
            if sys.platform != "win32":
                time.tzset()  # A laptop travels, and its days with it.
            self.sources.follow()
            if tidied != self.last_active:
                tidied = self.last_active
                heap.give_back()
            idle = time.monotonic() - self.last_active > self.index.settings.daemon_idle
            if self.on_demand and idle and not self.listener.serving:
                self.leaving.set()
        # A successor syncs as it starts, and its first caller is waiting.
        syncs = self.exit_code != EXIT_RESTART
        if syncs:
            self._sync_now(LAST_SYNC_SECONDS, True)  # A remote may be slow, so it still serves.
        self.listener.close()
        self.stopping.set()
        self.syncer.wake.set()
        self.sources.stop(TICK_SECONDS)
        for job in jobs:
            job.join()
        if syncs and self.syncer.schedule.first_edit is not None:
            self.syncer.sync()
        log.info("stopped")
        return self.exit_code

    def _keep_running(
        self, work: Callable[[], None], stopping: threading.Event
    ) -> threading.Thread:
        def repeat() -> None:
            while not stopping.is_set():
                try:
                    work()
                except Exception:  # A bug in one job must not end the others, or go unrecorded.
                    log.exception("a background job failed")
                    stopping.wait(5 * TICK_SECONDS)

        thread = threading.Thread(target=repeat, daemon=True)
        thread.start()
        return thread

    def _backend(self) -> Backend:
        return Backend(self.location, self.index, self._settings, indexes=self.indexes)

    def _view(self) -> VaultView:
        return VaultView(self._backend(), Caller())

    def _sync_now(self, patience: float, teams: bool) -> bool:
        if teams:
            return self.sources.sync_beside(self.syncer, patience)
        return self.syncer.sync_now(patience)

    def _indexed_elsewhere(self) -> None:
        self.embedding.due.set()
        self.capture.due.set()  # It rewrites instruction files, which hold a team's directives.

    def _settings(self) -> Settings:
        """Return the settings as they are now, so that no sync runs under rules a second old."""
        self._reload_settings()
        return self.index.settings

    def _reload_settings(self) -> None:
        # Every command reports a fault in them. Here the last good ones hold.
        with suppress(MdmemError, OSError):
            settings = load_settings(self.location.dirs, self.location.root)
            if settings != self.index.settings:
                self.index.settings = settings
                self.syncer.resume()
                self.embedding.due.set()

    def _active(self) -> None:
        self.last_active = time.monotonic()

    def _edited(self) -> None:
        self._active()
        self.syncer.edited()
        self.capture.due.set()

    def _stop(self, upgrade: bool) -> None:
        if upgrade and not self.leaving.is_set():
            self.exit_code = EXIT_RESTART
        self.leaving.set()

    def _greeting(self) -> Message:
        return {
            "version": __version__,
            "pid": os.getpid(),
            "on_demand": self.on_demand,
            "leaving": self.leaving.is_set(),
            "watching": self.index.watched,
            "watch_fault": self.watcher.fault,
            "time_zone": os.environ.get("TZ"),
            "model_fault": self.embedding.fault,
            "variables": list(map(variable_of, overrides_in())),
        }

    def _answer(self, call: Call | None, environment: Environment) -> Any:
        if call is None:
            self.sources.follow()
        syncers = [self.syncer, *self.sources.syncers]
        for syncer in syncers:
            syncer.offer(environment.connection)
        if call is None:
            self._active()
            self._reload_settings()
            for syncer in syncers:
                syncer.resume()
            return None
        operation = OPERATIONS[call.name]
        if operation.starts_daemon:
            self._active()
        runner = LocalRunner(
            self.location,
            overrides=environment.settings,
            indexes=self.indexes,
            sync_now=self._sync_now,
            git_env=self.syncer.working_env | environment.connection,
        )
        try:
            return runner.run(call)
        except MdmemError:
            raise
        except Exception as error:
            log.exception("%s failed", call.name)
            hint = f"this is a bug in mdmem; the traceback is in {control.log_of(self.location)}"
            raise MdmemError("internal", type(error).__name__, hint) from None
        finally:
            if operation.writes:
                self._edited()
                self.embedding.due.set()
