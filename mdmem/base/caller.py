"""Who is calling, and from where. It travels with each request to the daemon."""

import os
from typing import NamedTuple

EVERY_PROJECT = "*"


class Caller(NamedTuple):
    agent: str | None = None
    cwd: str | None = None
    session: str | None = None
    project: str | None = None
    """A name, a folder, or `*`."""


def session_in_environment() -> str | None:
    return os.environ.get("MDMEM_SESSION") or os.environ.get("CLAUDE_CODE_SESSION_ID")
