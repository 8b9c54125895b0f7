"""Events wait here, redacted, until the server has them. Each hook adds one file."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from mdmem.config.dirs import AppDirs
from mdmem.files.locks import locked
from mdmem.files.state import private_folder, short_hash, write_state
from mdmem.remote.protocol import EVENTS, RemoteEvent
from mdmem.remote.server import Server

BATCH_BYTES = 500_000
REST_SECONDS = 30.0


class Outbox:
    def __init__(self, dirs: AppDirs, server: Server) -> None:
        self._server = server
        self._folder = dirs.state / "outbox" / short_hash(server.url.encode())

    def add(self, event: RemoteEvent) -> None:
        name = f"{time.time_ns():020}-{os.urandom(4).hex()}.json"
        write_state(self._folder / name, json.dumps(event).encode())

    def waiting(self) -> list[Path]:
        return sorted(self._folder.glob("[!.]*.json"))

    def send(self, seconds: float) -> int:
        """Send what waits, oldest first, and return how much that was."""
        if not self.waiting():
            return 0
        sent = 0
        with locked(self._folder / "outbox.lock", seconds):
            files = self.waiting()
            while batch := _first_batch(files[sent:]):
                lines = b"\n".join(file.read_bytes() for file in batch)
                self._server.post(EVENTS, lines, seconds)
                for file in batch:
                    file.unlink()
                sent += len(batch)
        return sent

    @property
    def is_resting(self) -> bool:
        """Say whether the server has just kept a hook waiting in vain, as it would the next."""
        with suppress(OSError):
            return time.time() - (self._folder / "silent").stat().st_mtime < REST_SECONDS
        return False

    def note_silence(self, *, is_silent: bool) -> None:
        if is_silent:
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
