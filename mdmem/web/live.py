"""Server-sent events. One loop looks for changes, however many pages are open."""

from collections.abc import AsyncIterator, Callable
from contextlib import suppress

import anyio

from mdmem.base.errors import MdmemError

LOOK_SECONDS, KEEP_ALIVE_SECONDS = 0.5, 20.0


class Live:
    def __init__(self, look: Callable[[], str]) -> None:
        self.look, self.mark, self.listeners, self.closing = look, "", 0, False
        self.changed = anyio.Event()

    async def watch(self) -> None:
        while True:
            with suppress(MdmemError, OSError):
                mark = await anyio.to_thread.run_sync(self.look) if self.listeners else ""
                if mark != self.mark or self.closing:
                    self.mark, changed, self.changed = mark, self.changed, anyio.Event()
                    changed.set()
            await anyio.sleep(LOOK_SECONDS)

    async def events(self) -> AsyncIterator[str]:
        self.listeners += 1
        try:
            sent = ""
            while not self.closing:
                changed, news = self.changed, self.mark != sent
                sent = self.mark
                yield f"data: {sent}\n\n" if news else ": waiting\n\n"
                with anyio.move_on_after(KEEP_ALIVE_SECONDS):
                    await changed.wait()
        finally:
            self.listeners -= 1
