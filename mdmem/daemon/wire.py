"""The local socket between a vault's daemon and its clients. It carries JSON, never pickle."""

import json
import os
import sys
from multiprocessing.connection import Client
from pathlib import Path
from typing import Any, Protocol

from mdmem.config.location import VaultLocation
from mdmem.errors import MdmemError
from mdmem.files.state import private_folder, short_hash

# macOS allows 104 bytes in a socket's path, and Linux 108.
LONGEST_SOCKET_PATH = 100


class Channel(Protocol):
    """The methods that a Unix socket's connection and a named pipe's have in common."""

    def send_bytes(self, buf: bytes, /) -> None: ...
    def recv_bytes(self) -> bytes: ...
    def poll(self, timeout: float, /) -> bool: ...
    def fileno(self) -> int: ...
    def close(self) -> None: ...


def address_of(location: VaultLocation) -> str:
    name = short_hash(os.fsencode(location.state), 16)
    if sys.platform == "win32":
        return rf"\\.\pipe\mdmem-{name}-{short_hash(location.dirs.device.encode())}"
    folder = location.dirs.state / "run"
    if len(os.fsencode(folder / name)) > LONGEST_SOCKET_PATH:
        # Not TMPDIR, which differs between a shell, a service and an agent's sandbox.
        folder = Path(f"/tmp/mdmem-{os.getuid()}")
    status = private_folder(folder).lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise MdmemError("daemon", f"other users can reach {folder}", "remove that folder")
    return str(folder / name)


def connect(location: VaultLocation) -> Channel | None:
    """Return a channel to the vault's daemon, or None when none is listening."""
    try:
        return Client(address_of(location))
    except (OSError, MdmemError):
        return None


def send(channel: Channel, message: object) -> None:
    channel.send_bytes(json.dumps(message).encode())


def receive(channel: Channel, timeout: float) -> Any:
    if not channel.poll(timeout):
        raise TimeoutError
    return json.loads(channel.recv_bytes())
