"""What every command is given: its vault, its caller and its input."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mdmem.cli.output import safe, warn
from mdmem.config.dirs import AppDirs
from mdmem.config.location import VaultLocation, find_location
from mdmem.config.settings import Settings, load_settings
from mdmem.config.teams import joined_teams
from mdmem.errors import OWNERS_TERMINAL, forbidden, invalid, over_limit
from mdmem.projects.caller import (
    EVERY_PROJECT,
    Caller,
    agent_in_environment,
    session_in_environment,
)

if TYPE_CHECKING:
    from mdmem.api.vault import Vault
    from mdmem.daemon.client import Client
    from mdmem.remote.connection import Server


class App:
    def __init__(
        self,
        vault: str | None,
        cwd: str | None,
        environ: Mapping[str, str] = os.environ,
        client: Client | None = None,
    ) -> None:
        """The daemon gives its own `client`, and the variables of the command's caller."""
        self.named = vault
        self.cwd = cwd
        self.team: str | None = None
        self._environ = environ
        self._client = client
        self._used: VaultLocation | None = None

    @cached_property
    def server(self) -> Server | None:
        """Return the server to call, if any. An agent's shell follows its client's set-up."""
        from mdmem.remote.connection import kept_servers, server_at, server_in_use

        server = server_in_use(self.named, self.cwd, self._environ)
        agent, folder, *_ = self.caller
        if server or self.named or not (agent and folder and kept_servers(AppDirs())):
            return server
        from mdmem.clients.setup import server_of

        url = server_of(AppDirs(), agent, folder)
        return server_at(url, self._environ) if url else None

    def require_own_vault(self) -> None:
        if self.server:
            from mdmem.remote.protocol import only_on_server

            raise only_on_server(self.server.url)

    @cached_property
    def location(self) -> VaultLocation:
        return find_location(self.named, self.cwd, environ=self._environ)

    @cached_property
    def client(self) -> Client:
        from mdmem.daemon.client import Client

        return Client(self.location)

    @property
    def caller(self) -> Caller:
        folder = os.path.abspath(self.cwd or ".")
        agent, session = agent_in_environment(self._environ), session_in_environment(self._environ)
        return Caller(agent, folder, session, team=self.team)

    def require_owner(self, action: str) -> None:
        """Refuse an agent a command that reaches past the vault's own rules."""
        if self.caller.agent:
            raise forbidden(action, OWNERS_TERMINAL)

    @property
    def settings(self) -> Settings:
        return load_settings(self.location.dirs, self.location.root)

    def vault(self, project: str | None = None, *, every: bool = False) -> Vault:
        """Return the vault of `--project` or `--all`. Its calls go through the daemon."""
        from mdmem.api.vault import Vault
        from mdmem.cli.runner import CommandRunner
        from mdmem.daemon.client import Client

        caller = self._caller_in(project, every=every)
        if self.server:
            from mdmem.remote.runner import ServerRunner

            return Vault(ServerRunner(self.server), caller)
        location = self._location_of(caller)
        return Vault(CommandRunner(self._client or Client(location), self.ref), caller)

    def local_vault(self, project: str | None = None, *, every: bool = False) -> Vault:
        """Return the vault in this process, for work that needs its credentials or terminal."""
        self.require_own_vault()
        return self._in_process(self._caller_in(project, every=every))

    def vault_to_set_up(self) -> Vault:
        """Return the same for `init` and `config`, which a machine that uses a server has too."""
        return self._in_process(self.caller)

    def _in_process(self, caller: Caller) -> Vault:
        from mdmem.api.local import LocalRunner
        from mdmem.api.vault import Vault

        return Vault(LocalRunner(self._location_of(caller)), caller)

    def _caller_in(self, project: str | None, *, every: bool) -> Caller:
        if project and every:
            raise click.UsageError("give either --project or --all")
        if every:
            project = EVERY_PROJECT
        elif project and self._is_working_folder(project):
            project = os.path.abspath(project)
        return self.caller._replace(project=project)

    def _is_working_folder(self, project: str) -> bool:
        """Say whether `--project` is the path of a folder outside the vault."""
        is_path = project.startswith(".") or os.sep in project
        if not is_path or not os.path.isdir(project):
            return False
        return not Path(project).resolve().is_relative_to(self.location.root)

    def _location_of(self, caller: Caller) -> VaultLocation:
        """Return the vault's location. A route may send the caller's project to another vault."""
        if caller.project:
            self._used = find_location(self.named, self.cwd, caller.project)
        else:
            self._used = self.location
        return self._used

    def ref(self, typed: str) -> str:
        """Return a file that the shell completed in a subfolder as the vault names it."""
        root = self.location.root
        file = (Path(self.cwd or ".") / typed).absolute()
        if os.path.isabs(typed) or not os.path.isfile(file) or os.path.isfile(root / typed):
            return typed
        real = file.resolve()
        for vault in (self.location, *joined_teams(self.location)):
            if real.is_relative_to(vault.root):
                return vault.source.prefix + real.relative_to(vault.root).as_posix()
        return typed

    def mention_holds(self) -> None:
        """Say what sync is holding in the vault that the command has used, if it holds anything."""
        with suppress(OSError):
            if self._used and (notice := self._used.notice):
                warn(notice)
            for team in joined_teams(self._used) if self._used and not self.team else ():
                if team.notice:
                    warn(f"in {team.source.name}, {team.source.worded(team.notice)}")

    def confirms(self, question: str, *, yes: bool) -> bool:
        """Ask the user, unless `yes`. Without a terminal, the answer is no."""
        return yes or (sys.stdin.isatty() and click.confirm(safe(question), err=True))

    def text(self, argument: str) -> str:
        """Return `argument`, or standard input for `-`."""
        if argument != "-":
            return argument
        limit = self.settings.limits_note
        data = sys.stdin.buffer.read(limit + 1)
        if len(data) > limit:
            raise over_limit("the input", "limits.note", limit)
        try:
            return data.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise invalid("the input is not UTF-8 text", "convert it to UTF-8 first") from None
