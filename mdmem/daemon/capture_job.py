"""The daemon's job of what no hook asks for: idle sessions, summaries, and new directives."""

import logging
import threading
import time
from collections.abc import Callable

from mdmem.base.errors import MdmemError, storage_errors
from mdmem.memory.context import Context
from mdmem.memory.instruction_files import DIRECTIVES, rewrite_sections
from mdmem.vault import Vault

log = logging.getLogger("mdmem")

SHORTEST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 1.0, 30.0


class CaptureJob:
    def __init__(self, context: Callable[[], Context], on_work: Callable[[], None]) -> None:
        self.context, self.on_work = context, on_work
        self.due = threading.Event()
        self.faults: list[str] = []

    def run(self) -> None:
        """One round, and the wait for the next."""
        self.due.clear()
        try:
            with storage_errors():
                context = self.context()
                done = Vault(context.place, index=context.index).capture()
                rewrite_sections(context, DIRECTIVES)
        except MdmemError:
            pass  # Every command reports what is wrong with the vault.
        else:
            for warning in done.warnings if done.warnings != self.faults else ():
                log.warning(warning)
            self.faults = done.warnings
            if any(not session.problem for session in done.queue):
                self.on_work()
        time.sleep(SHORTEST_PAUSE_SECONDS)
        self.due.wait(min(LONGEST_PAUSE_SECONDS, self.context().settings.capture_idle))
