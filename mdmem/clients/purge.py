"""Removing local state. Notes are never touched, nor history that exists nowhere else."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mdmem.api.vault import open_vault
from mdmem.capture.sessions import open_sessions
from mdmem.capture.spool import spool_folder
from mdmem.config.dirs import AppDirs
from mdmem.config.location import VaultLocation
from mdmem.config.settings import INIT_RECORD
from mdmem.daemon import control, service
from mdmem.errors import MdmemError
from mdmem.files.state import read_json

# Named one by one, as `MDMEM_HOME` may be a folder that holds other things too.
_OWN = """
    run daemons summariser last-events hooks.log setup.json device device.lock earlier-settings.json
    server.json agents-tokens.json first-commits turns
"""
_ONLY_COPIES = ("history.git", "unversioned")


def known_locations(dirs: AppDirs) -> list[VaultLocation]:
    records = map(read_json, sorted(dirs.state.glob(f"vaults/*/{INIT_RECORD}")))
    own = (record for record in records if "root" in record and "personal" not in record)
    return [VaultLocation(dirs, Path(record["root"])) for record in own]


def _state(dirs: AppDirs) -> Iterator[Path]:
    yield from (dirs.state / name for name in _OWN.split())
    yield from (each for each in dirs.state.glob("vaults/*/*") if each.name not in _ONLY_COPIES)
    yield from (dirs.config_file, dirs.config_file.with_name("keys.toml"))
    if not os.environ.get("MDMEM_MODEL_CACHE"):
        yield dirs.model_cache


def purge(dirs: AppDirs, *, dry_run: bool) -> tuple[list[str], list[str]]:
    """Remove the local state. Return the paths that are removed, and those that are kept."""
    waiting = []
    if not dry_run:
        for location in known_locations(dirs):
            _shut_down(location)
        waiting = [spool_folder(each) for each in known_locations(dirs) if open_sessions(each)]
    gone = [path for path in _state(dirs) if path.exists() and path not in waiting]
    if not dry_run:
        _remove(dirs, gone)
    return list(map(str, gone)), list(map(str, [*_kept(dirs), *waiting]))


def _shut_down(location: VaultLocation) -> None:
    """Save the vault's open sessions, then remove its service and stop its daemon."""
    with suppress(MdmemError), open_vault(location.root) as vault:
        vault.capture(end=True, summarise=False)
    service.uninstall(location)
    control.stop_any(location)


def _remove(dirs: AppDirs, paths: list[Path]) -> None:
    """Remove `paths`, and the state folders that this leaves empty."""
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    for folder in (*dirs.state.glob("vaults/*"), dirs.state / "vaults", dirs.state):
        if folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()


def _kept(dirs: AppDirs) -> Iterator[Path]:
    yield from (path for name in _ONLY_COPIES for path in dirs.state.glob(f"vaults/*/{name}"))
    yield from {event.parent for event in dirs.state.glob("outbox/*/[0-9]*")}
