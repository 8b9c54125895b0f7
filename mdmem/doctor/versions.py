"""Checks of the versions of git and of the clients."""

import re
import shutil
import subprocess
from collections.abc import Iterator

from packaging.version import Version

from mdmem.doctor.check import OK, WARNING, Check
from mdmem.git.version import require_git

SECONDS = 20
TRIED = {
    "claude-code": ("2.1.358",),
    "codex": ("0.177.3",),
    "gemini": ("0.72.0",),
    "opencode": ("1.19.5", "2.2.5"),
}
"""The versions that `make test-clients` runs."""


def check_git() -> Iterator[Check]:
    yield Check("git", OK, f"version {require_git()}")


def check_client(client: str, program: str) -> Iterator[Check]:
    """Warn of a version older than the one that was tried, or of a major one that was not."""
    version = _version_of(program) if client in TRIED else None
    if not version:
        return
    tried = [each for each in map(Version, TRIED[client]) if each.major == version.major]
    if tried and version >= tried[0]:
        yield Check(client, OK, f"version {version}")
    else:
        detail = f"version {version}; mdmem was tried on {' and '.join(TRIED[client])}"
        is_old = bool(tried) or version < Version(TRIED[client][0])
        older = client if is_old else "mdmem"
        yield Check(client, WARNING, detail, f"if it is not briefed, update {older}")


def _version_of(program: str) -> Version | None:
    if not (path := shutil.which(program)):
        return None
    try:
        said = subprocess.run(
            [path, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(rb"\d+\.\d+\.\d+", said.stdout)
    return Version(found[0].decode()) if found else None
