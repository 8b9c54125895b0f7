"""Versions that mdmem replaced and that git cannot give back. Local state keeps them a while."""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from mdmem.config.location import VaultLocation
from mdmem.files.state import write_state

KEEP_SECONDS = 30 * 86400


def _folders(location: VaultLocation) -> list[Path]:
    return sorted((location.state / "unversioned").glob("*"), reverse=True)


def keep(location: VaultLocation, path: str, data: bytes) -> Path:
    for old in _folders(location):
        if time.time() - old.stat().st_mtime > KEEP_SECONDS:
            shutil.rmtree(old, ignore_errors=True)
    moment = f"{time.strftime('%Y-%m-%dT%H%M%S')}-{time.time_ns() % 10**9:09}"
    write_state(copy := location.state / "unversioned" / moment / path, data)
    return copy


def copies(location: VaultLocation) -> Iterator[tuple[str, Path]]:
    """Each copy with the path that it had in the vault, newest first."""
    for folder in _folders(location):
        files = (file for file in folder.rglob("*") if file.is_file())
        yield from ((file.relative_to(folder).as_posix(), file) for file in files)
