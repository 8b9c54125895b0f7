"""Server-sent events. One loop looks for changes, however many pages are open."""

from collections.abc import AsyncIterator, Callable
from contextlib import suppress

import anyio

from mdmem.errors import MdmemError

LOOK_SECONDS = 0.5
KEEP_ALIVE_SECONDS = 20.0


class Live:
    def __init__(self, look: Callable[[], str]) -> None:
        self.look = look
        self.mark = ""
        self.listeners = 0
        self.closing = False
        self.changed = anyio.Event()

    async def watch(self) -> None:
        while True:
            with suppress(MdmemError, OSError):
                mark = await anyio.to_thread.run_sync(self.look) if self.listeners else ""
                if mark != self.mark or self.closing:
                    self.mark = mark
                    self.changed.set()
                    self.changed = anyio.Event()
            await anyio.sleep(LOOK_SECONDS)

    async def events(self) -> AsyncIterator[str]:
        self.listeners += 1
        try:
            sent = ""
            while not self.closing:
                changed = self.changed
                if self.mark == sent:
                    yield ": waiting\n\n"
                else:
                    sent = self.mark
                    yield f"data: {sent}\n\n"
                with anyio.move_on_after(KEEP_ALIVE_SECONDS):
                    await changed.wait()
        finally:
            self.listeners -= 1
