"""The daemon's job for work that no hook starts: idle sessions, summaries, and new directives."""

import logging
import threading
import time
from collections.abc import Callable

from mdmem.access.view import VaultView
from mdmem.capture.summariser import capture
from mdmem.errors import MdmemError, storage_errors
from mdmem.recall.instruction_files import refresh_sections

log = logging.getLogger("mdmem")

SHORTEST_PAUSE_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 30.0


class CaptureJob:
    def __init__(self, view: Callable[[], VaultView], on_work: Callable[[], None]) -> None:
        self.view = view
        self.on_work = on_work
        self.due = threading.Event()
        self.faults: list[str] = []

    def run(self) -> None:
        """Do one round, and wait for the next."""
        self.due.clear()
        try:
            with storage_errors():
                view = self.view()
                view.location.require_folder()
                done = capture(view, end=False, summarise=True)
                refresh_sections(view)
        except MdmemError:
            pass  # Every command reports what is wrong with the vault.
        else:
            if done.warnings != self.faults:
                for warning in done.warnings:
                    log.warning(warning)
            self.faults = done.warnings
            if any(not session.problem for session in done.queue):
                self.on_work()
        time.sleep(SHORTEST_PAUSE_SECONDS)
        self.due.wait(min(LONGEST_PAUSE_SECONDS, self.view().settings.capture_idle))
