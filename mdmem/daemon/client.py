"""How a front end calls a vault: through its daemon when it can, else in its own process."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from mdmem.base import wire
from mdmem.base.caller import Caller
from mdmem.base.errors import MdmemError
from mdmem.base.place import Place
from mdmem.base.settings import overrides_in
from mdmem.base.version import __version__
from mdmem.daemon import control
from mdmem.daemon.methods import WRITES

if TYPE_CHECKING:
    from mdmem.index.index import Index

ANSWER_SECONDS = 900.0
Answer = Callable[[dict[str, Any]], dict[str, Any]]


def _is_older(version: str) -> bool:
    from packaging.version import Version

    return Version(version) < Version(__version__)


def _result_of(reply: dict[str, Any]) -> dict[str, Any]:
    if "error" in reply:
        raise MdmemError(**reply["error"])
    return dict(reply["result"])


class Client:
    def __init__(
        self, place: Place, environment: dict[str, Any] | None = None, inside: Answer | None = None
    ) -> None:
        """`environment` has the settings and variables of a caller in another process.

        `inside` answers a request at once, for a client that lives in the daemon.
        """
        self.place, self.environment, self.inside = place, environment, inside
        self._index: Index | None = None
        self._mutex = threading.Lock()

    def call(self, caller: Caller, method: str, /, **arguments: Any) -> dict[str, Any]:
        """The result of `Vault.method` as JSON. Asking for the status starts no daemon."""
        request = {"method": method, "arguments": arguments, "caller": caller}
        if self.inside and self.environment:
            return _result_of(self.inside(request | self.environment))
        had_folder = self.place.root.is_dir()
        if channel := self._channel(start=had_folder and method not in ("status", "retune")):
            try:
                return self._ask(channel, request)
            except control.GONE:
                if method in WRITES:
                    hint = "look at the note before repeating the change"
                    raise MdmemError("daemon", "the daemon ended during the write", hint) from None
        result = self._in_process(caller, method, arguments)
        if not had_folder and method in WRITES:
            self.nudge()
        return result

    def status(self, caller: Caller) -> dict[str, Any]:
        from mdmem.capture.activity import last_events
        from mdmem.daemon import service

        daemon = control.describe(self.place) | {"installed": service.is_installed(self.place)}
        return self.call(caller, "status") | {
            "daemon": daemon,
            "clients": last_events(self.place.home),
        }

    def nudge(self) -> bool:
        """Have a daemon running, and aware that the vault's setup may have changed."""
        try:
            channel = self._channel(start=self.place.root.is_dir())
            return bool(channel and self._ask(channel, {"method": None}) == {})
        except control.GONE:
            return False

    def _channel(self, *, start: bool) -> wire.Channel | None:
        """None if the work is to be done here, as when a daemon is silent or newer."""
        try:
            greeted = self._daemon(start=start) if control.is_enabled() else None
        except MdmemError:
            return None
        if greeted and greeted[1]["version"] != __version__:
            greeted[0].close()
            return None
        return greeted[0] if greeted else None

    def _daemon(self, *, start: bool) -> control.Greeted | None:
        greeted, on_demand = control.greet(self.place), True
        if greeted and greeted[1]["version"] != __version__ and _is_older(greeted[1]["version"]):
            from mdmem.daemon import service

            # A service manager starts its own again, which takes over from an on-demand one.
            on_demand = greeted[1]["on_demand"] or service.is_installed(self.place)
            control.stop(greeted, upgrade=True)
            greeted, start = None, True
        # A daemon would keep this one call's mode for as long as it lived.
        if not greeted and start and "sync.mode" not in overrides_in():
            return control.start(self.place, on_demand=on_demand)
        return greeted

    def _ask(self, channel: wire.Channel, request: dict[str, Any]) -> dict[str, Any]:
        own = self.environment or {
            "settings": overrides_in(),
            "env": control.connection_variables(),
        }
        try:
            wire.send(channel, request | own)
            reply = wire.receive(channel, ANSWER_SECONDS)
        finally:
            channel.close()
        return _result_of(reply)

    def _in_process(self, caller: Caller, method: str, arguments: dict[str, Any]) -> dict[str, Any]:
        from mdmem.base.settings import load_settings
        from mdmem.daemon.calls import perform
        from mdmem.index.index import Index
        from mdmem.vault import Vault

        settings = load_settings(self.place.home, self.place.root)
        with self._mutex:
            self._index = self._index or Index(self.place, settings)
            self._index.settings = settings
        return perform(
            Vault(
                self.place,
                caller=caller,
                overrides=self.environment["settings"] if self.environment else None,
                index=self._index,
            ),
            method,
            arguments,
        )
