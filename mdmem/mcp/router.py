"""Which vault, and as whom, each of an agent's calls reaches. Routes can change between two."""

from pathlib import Path

from mdmem.api.vault import Vault
from mdmem.config.location import VaultLocation, find_location
from mdmem.daemon.client import Client, Environment
from mdmem.projects.caller import Caller


class Router:
    def __init__(
        self,
        named: str | None,
        caller: Caller,
        default: VaultLocation | None = None,
        environment: Environment | None = None,
    ) -> None:
        self.named = named
        self.caller = caller
        self.default = default
        self.environment = environment
        self.clients: dict[Path, Client] = {}

    def open(self, agent: str, session: str | None, project: str | None) -> Vault:
        location = find_location(self.named, self.caller.cwd, project, self.default)
        client = self.clients.setdefault(location.root, Client(location, self.environment))
        caller = Caller(agent, self.caller.cwd, session or self.caller.session, project)
        return client.vault(caller)
