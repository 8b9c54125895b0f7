"""The daemon: one for each vault, with the watcher, the warm model, the sync timer and a socket."""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib import import_module
from multiprocessing.connection import Listener
from typing import Any, NoReturn

from mdmem.base import wire
from mdmem.base.caller import Caller
from mdmem.base.errors import MdmemError, storage_errors
from mdmem.base.locks import locked
from mdmem.base.place import Place
from mdmem.base.settings import load_settings
from mdmem.base.version import __version__
from mdmem.daemon import control, heap
from mdmem.daemon.calls import perform
from mdmem.daemon.methods import WRITES
from mdmem.daemon.syncer import Syncer
from mdmem.daemon.watcher import Watcher
from mdmem.index.embedder import embedder_for
from mdmem.index.embedding import embed_pending
from mdmem.index.index import Index
from mdmem.index.models import NO_MODEL
from mdmem.memory.context import Context
from mdmem.memory.instruction_files import DIRECTIVES, rewrite_sections
from mdmem.vault import Vault

log = logging.getLogger("mdmem")

TICK_SECONDS = 1.0
REQUEST_SECONDS = 30.0
CAPTURE_SECONDS = 30.0
HOST_AFTER_SECONDS = 3.0
TAKEOVER_SECONDS = 10.0
FIRST_MODEL_RETRY_SECONDS, LONGEST_MODEL_RETRY_SECONDS = 30.0, 3600.0
# A service manager restarts a daemon that ends this way, and not one that the user stopped.
EXIT_RESTART = 75


def serve(place: Place, *, on_demand: bool, host: str) -> NoReturn:
    """Run until stopped. A daemon that is meant to stay takes over from an on-demand one.

    `host` names the module that serves a guest: a relay that keeps its channel open.
    """
    place.require_folder()
    heap.keep_small()
    if greeted := control.greet(place):
        if on_demand or not greeted[1]["on_demand"]:
            message = f"a daemon (process {greeted[1]['pid']}) already watches {place.root}"
            raise MdmemError("daemon", message, "`mdmem daemon stop` ends it")
        control.stop(greeted)
    with locked(place.state / "daemon.lock", TAKEOVER_SECONDS):
        code = Daemon(place, on_demand=on_demand, host=host).run()
        # A thread may be deep in the model, and the lock and channels must go with the process.
        logging.shutdown()
        os._exit(code)


class Daemon:
    def __init__(self, place: Place, *, on_demand: bool, host: str) -> None:
        self.place, self.on_demand, self.host = place, on_demand, host
        self.index = Index(place, load_settings(place.home, place.root))
        self.stopping = threading.Event()
        self.embed_due, self.capture_due = threading.Event(), threading.Event()
        self.syncer = Syncer(self._context, self.stopping)
        self.watcher = Watcher(self.index, self.stopping, self._edited, self.embed_due.set)
        self.last_active = time.monotonic()
        self.exit_code = 0
        self.model_fault: str | None = None
        self.capture_faults: list[str] = []
        self.serving = 0
        self.served = threading.Condition()
        self.until_exit = ExitStack()

    def _context(self) -> Context:
        return Context(self.place, self.index.settings, self.index)

    def _reload_settings(self) -> None:
        with suppress(
            MdmemError, OSError
        ):  # Every command reports the fault; the last good ones hold.
            settings = load_settings(self.place.home, self.place.root)
            if settings != self.index.settings:
                self.index.settings = settings
                self.syncer.resume()
                self.embed_due.set()

    def _edited(self) -> None:
        self.last_active = time.monotonic()
        self.syncer.edited()
        self.capture_due.set()

    def _thread(self, work: Callable[[], None]) -> threading.Thread:
        def keep_running() -> None:
            while not self.stopping.is_set():
                try:
                    work()
                except Exception:  # A bug in one job must not end the others, or go unrecorded.
                    log.exception("a background job failed")
                    self.stopping.wait(5 * TICK_SECONDS)

        thread = threading.Thread(target=keep_running, daemon=True)
        thread.start()
        return thread

    def run(self) -> int:
        address = wire.address_of(self.place)
        is_file = sys.platform != "win32"
        if is_file:
            with suppress(FileNotFoundError):
                os.unlink(address)
        listener = Listener(address, backlog=256)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: threading.Thread(target=self.stopping.set).start())
        log.info("watching %s (mdmem %s, process %d)", self.place.root, __version__, os.getpid())
        self._thread(lambda: self._accept(listener))
        self._thread(self._embed)
        self._thread(self._capture)
        # Once the first requests are served, so that the first guest does not wait for it.
        (loading := threading.Timer(HOST_AFTER_SECONDS, import_module, [self.host])).daemon = True
        loading.start()
        jobs = [self._thread(self.watcher.run), self._thread(self.syncer.run)]
        tidied = 0.0
        while not self.stopping.wait(TICK_SECONDS):
            if not self.place.state.is_dir() or (is_file and not os.path.exists(address)):
                log.warning("local state was removed")
                return EXIT_RESTART
            self._reload_settings()
            idle = time.monotonic() - self.last_active
            if tidied != (tidied := self.last_active):
                heap.give_back()
            if self.on_demand and not self.serving and idle > self.index.settings.daemon_idle:
                self.syncer.schedule.resume()
                self.syncer.edited()
                self.stopping.set()
        with self.served:
            if is_file:
                os.unlink(address)
            self.served.wait_for(lambda: not self.serving, REQUEST_SECONDS)
        self.syncer.wake.set()
        for job in jobs:
            job.join()
        # An edit may have come too late for the watcher, so there is always a last sync.
        self.syncer.sync()
        log.info("stopped")
        return self.exit_code

    def _embed(self) -> None:
        retry, tried = FIRST_MODEL_RETRY_SECONDS, (0.0, "")
        while not self.stopping.is_set():
            self.embed_due.wait(retry if self.model_fault else None)
            self.embed_due.clear()
            model = self.index.settings.search_model
            if model == NO_MODEL or (model == tried[1] and time.monotonic() < tried[0]):
                continue
            embedder = embedder_for(model, self.place.home.model_cache)
            try:
                with storage_errors():
                    embedder.load(download=True)
                    embed_pending(self.index, embedder, self._still_embedding)
                self.model_fault, retry = None, FIRST_MODEL_RETRY_SECONDS
            except MdmemError as error:
                log.warning("not embedding: %s", error)
                retry = min(retry * 2, LONGEST_MODEL_RETRY_SECONDS)
                self.model_fault, tried = str(error), (time.monotonic() + retry, model)

    def _capture(self) -> None:
        """What no hook asks for: idle sessions, summaries, and directives that have arrived."""
        self.capture_due.clear()
        try:
            with storage_errors():
                done = Vault(self.place, index=self.index).capture()
                rewrite_sections(self._context(), DIRECTIVES)
        except MdmemError:
            pass  # Every command reports what is wrong with the vault.
        else:
            for warning in done.warnings if done.warnings != self.capture_faults else ():
                log.warning(warning)
            self.capture_faults = done.warnings
            if any(not session.problem for session in done.queue):
                self.last_active = time.monotonic()
        self.stopping.wait(TICK_SECONDS)
        self.capture_due.wait(min(CAPTURE_SECONDS, self.index.settings.capture_idle))

    def _still_embedding(self, done: int, total: int) -> None:
        self.last_active = time.monotonic()

    def _accept(self, listener: Listener) -> None:
        channel = listener.accept()
        if not self._enter():
            channel.close()
            return
        threading.Thread(target=self._attend, args=[channel], daemon=True).start()

    def _attend(self, channel: wire.Channel) -> None:
        greeting = {"version": __version__, "pid": os.getpid(), "on_demand": self.on_demand}
        try:
            with ExitStack() as closing, suppress(*control.GONE):
                closing.callback(channel.close)
                wire.send(
                    channel,
                    greeting | {"watching": self.index.watched, "model_fault": self.model_fault},
                )
                request = wire.receive(channel, REQUEST_SECONDS)
                if request.get("stop"):
                    self.until_exit.push(closing.pop_all())
                    self.exit_code = EXIT_RESTART if request.get("upgrade") else 0
                    self.stopping.set()
                elif "guest" in request:
                    threading.Thread(
                        target=self._entertain,
                        args=[closing.pop_all(), channel, request["guest"]],
                        daemon=True,
                    ).start()
                else:
                    wire.send(channel, self._answer(request))
        finally:
            self._leave()

    def _entertain(
        self, closing: ExitStack, channel: wire.Channel, opening: dict[str, Any]
    ) -> None:
        """A guest does not keep the daemon from leaving, and comes back by itself."""
        with closing:
            import_module(self.host).host(self.place, channel, opening, self._answer_guest)

    def _answer_guest(self, request: dict[str, Any]) -> dict[str, Any]:
        if not self._enter():
            return {"error": MdmemError("daemon", "mdmem is restarting", "try again").to_json()}
        try:
            return self._answer(request)
        finally:
            self._leave()

    def _enter(self) -> bool:
        """Count a request as being served, unless the daemon is stopping."""
        with self.served:
            if self.stopping.is_set():
                return False
            self.serving += 1
            return True

    def _leave(self) -> None:
        with self.served:
            self.serving -= 1
            self.served.notify_all()

    def _answer(self, request: dict[str, Any]) -> dict[str, Any]:
        method = request["method"]
        self.syncer.offer(request["env"])
        if method != "status":
            self.last_active = time.monotonic()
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
                self.embed_due.set()
