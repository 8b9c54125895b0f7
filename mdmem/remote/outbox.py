"""Events wait here, redacted, until the server has them. Each hook adds one file."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mdmem.config.dirs import AppDirs
from mdmem.errors import MdmemError
from mdmem.files.locks import locked
from mdmem.files.state import private_folder, short_hash, write_state
from mdmem.remote.connection import Server
from mdmem.remote.protocol import EVENTS, RemoteEvent
from mdmem.remote.transport import post

BATCH_BYTES = 500_000
REST_SECONDS = 30.0
_REFUSED = ".refused"


class Delivery(NamedTuple):
    sent: int
    fault: MdmemError | None
    """Why the server could not store some event."""


class Outbox:
    def __init__(self, dirs: AppDirs, server: Server) -> None:
        self._server = server
        self._folder = dirs.state / "outbox" / short_hash(server.url.encode())

    def add(self, event: RemoteEvent) -> None:
        name = f"{time.time_ns():020}-{os.urandom(4).hex()}.json"
        write_state(self._folder / name, json.dumps(event).encode())

    def take_over(self, other: "Outbox") -> None:
        """Take the events that wait for the same server under another address."""
        for file in other.waiting():
            file.replace(private_folder(self._folder) / file.name)

    def waiting(self) -> list[Path]:
        return sorted(self._folder.glob("[0-9]*"))

    def send(self, seconds: float, *, refused_too: bool = True) -> Delivery:
        """Send what waits, oldest first. What the server cannot store stays, and stops no other."""
        delivery = Delivery(0, None)
        if not self.waiting():
            return delivery
        with locked(self._folder / "outbox.lock", seconds):
            files = [file for file in self.waiting() if refused_too or file.suffix != _REFUSED]
            while batch := _first_batch(files):
                lines = b"\n".join(file.read_bytes() or b"null" for file in batch)
                faults = post(self._server, EVENTS, lines, seconds)
                for file, fault in zip(batch, faults, strict=True):
                    if fault:
                        file.replace(file.with_suffix(_REFUSED))
                        delivery = delivery._replace(fault=MdmemError(**fault))
                    else:
                        file.unlink()
                        delivery = delivery._replace(sent=delivery.sent + 1)
                files = files[len(batch) :]
        return delivery

    @property
    def is_backing_off(self) -> bool:
        """Say whether the server has just kept a hook waiting in vain, as it would the next."""
        with suppress(OSError):
            return time.time() - (self._folder / "silent").stat().st_mtime < REST_SECONDS
        return False

    def record_attempt(self, *, timed_out: bool) -> None:
        if timed_out:
            (private_folder(self._folder) / "silent").touch()
        else:
            (self._folder / "silent").unlink(missing_ok=True)


def _first_batch(files: list[Path]) -> list[Path]:
    size = 0
    for count, file in enumerate(files):
        size += file.stat().st_size
        if count and size > BATCH_BYTES:
            return files[:count]
    return files
