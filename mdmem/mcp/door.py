"""Which vault, and as whom, each of an agent's calls reaches. Routes can change between two."""

import os
from pathlib import Path
from typing import Any

from mdmem.base.caller import Caller
from mdmem.base.place import Place, find_place
from mdmem.daemon.client import Client
from mdmem.mcp.schema import Call


class Door:
    def __init__(self, named: str | None, caller: Caller, default: Place | None = None) -> None:
        self.named, self.default = named, default
        # A client that names no session starts a server for each.
        self.caller = caller._replace(session=caller.session or os.urandom(8).hex())
        self._clients: dict[Path, Client] = {}

    def open(self, agent: str, session: str | None, project: str | None) -> Call:
        place = find_place(self.named, self.caller.cwd, project, self.default)
        client = self._clients.setdefault(place.root, Client(place))
        caller = Caller(agent, self.caller.cwd, session or self.caller.session, project)

        def call(method: str, /, **arguments: Any) -> dict[str, Any]:
            if method == "status":
                return client.status(caller)
            return client.call(caller, method, **arguments)

        return call
