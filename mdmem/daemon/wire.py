"""A connection to a daemon. It carries JSON, never pickle.

Every hook loads this module, so it imports little: `multiprocessing` alone would double the time
that one takes, and `socket` adds nothing to `_socket` that is needed here.
"""

from __future__ import annotations

import _socket
import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Protocol

    class Channel(Protocol):
        """The methods that a Unix socket's connection and a named pipe's have in common."""

        def send_bytes(self, buf: bytes, /) -> None: ...
        def recv_bytes(self) -> bytes: ...
        def poll(self, timeout: float, /) -> bool: ...
        def fileno(self) -> int: ...
        def close(self) -> None: ...


GONE = (OSError, EOFError, ValueError)
"""What a channel raises when its other end has gone."""
ADDRESSES = "daemons"
"""The folder of local state in which each daemon leaves its address."""
_LENGTH_BYTES = 4


class _Socket:
    """The client's end of a Unix socket. It frames messages as `multiprocessing` does."""

    def __init__(self, connected: _socket.socket) -> None:
        self._connected = connected

    def send_bytes(self, buf: bytes, /) -> None:
        self._connected.sendall(len(buf).to_bytes(_LENGTH_BYTES, "big") + buf)

    def recv_bytes(self) -> bytes:
        return self._read(int.from_bytes(self._read(_LENGTH_BYTES), "big"))

    def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            piece = self._connected.recv(size - len(data))
            if not piece:
                raise EOFError
            data += piece
        return bytes(data)

    def poll(self, timeout: float, /) -> bool:
        self._connected.settimeout(timeout)
        try:
            self._connected.recv(1, _socket.MSG_PEEK)
        except TimeoutError:
            return False
        finally:
            self._connected.settimeout(None)
        return True

    def fileno(self) -> int:
        return self._connected.fileno()

    def close(self) -> None:
        self._connected.close()


def is_private(folder: str) -> bool:
    """Say whether only this user can reach a folder, and so the sockets in it."""
    status = os.lstat(folder)
    return status.st_uid == os.getuid() and not status.st_mode & 0o077


def connect(address: str) -> Channel:
    """Return a channel to the daemon at `address`. Raise `OSError` if none is listening."""
    if sys.platform == "win32":
        from multiprocessing.connection import Client

        return Client(address)
    if not is_private(os.path.dirname(address)):
        raise PermissionError(address)
    connecting = _socket.socket(_socket.AF_UNIX)
    try:
        connecting.connect(address)
    except OSError:
        connecting.close()
        raise
    return _Socket(connecting)


def send(channel: Channel, message: object) -> None:
    channel.send_bytes(json.dumps(message).encode())


def receive(channel: Channel, timeout: float) -> Any:
    if not channel.poll(timeout):
        raise TimeoutError
    return json.loads(channel.recv_bytes())
