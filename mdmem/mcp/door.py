"""Which vault, and as whom, each of an agent's calls reaches. Routes can change between two."""

import os
from pathlib import Path
from typing import Any

from mdmem.base.caller import Caller
from mdmem.base.home import Home
from mdmem.base.place import Place, find_place
from mdmem.base.routes import route_of
from mdmem.daemon.client import Client
from mdmem.mcp.schema import Call


class Door:
    def __init__(self, named: str | None, caller: Caller) -> None:
        self.named = named
        # A client that names no session starts a server for each.
        self.caller = caller._replace(session=caller.session or os.urandom(8).hex())
        self._clients: dict[Path, Client] = {}

    def _place(self, project: str | None) -> Place:
        """A client that starts its servers in no folder to speak of names one with each call."""
        here, folder = Path(self.caller.cwd or ".").resolve(), os.path.expanduser(project or "")
        if not self.named and os.path.isabs(folder) and not route_of(Home(), here):
            return find_place(route_of(Home(), Path(folder).resolve()), here)
        return find_place(self.named, here)

    def open(self, agent: str, session: str | None, project: str | None) -> Call:
        place = self._place(project)
        client = self._clients.setdefault(place.root, Client(place))
        caller = Caller(agent, self.caller.cwd, session or self.caller.session, project)

        def call(method: str, /, **arguments: Any) -> dict[str, Any]:
            if method == "status":
                return client.status(caller)
            return client.call(caller, method, **arguments)

        return call
