"""The MCP server that a relay's client talks to, inside the daemon."""

import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio

from mdmem.base import wire
from mdmem.base.caller import Caller
from mdmem.base.place import Place
from mdmem.daemon import control
from mdmem.daemon.client import Answer, Client
from mdmem.mcp.router import Router
from mdmem.mcp.server import serve


class _Lines:
    """A channel, as the SDK's transport expects standard input and output."""

    def __init__(self, channel: wire.Channel) -> None:
        self.channel = channel

    async def __aiter__(self) -> AsyncIterator[str]:
        with suppress(*control.GONE):
            while True:
                if sys.platform == "win32":  # A named pipe can be awaited only in a thread.
                    line = await anyio.to_thread.run_sync(self.channel.recv_bytes)
                else:
                    await anyio.wait_readable(self.channel.fileno())
                    line = self.channel.recv_bytes()
                yield line.decode(errors="replace")

    async def write(self, line: str) -> None:
        with suppress(*control.GONE):
            self.channel.send_bytes(line.encode())

    async def flush(self) -> None:
        pass


def host(place: Place, channel: wire.Channel, opening: dict[str, Any], answer: Answer) -> None:
    named = str(place.root) if opening["named"] else None
    default = Place(place.home, Path(opening["default"]))
    environment = {"settings": opening["settings"], "env": opening["env"]}
    router = Router(named, Caller(*opening["caller"]), default, environment)
    router.clients[place.root] = Client(place, environment, answer)
    serve(router, _Lines(channel), **opening["options"])
