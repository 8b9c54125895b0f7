"""Which vault, and as whom, each of an agent's calls reaches. Routes can change between two."""

from pathlib import Path
from typing import Any

from mdmem.base.caller import Caller
from mdmem.base.place import Place, find_place
from mdmem.daemon.client import Client
from mdmem.mcp.schema import Call


class Router:
    def __init__(
        self,
        named: str | None,
        caller: Caller,
        default: Place | None = None,
        environment: dict[str, Any] | None = None,
    ) -> None:
        self.named, self.default, self.environment = named, default, environment
        self.caller = caller
        self.clients: dict[Path, Client] = {}

    def open(self, agent: str, session: str | None, project: str | None) -> Call:
        place = find_place(self.named, self.caller.cwd, project, self.default)
        client = self.clients.setdefault(place.root, Client(place, self.environment))
        caller = Caller(agent, self.caller.cwd, session or self.caller.session, project)

        def call(method: str, /, **arguments: Any) -> dict[str, Any]:
            if method == "status":
                return client.status(caller)
            return client.call(caller, method, **arguments)

        return call
