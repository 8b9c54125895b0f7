"""Which vault, and as whom, each of an agent's calls reaches. Routes can change between two."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from mdmem.api.vault import Vault
from mdmem.config.location import VaultLocation, find_location
from mdmem.daemon.client import Client, Environment
from mdmem.git.repository import find_repository
from mdmem.projects.caller import Caller

if TYPE_CHECKING:
    from mdmem.remote.runner import ServerRunner


class Router:
    def __init__(
        self,
        named: str | None,
        caller: Caller,
        default: VaultLocation | None = None,
        environment: Environment | None = None,
        server: ServerRunner | None = None,
    ) -> None:
        self.named = named
        self.caller = caller
        self.default = default
        self.environment = environment
        self.server = server
        self.clients: dict[Path, Client] = {}
        self.folder: str | None = None
        """The folder that the client has open, if that is not where it started the server."""

    @property
    def is_adrift(self) -> bool:
        """Say whether the server was started on the agent's machine, but in no repository."""
        return bool(self.caller.cwd and not find_repository(Path(self.caller.cwd).resolve()))

    def open(self, agent: str, session: str | None, project: str | None) -> Vault:
        cwd = self.folder or self.caller.cwd
        caller = Caller(agent, cwd, session or self.caller.session, project)
        if self.server:
            return Vault(self.server, caller)
        location = find_location(self.named, cwd, project, self.default)
        client = self.clients.setdefault(location.root, Client(location, self.environment))
        return client.vault(caller)
