"""The oldest git that mdmem works with."""

import re
from pathlib import Path

from mdmem.errors import MdmemError
from mdmem.git.runner import Git

LEAST = (2, 30)


def require_git() -> str:
    """Return git's version, or raise if it is too old."""
    said = Git(Path.home(), Path.home() / "none").text("version")
    found = re.search(r"(\d+)\.(\d+)\S*", said)
    if found and (int(found[1]), int(found[2])) < LEAST:
        message = f"git is at version {found[0]}, and mdmem needs {LEAST[0]}.{LEAST[1]}"
        raise MdmemError("no_git", message, "install a newer git")
    return found[0] if found else "unknown"
