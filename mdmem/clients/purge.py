"""Removing local state. Notes are never touched, nor history that exists nowhere else."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mdmem.base.errors import MdmemError
from mdmem.base.home import Home, read_json
from mdmem.base.place import Place
from mdmem.base.settings import ENROLMENT
from mdmem.capture.sessions import queue
from mdmem.capture.spool import spool_folder
from mdmem.daemon import control, service
from mdmem.vault import Vault

# Named one by one, as `MDMEM_HOME` may be a folder that holds other things too.
_OWN = "run last-events hooks.log setup.json device device.lock earlier-settings.json"
_ONLY_COPIES = ("history.git", "unversioned")


def known_places(home: Home) -> list[Place]:
    records = map(read_json, sorted(home.state.glob(f"vaults/*/{ENROLMENT}")))
    return [Place(home, Path(record["root"])) for record in records if "root" in record]


def _state(home: Home) -> Iterator[Path]:
    yield from (home.state / name for name in _OWN.split())
    yield from (each for each in home.state.glob("vaults/*/*") if each.name not in _ONLY_COPIES)
    yield from (home.config_file, home.config_file.with_name("keys.toml"))
    if not os.environ.get("MDMEM_MODEL_CACHE"):
        yield home.model_cache


def purge(home: Home, *, dry_run: bool) -> tuple[list[str], list[str]]:
    """What is removed, and what is kept."""
    for place in () if dry_run else known_places(home):
        with suppress(MdmemError), Vault(place) as vault:
            vault.capture(end=True, summarise=False)
        service.uninstall(place)
        control.stop_any(place)
    waiting = [spool_folder(place) for place in known_places(home) if not dry_run and queue(place)]
    gone = [path for path in _state(home) if path.exists() and path not in waiting]
    for path in () if dry_run else gone:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    for folder in (
        () if dry_run else (*home.state.glob("vaults/*"), home.state / "vaults", home.state)
    ):
        if folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()
    return list(map(str, gone)), list(map(str, [*_kept(home), *waiting]))


def _kept(home: Home) -> Iterator[Path]:
    return (path for name in _ONLY_COPIES for path in home.state.glob(f"vaults/*/{name}"))
