"""The daemon's end of the socket. A channel brings a call, a command, an MCP client or a stop."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib import import_module
from multiprocessing.connection import Listener
from typing import Any, NamedTuple

from mdmem.api.codec import decode, encode
from mdmem.api.operation import Call
from mdmem.config.location import VaultLocation
from mdmem.daemon import wire
from mdmem.daemon.address import address_file_of, address_of
from mdmem.daemon.client import Answer, Environment
from mdmem.errors import MdmemError
from mdmem.files.state import write_state
from mdmem.projects.caller import Caller

Message = dict[str, Any]
REQUEST_SECONDS = 30.0
# Long enough for a document's conversion, which `limits.seconds` bounds.
LONGEST_WAIT_SECONDS = 120.0
LOAD_HOST_AFTER_SECONDS = 3.0
_IS_FILE = sys.platform != "win32"


class Hosts(NamedTuple):
    """The front ends that run inside the daemon, as the names of modules with a `host` function."""

    mcp: str
    commands: str


class RequestListener:
    def __init__(
        self,
        location: VaultLocation,
        hosts: Hosts,
        *,
        greeting: Callable[[], Message],
        answer: Answer,
        stop: Callable[[bool], None],
    ) -> None:
        """Start listening on the vault's socket.

        The argument to `stop` says whether the stop is for an upgrade.
        """
        self.location = location
        self.hosts = hosts
        self.address = address_of(location)
        self.greeting, self.answer, self.stop = greeting, answer, stop
        self.serving = 0
        self.closed = False
        self.served = threading.Condition()
        self.until_exit = ExitStack()
        if _IS_FILE:
            with suppress(FileNotFoundError):
                os.unlink(self.address)
        self.listener = Listener(self.address, backlog=256)
        self.socket_file = os.stat(self.address) if _IS_FILE else None
        write_state(address_file_of(location), os.fsencode(self.address), durable=False)
        # Once the first requests are served, so that the first relay does not wait for it.
        loading = threading.Timer(LOAD_HOST_AFTER_SECONDS, import_module, [hosts.mcp])
        loading.daemon = True
        loading.start()

    @property
    def is_reachable(self) -> bool:
        """Tell whether the socket's file is still ours: not removed, nor remade by another."""
        with suppress(OSError):
            return not self.socket_file or os.path.samestat(os.stat(self.address), self.socket_file)
        return False

    def close(self) -> None:
        """Stop serving at a quiet moment, so that a long request causes no outage."""
        with self.served:
            self.served.wait_for(lambda: not self.serving, LONGEST_WAIT_SECONDS)
            self.closed = True
            if _IS_FILE and self.is_reachable:
                os.unlink(self.address)
                address_file_of(self.location).unlink(missing_ok=True)
            self.served.wait_for(lambda: not self.serving, REQUEST_SECONDS)

    def accept(self) -> None:
        channel = self.listener.accept()
        if self._enter():
            threading.Thread(target=self._attend, args=[channel], daemon=True).start()
        else:
            channel.close()

    def _attend(self, channel: wire.Channel) -> None:
        with ExitStack() as closing:
            closing.callback(channel.close)
            opening = None
            try:
                with suppress(*wire.GONE):
                    wire.send(channel, self.greeting())
                    request = wire.receive(channel, REQUEST_SECONDS)
                    if request.get("stop"):
                        self.until_exit.push(closing.pop_all())
                        self.stop(bool(request.get("upgrade")))
                    elif request.get("relay"):
                        opening = request["relay"]
                    elif command := request.get("command"):
                        commands = import_module(self.hosts.commands)
                        commands.host(self.location, channel, command, self.answer)
                    else:
                        wire.send(channel, self._reply_to(request))
            finally:
                self._leave()
            if opening:  # A relay does not keep the daemon from leaving, and comes back by itself.
                mcp = import_module(self.hosts.mcp)
                mcp.host(self.location, channel, opening, self._answer_relayed)

    def _reply_to(self, request: Message) -> Message:
        call = None
        if request["call"]:
            name, caller, args, kwargs = decode(request["call"])
            call = Call(name, Caller(*caller), args, kwargs)
        try:
            return {"result": encode(self.answer(call, Environment(*request["environment"])))}
        except MdmemError as error:
            return {"error": error.to_json()}

    def _answer_relayed(self, call: Call | None, environment: Environment) -> Any:
        if not self._enter():
            raise MdmemError("daemon", "mdmem is restarting", "try again")
        try:
            return self.answer(call, environment)
        finally:
            self._leave()

    def _enter(self) -> bool:
        """Count a request as being served, unless it is too late."""
        with self.served:
            if self.closed:
                return False
            self.serving += 1
            return True

    def _leave(self) -> None:
        with self.served:
            self.serving -= 1
            self.served.notify_all()
