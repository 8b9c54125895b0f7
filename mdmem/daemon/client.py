"""How a front end calls a vault: through its daemon when it can, else in its own process."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from mdmem.api.codec import decode, encode
from mdmem.api.operation import OPERATIONS, Call, Runner
from mdmem.api.vault import Vault
from mdmem.config.location import VaultLocation
from mdmem.config.settings import overrides_in
from mdmem.config.switches import uses_daemon
from mdmem.daemon import control, wire
from mdmem.errors import MdmemError
from mdmem.projects.caller import Caller
from mdmem.version import __version__

if TYPE_CHECKING:
    from mdmem.results.machine import MachineStatus

ANSWER_SECONDS = 900.0


class Environment(NamedTuple):
    """What a caller's variables say, which the daemon uses in place of its own."""

    settings: dict[str, str]
    connection: dict[str, str]

    @staticmethod
    def of(environ: Mapping[str, str]) -> Environment:
        return Environment(overrides_in(environ), control.connection_variables(environ))


Answer = Callable[[Call | None, Environment], Any]
"""Runs a call inside the daemon. With no call, it only wakes the daemon."""


def _is_older(version: str) -> bool:
    from packaging.version import Version

    return Version(version) < Version(__version__)


class Client:
    """A `Runner` that sends each call to the daemon, and starts one if none is running."""

    def __init__(
        self,
        location: VaultLocation,
        environment: Environment | None = None,
        inside: Answer | None = None,
    ) -> None:
        """`environment` is that of a caller in another process.

        `inside` answers a call at once, for a client that lives in the daemon.
        """
        self.location = location
        self._environment = environment
        self._inside = inside
        self._local: Runner | None = None
        self._mutex = threading.Lock()

    def vault(self, caller: Caller) -> Vault:
        return Vault(self, caller)

    def run(self, call: Call) -> Any:
        if self._inside and self._environment:
            return self._inside(call, self._environment)
        operation = OPERATIONS[call.name]
        had_folder = self.location.root.is_dir()
        start = had_folder and operation.starts_daemon
        is_dated = bool(call.kwargs.get("since") or call.kwargs.get("until"))
        if channel := self._channel(start=start, is_dated=is_dated):
            try:
                return self._ask(channel, call)
            except wire.GONE:
                if operation.writes:
                    hint = "look at the note before repeating the change"
                    raise MdmemError("daemon", "the daemon ended during the write", hint) from None
        result = self._local_runner().run(call)
        if not had_folder and operation.writes:
            self.wake_daemon()
        return result

    def close(self) -> None:
        if self._local:
            self._local.close()

    def status(self, caller: Caller) -> MachineStatus:
        """Return the vault's status, with that of the daemon and of the hooks."""
        from mdmem.capture.activity import last_events
        from mdmem.daemon import service
        from mdmem.results.machine import DaemonStatus, HookEvent, MachineStatus

        daemon = control.describe(self.location)
        daemon["installed"] = service.is_installed(self.location)
        return MachineStatus(
            **vars(self.vault(caller).status()),
            daemon=cast(DaemonStatus, daemon),
            clients=[HookEvent(**each) for each in last_events(self.location.dirs)],
        )

    def wake_daemon(self) -> bool:
        """Have a daemon running, and aware that the vault's setup may have changed."""
        try:
            channel = self._channel(start=self.location.root.is_dir())
            if channel:
                self._ask(channel, None)
        except wire.GONE:
            return False
        return channel is not None

    def _channel(self, *, start: bool, is_dated: bool = False) -> wire.Channel | None:
        """Return None if the work is to be done here, as when a daemon is silent or newer.

        A call that names days is also done here if the daemon's days start at another time.
        """
        try:
            greeted = self._daemon(start=start) if uses_daemon() else None
        except MdmemError:
            return None
        if not greeted:
            return None
        channel, greeting = greeted
        is_other_zone = greeting.get("time_zone") != os.environ.get("TZ")
        if greeting["version"] != __version__ or (is_dated and is_other_zone):
            channel.close()
            return None
        return channel

    def _daemon(self, *, start: bool) -> control.Greeted | None:
        greeted = control.greet(self.location)
        on_demand = True
        if greeted and greeted[1]["version"] != __version__ and _is_older(greeted[1]["version"]):
            from mdmem.daemon import service

            # A service manager starts its own again, which takes over from an on-demand one.
            on_demand = greeted[1]["on_demand"] or service.is_installed(self.location)
            control.stop(greeted, upgrade=True)
            greeted, start = None, True
        # A daemon would keep this one call's mode for as long as it lived.
        if not greeted and start and "sync.mode" not in overrides_in():
            return control.start(self.location, on_demand=on_demand)
        return greeted

    def _ask(self, channel: wire.Channel, call: Call | None) -> Any:
        environment = self._environment or Environment.of(os.environ)
        try:
            wire.send(channel, {"call": encode(call), "environment": environment})
            reply = wire.receive(channel, ANSWER_SECONDS)
        finally:
            channel.close()
        if "error" in reply:
            raise MdmemError(**reply["error"])
        return decode(reply["result"])

    def _local_runner(self) -> Runner:
        from mdmem.api.local import LocalRunner

        with self._mutex:
            if not self._local:
                overrides = self._environment.settings if self._environment else None
                self._local = LocalRunner(self.location, overrides=overrides)
            return self._local
