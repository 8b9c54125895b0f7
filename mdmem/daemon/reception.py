"""The daemon's end of the socket. Each channel brings a request, a relayed MCP client or a stop."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib import import_module
from multiprocessing.connection import Listener
from typing import Any

from mdmem.base import wire
from mdmem.base.errors import MdmemError
from mdmem.base.place import Place
from mdmem.daemon import control

Message = dict[str, Any]
REQUEST_SECONDS = 30.0
# Long enough for a document's conversion, which `limits.seconds` bounds.
LONGEST_WAIT_SECONDS = 120.0
LOAD_HOST_AFTER_SECONDS = 3.0
_IS_FILE = sys.platform != "win32"


class Reception:
    def __init__(
        self,
        place: Place,
        host: str,
        *,
        greeting: Callable[[], Message],
        answer: Callable[[Message], Message],
        stop: Callable[[bool], None],
    ) -> None:
        """`host` names the module that serves MCP. `stop` is told whether it is for an upgrade."""
        self.place, self.host, self.address = place, host, wire.address_of(place)
        self.greeting, self.answer, self.stop = greeting, answer, stop
        self.serving, self.closed = 0, False
        self.served = threading.Condition()
        self.until_exit = ExitStack()
        if _IS_FILE:
            with suppress(FileNotFoundError):
                os.unlink(self.address)
        self.listener = Listener(self.address, backlog=256)
        self.socket_file = os.stat(self.address) if _IS_FILE else None
        # Once the first requests are served, so that the first relay does not wait for it.
        (loading := threading.Timer(LOAD_HOST_AFTER_SECONDS, import_module, [host])).daemon = True
        loading.start()

    @property
    def is_reachable(self) -> bool:
        """Not once the socket's file has gone, even if another daemon has made it again."""
        with suppress(OSError):
            return not self.socket_file or os.path.samestat(os.stat(self.address), self.socket_file)
        return False

    def close(self) -> None:
        """It serves on until a quiet moment, so that a long request causes no outage."""
        with self.served:
            self.served.wait_for(lambda: not self.serving, LONGEST_WAIT_SECONDS)
            self.closed = True
            if _IS_FILE and self.is_reachable:
                os.unlink(self.address)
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
                with suppress(*control.GONE):
                    wire.send(channel, self.greeting())
                    request = wire.receive(channel, REQUEST_SECONDS)
                    if request.get("stop"):
                        self.until_exit.push(closing.pop_all())
                        self.stop(bool(request.get("upgrade")))
                    elif not (opening := request.get("relay")):
                        wire.send(channel, self.answer(request))
            finally:
                self._leave()
            if opening:  # A relay does not keep the daemon from leaving, and comes back by itself.
                import_module(self.host).host(self.place, channel, opening, self._answer_relayed)

    def _answer_relayed(self, request: Message) -> Message:
        if not self._enter():
            return {"error": MdmemError("daemon", "mdmem is restarting", "try again").to_json()}
        try:
            return self.answer(request)
        finally:
            self._leave()

    def _enter(self) -> bool:
        """Count a request as being served, unless it is too late."""
        with self.served:
            self.serving += not self.closed
            return not self.closed

    def _leave(self) -> None:
        with self.served:
            self.serving -= 1
            self.served.notify_all()
