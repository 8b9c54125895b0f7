"""Where a vault's daemon listens."""

import os
import sys
from pathlib import Path

from mdmem.config.location import VaultLocation
from mdmem.daemon import wire
from mdmem.errors import MdmemError
from mdmem.files.state import private_folder, short_hash

# macOS allows 104 bytes in a socket's path, and Linux 108.
LONGEST_SOCKET_PATH = 100


def _name_of(location: VaultLocation) -> str:
    return short_hash(os.fsencode(location.state), 16)


def address_of(location: VaultLocation) -> str:
    name = _name_of(location)
    if sys.platform == "win32":
        return rf"\\.\pipe\mdmem-{name}-{short_hash(location.dirs.device.encode())}"
    folder = location.dirs.state / "run"
    if len(os.fsencode(folder / name)) > LONGEST_SOCKET_PATH:
        # Not TMPDIR, which differs between a shell, a service and an agent's sandbox.
        folder = Path(f"/tmp/mdmem-{os.getuid()}")
    if not wire.is_private(str(private_folder(folder))):
        raise MdmemError("daemon", f"other users can reach {folder}", "remove that folder")
    return str(folder / name)


def address_file_of(location: VaultLocation) -> Path:
    """Return the file that gives the address to a client that has not worked out its vault."""
    return location.dirs.state / wire.ADDRESSES / _name_of(location)
