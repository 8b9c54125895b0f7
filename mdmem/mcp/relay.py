"""`mdmem mcp` beside a running daemon: it only passes lines to a server inside that.

It outlives the daemon. With the next message it finds or starts another, or else a server of its
own, and repeats the client's handshake there.
"""

from __future__ import annotations

import json
import os
import sys
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from mdmem.config.location import VaultLocation, find_location, unrouted
from mdmem.config.settings import overrides_in
from mdmem.config.switches import uses_daemon
from mdmem.daemon import control, wire
from mdmem.errors import MdmemError
from mdmem.projects.caller import given_folder, server_caller
from mdmem.version import __version__

OWN_SERVER = "MDMEM_MCP_IN_PROCESS"
_HANDSHAKE = ("initialize", "notifications/initialized")
_LOST = {
    "code": -32603,
    "message": "mdmem restarted during this call; check a write before repeating it",
}
LAST_ANSWERS_SECONDS = 10.0


class _Child:
    """A server in a process of its own, behind the interface of a channel."""

    def __init__(self) -> None:
        import subprocess

        command = [sys.executable, "-P", "-m", "mdmem", *sys.argv[1:]]
        self.process: Any = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {OWN_SERVER: "1"},
        )

    def send_bytes(self, line: bytes) -> None:
        self.process.stdin.write(line)
        self.process.stdin.flush()

    def recv_bytes(self) -> bytes:
        line = self.process.stdout.readline()
        if not line:
            raise EOFError
        return bytes(line)

    def close(self) -> None:
        self.process.communicate()


def _message(line: bytes) -> dict[str, Any]:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}


class _Relay:
    def __init__(self, location: VaultLocation, opening: dict[str, Any]) -> None:
        self.location = location
        self.opening = opening
        self.server: wire.Channel | _Child | None = None
        self.handshake: dict[str | None, bytes] = {}
        """Its lines by their ids. A refused one is dropped, as the next server might accept it."""
        self.unanswered: set[str] = set()
        self.changed = threading.Condition()

    def attached(self, greeted: control.Greeted | None) -> wire.Channel | None:
        if not greeted:
            return None
        channel, greeting = greeted
        if greeting["version"] == __version__:
            with suppress(*wire.GONE):
                wire.send(channel, {"relay": self.opening})
                return channel
        return None

    def use(self, server: wire.Channel | _Child) -> None:
        for line in list(self.handshake.values()):
            server.send_bytes(line)
            if "id" in _message(line):
                server.recv_bytes()
        self.server = server
        threading.Thread(target=self._pass_answers, args=[server], daemon=True).start()

    def _write(self, line: bytes) -> None:
        sys.stdout.buffer.write(line)
        sys.stdout.buffer.flush()

    def _reply(self, key: str, **outcome: object) -> None:
        reply = {"jsonrpc": "2.0", "id": json.loads(key), **outcome}
        self._write(json.dumps(reply).encode() + b"\n")

    def _next_daemon(self) -> wire.Channel | None:
        with suppress(MdmemError):
            return self.attached(control.start(self.location, on_demand=True))
        return None

    def _is_settled(self, message: dict[str, Any], key: str | None) -> bool:
        """Handle a message here if no server needs it. A ping must not restart the daemon."""
        method = message.get("method")
        cancels = method == "notifications/cancelled" and isinstance(message.get("params"), dict)
        with self.changed:
            if cancels:
                self.unanswered.discard(json.dumps(message["params"].get("requestId")))
            if self.server or not (cancels or method == "ping"):
                return False
            if key:
                self._reply(key, result={})
            return True

    def _note_answer(self, message: dict[str, Any]) -> None:
        if "method" in message:  # The server's own requests are numbered apart from the client's.
            return
        key = json.dumps(message.get("id"))
        self.unanswered.discard(key)
        if "error" in message:
            self.handshake.pop(key, None)

    def _pass_answers(self, server: wire.Channel | _Child) -> None:
        with suppress(*wire.GONE):
            while line := server.recv_bytes():
                with self.changed:
                    self._write(line)
                    self._note_answer(_message(line))
                    self.changed.notify_all()
        with self.changed, suppress(*wire.GONE):
            for key in self.unanswered:
                self._reply(key, error=_LOST)
            self.server = None
            self.unanswered = set()
            self.changed.notify_all()
            server.close()

    def _send(self, line: bytes, key: str | None, *, is_handshake: bool, last_try: bool) -> bool:
        awaited = False
        try:
            if not self.server:
                daemon = None if last_try else self._next_daemon()
                self.use(daemon or _Child())
            with self.changed:
                server = self.server
                if not server:
                    return False
                if key:
                    self.unanswered.add(key)
                if is_handshake:
                    self.handshake[key] = line
            awaited = bool(key)
            server.send_bytes(line)
        except wire.GONE:
            with self.changed:
                if is_handshake:
                    self.handshake.pop(key, None)
                if awaited and key not in self.unanswered:
                    return True  # The client has been told that this call was lost.
                self.unanswered.discard(key or "")
                self.changed.wait_for(lambda: not self.server, LAST_ANSWERS_SECONDS)
            return False
        return True

    def run(self) -> None:
        for line in sys.stdin.buffer:
            message = _message(line)
            key = json.dumps(message["id"]) if message.keys() >= {"id", "method"} else None
            if self._is_settled(message, key):
                continue
            send = partial(self._send, line, key, is_handshake=message.get("method") in _HANDSHAKE)
            if not any(send(last_try=last) for last in (False, False, True)):
                sys.exit("error: no MCP server could be started; `mdmem doctor` says why")
        with self.changed:
            self.changed.wait_for(lambda: not self.unanswered, LAST_ANSWERS_SECONDS)


def relay_if_possible(vault: str | None, cwd: str | None, flags: list[str]) -> None:
    """Return only if no daemon is running. Starting one first would be slower than serving."""
    if not uses_daemon() or os.environ.get(OWN_SERVER):
        return
    caller = server_caller(cwd)
    try:
        location = find_location(vault, caller.cwd)
        default = unrouted(location.dirs, Path(caller.cwd or "").resolve())
        greeted = control.greet(location)
    except (MdmemError, OSError):
        return
    opening = {
        "named": bool(vault),
        "default": str(default.root),
        "caller": caller,
        "is_folder_given": bool(given_folder(cwd)),
        "settings": overrides_in(),
        "env": control.connection_variables(),
        "options": {"read_only": "--read-only" in flags, "admin": "--admin" in flags},
    }
    relay = _Relay(location, opening)
    if server := relay.attached(greeted):
        relay.use(server)
        relay.run()
        os._exit(0)
