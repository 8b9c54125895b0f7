"""The MCP server that a relay's client talks to, inside the daemon."""

from __future__ import annotations

import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio

from mdmem.config.location import VaultLocation
from mdmem.daemon import wire
from mdmem.daemon.client import Answer, Client, Environment
from mdmem.mcp.router import Router
from mdmem.mcp.server import serve
from mdmem.projects.caller import Caller


class _Lines:
    """An adapter that makes a channel look like standard input and output to the SDK."""

    def __init__(self, channel: wire.Channel) -> None:
        self.channel = channel

    async def __aiter__(self) -> AsyncIterator[str]:
        with suppress(*wire.GONE):
            while True:
                if sys.platform == "win32":  # A named pipe can be awaited only in a thread.
                    line = await anyio.to_thread.run_sync(self.channel.recv_bytes)
                else:
                    await anyio.wait_readable(self.channel.fileno())
                    line = self.channel.recv_bytes()
                yield line.decode(errors="replace")

    async def write(self, line: str) -> None:
        with suppress(*wire.GONE):
            self.channel.send_bytes(line.encode())

    async def flush(self) -> None:
        pass


def host(
    location: VaultLocation, channel: wire.Channel, opening: dict[str, Any], answer: Answer
) -> None:
    named = str(location.root) if opening["named"] else None
    default = VaultLocation(location.dirs, Path(opening["default"]))
    environment = Environment(opening["settings"], opening["env"])
    router = Router(named, Caller(*opening["caller"]), default, environment)
    router.is_folder_given = opening["is_folder_given"]
    router.clients[location.root] = Client(location, environment, answer)
    serve(router, _Lines(channel), **opening["options"])
