"""Who is calling, and from where. It travels with each request to the daemon."""

import os
import re
from typing import NamedTuple

EVERY_PROJECT = "*"


class Caller(NamedTuple):
    agent: str | None = None
    cwd: str | None = None
    session: str | None = None
    project: str | None = None
    """A name, a folder, or `*`."""


def agent_name(given: str) -> str:
    """A client's name for itself, as notes and commits can hold it. It may be empty."""
    return re.sub(r"[^\w.]+", "-", given)[:64].strip("-.")


def session_in_environment() -> str | None:
    return os.environ.get("MDMEM_SESSION") or os.environ.get("CLAUDE_CODE_SESSION_ID")


def server_caller(cwd: str | None) -> Caller:
    """For an MCP server. A client that names no session starts a server for each."""
    # Cursor passes its workspace so, and leaves the variable unexpanded when none is open.
    workspace = os.environ.get("MDMEM_CWD", "")
    folder = os.path.abspath(cwd or (workspace if os.path.isdir(workspace) else "."))
    return Caller(None, folder, session_in_environment() or os.urandom(8).hex())
