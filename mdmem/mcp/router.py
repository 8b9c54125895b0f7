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
        self.is_folder_given = False
        self.folder: str | None = None
        """The folder that the client has open, if that is not where it started the server."""

    @property
    def needs_roots(self) -> bool:
        """Say whether the server only happened to start in its folder, which is no repository."""
        cwd = self.caller.cwd
        return bool(cwd and not self.is_folder_given and not find_repository(Path(cwd).resolve()))

    def open(self, agent: str, session: str | None, project: str | None) -> Vault:
        cwd = self.folder or self.caller.cwd
        session = session or self.caller.session
        caller = self.caller._replace(agent=agent, cwd=cwd, session=session, project=project)
        if self.server:
            return Vault(self.server, caller)
        location = find_location(self.named, cwd, project, self.default)
        client = self.clients.setdefault(location.root, Client(location, self.environment))
        return client.vault(caller)
