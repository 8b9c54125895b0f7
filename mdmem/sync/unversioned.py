"""Versions that mdmem replaced and that git cannot give back. Local state keeps them a while."""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from mdmem.base.home import write_state
from mdmem.base.place import Place

KEEP_SECONDS = 30 * 86400


def _folders(place: Place) -> list[Path]:
    return sorted((place.state / "unversioned").glob("*"), reverse=True)


def keep(place: Place, path: str, data: bytes) -> Path:
    for old in _folders(place):
        if time.time() - old.stat().st_mtime > KEEP_SECONDS:
            shutil.rmtree(old, ignore_errors=True)
    moment = f"{time.strftime('%Y-%m-%dT%H%M%S')}-{time.time_ns() % 10**9:09}"
    write_state(copy := place.state / "unversioned" / moment / path, data)
    return copy


def copies(place: Place) -> Iterator[tuple[str, Path]]:
    """Each copy with the path that it had in the vault, newest first."""
    for folder in _folders(place):
        files = (file for file in folder.rglob("*") if file.is_file())
        yield from ((file.relative_to(folder).as_posix(), file) for file in files)
