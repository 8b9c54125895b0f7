"""The daemon's life: one for each vault, it starts the jobs, answers requests, and leaves."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from mdmem.base.caller import Caller
from mdmem.base.errors import MdmemError
from mdmem.base.locks import locked
from mdmem.base.place import Place
from mdmem.base.settings import load_settings, overrides_in, variable_of
from mdmem.base.version import __version__
from mdmem.daemon import control, heap
from mdmem.daemon.calls import perform
from mdmem.daemon.capture_job import CaptureJob
from mdmem.daemon.embedding_job import EmbeddingJob
from mdmem.daemon.methods import WRITES
from mdmem.daemon.reception import Message, Reception
from mdmem.daemon.syncer import Syncer
from mdmem.daemon.watcher import Watcher
from mdmem.index.index import Index
from mdmem.memory.context import Context
from mdmem.vault import Vault

log = logging.getLogger("mdmem")

TICK_SECONDS = 1.0
TAKEOVER_SECONDS = 10.0
LAST_SYNC_SECONDS = control.STOP_SECONDS / 3
# A service manager restarts a daemon that ends this way, and not one that the user stopped.
EXIT_RESTART = 75


def serve(place: Place, *, on_demand: bool, host: str) -> NoReturn:
    """Run until stopped. `host` names the module that serves a relayed MCP client."""
    place.require_folder()
    heap.keep_small()
    if greeted := control.greet(place) if on_demand else control.take_over(place):
        message = f"a daemon (process {greeted[1]['pid']}) already watches {place.root}"
        raise MdmemError("daemon", message, "`mdmem daemon stop` ends it")
    with locked(place.state / "daemon.lock", TAKEOVER_SECONDS):
        # It is kept to the end, as a listener that is freed removes whatever has its address.
        daemon = Daemon(place, on_demand=on_demand, host=host)
        code = daemon.run()
        # A thread may be deep in the model, and the lock and channels must go with the process.
        logging.shutdown()
        os._exit(code)


class Daemon:
    def __init__(self, place: Place, *, on_demand: bool, host: str) -> None:
        self.place, self.on_demand = place, on_demand
        self.index = Index(place, load_settings(place.home, place.root))
        self.leaving, self.stopping = threading.Event(), threading.Event()
        """It has been asked to go; and later, its jobs are to end."""
        self.last_active = time.monotonic()
        self.exit_code = 0
        self.syncer = Syncer(self._context, self.stopping)
        self.embedding = EmbeddingJob(self.index, self._active)
        self.capture = CaptureJob(self._context, self._active)
        self.watcher = Watcher(self.index, self.stopping, self._edited, self.embedding.due.set)
        self.reception = Reception(
            place, host, greeting=self._greeting, answer=self._answer, stop=self._stop
        )

    def run(self) -> int:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: threading.Thread(target=self.leaving.set).start())
        log.info("watching %s (mdmem %s, process %d)", self.place.root, __version__, os.getpid())
        for work in (self.reception.accept, self.embedding.run, self.capture.run):
            self._keep_running(work)
        awaited = (self.watcher.run, self.watcher.rescan, self.syncer.run)
        jobs = [self._keep_running(work) for work in awaited]
        tidied = 0.0
        while not self.leaving.wait(TICK_SECONDS):
            if not self.place.state.is_dir() or not self.reception.is_reachable:
                log.warning("local state was removed")
                return EXIT_RESTART
            self._reload_settings()
            if tidied != (tidied := self.last_active):
                heap.give_back()
            idle = time.monotonic() - self.last_active > self.index.settings.daemon_idle
            if self.on_demand and idle and not self.reception.serving:
                self.leaving.set()
        # A successor syncs as it starts, and its first caller is waiting.
        if syncs := self.exit_code != EXIT_RESTART:
            self.syncer.hurry(LAST_SYNC_SECONDS)  # A remote may be slow, so it still serves.
        self.reception.close()
        self.stopping.set()
        self.syncer.wake.set()
        for job in jobs:
            job.join()
        if syncs and self.syncer.schedule.first_edit is not None:
            self.syncer.sync()
        log.info("stopped")
        return self.exit_code

    def _keep_running(self, work: Callable[[], None]) -> threading.Thread:
        def repeat() -> None:
            while not self.stopping.is_set():
                try:
                    work()
                except Exception:  # A bug in one job must not end the others, or go unrecorded.
                    log.exception("a background job failed")
                    self.stopping.wait(5 * TICK_SECONDS)

        thread = threading.Thread(target=repeat, daemon=True)
        thread.start()
        return thread

    def _context(self) -> Context:
        return Context(self.place, self.index.settings, self.index)

    def _reload_settings(self) -> None:
        # Every command reports a fault in them. Here the last good ones hold.
        with suppress(MdmemError, OSError):
            settings = load_settings(self.place.home, self.place.root)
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
            "model_fault": self.embedding.fault,
            "variables": list(map(variable_of, overrides_in())),
        }

    def _answer(self, request: Message) -> Message:
        method = request["method"]
        self.syncer.offer(request["env"])
        if method != "status":
            self._active()
        if method is None:
            self._reload_settings()
            self.syncer.resume()
            return {"result": {}}
        try:
            vault = Vault(
                self.place,
                caller=Caller(*request["caller"]),
                overrides=request["settings"],
                index=self.index,
                hurry=self.syncer.hurry,
                git_env=self.syncer.working_env | request["env"],
            )
            return {"result": perform(vault, method, request["arguments"])}
        except MdmemError as error:
            return {"error": error.to_json()}
        except Exception as error:
            log.exception("%s failed", method)
            hint = f"this is a bug in mdmem; the traceback is in {control.log_of(self.place)}"
            return {"error": MdmemError("internal", repr(error), hint).to_json()}
        finally:
            if method in WRITES:
                self._edited()
                self.embedding.due.set()
