"""Who is calling, and from where. It travels with each request to the daemon."""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from mdmem.results.remote import Questions, RemoteCheckout

EVERY_PROJECT = "*"
LONGEST_SESSION_NAME = 200
# What each client sets in the shell that it gives its agent. With no client, the value names one.
AGENT_VARIABLES = {
    "MDMEM_AGENT": None,
    "CLAUDECODE": "claude-code",
    "CODEX_THREAD_ID": "codex",
    "CODEX_SANDBOX": "codex",
    "CODEX_SANDBOX_NETWORK_DISABLED": "codex",
    "CODEX_CI": "codex",
    "GEMINI_CLI": "gemini",
    "OPENCODE": "opencode",
    "CURSOR_AGENT": "cursor",
    "COPILOT_AGENT": "vscode",
    "COPILOT_CLI": "copilot",
    "ANTIGRAVITY_AGENT": "antigravity",
    "AI_AGENT": None,
}


class Caller(NamedTuple):
    agent: str | None = None
    cwd: str | None = None
    session: str | None = None
    project: str | None = None
    """A name, a folder, or `*`."""
    team: str | None = None
    """The team whose vault the call is about, in place of the user's own."""
    elsewhere: RemoteCheckout | None = None
    """Where an agent on another machine stands. It has no `cwd` here."""
    questions: Questions | None = None
    is_over_http: bool = False
    """It may be on any machine. A folder that it names gives its project, and opens no file."""


def agent_name(given: str) -> str:
    """Return a client's name for itself, as notes and commits can hold it. It may be empty."""
    return re.sub(r"[^\w.]+", "-", given)[:64].strip("-.")


def session_name(given: str) -> str:
    """Return a client's name for a session, as notes can hold it."""
    text = given.encode(errors="replace").decode()[:LONGEST_SESSION_NAME]
    return " ".join(text.replace("\0", "").split())


def agent_in_environment(environ: Mapping[str, str] = os.environ) -> str | None:
    """Return the agent whose shell this is, if a client's variables show one."""
    for variable, client in AGENT_VARIABLES.items():
        if value := environ.get(variable):
            return client or agent_name(value) or "agent"
    return None


def session_in_environment(environ: Mapping[str, str] = os.environ) -> str | None:
    return environ.get("MDMEM_SESSION") or environ.get("CLAUDE_CODE_SESSION_ID")


def given_folder(cwd: str | None) -> str | None:
    """Return the folder that an MCP server was told to work in, if any."""
    # Cursor passes its workspace so, and leaves the variable unexpanded when none is open.
    workspace = os.environ.get("MDMEM_CWD", "")
    return cwd or (workspace if os.path.isdir(workspace) else None)


def server_caller(cwd: str | None) -> Caller:
    """Return an MCP server's caller. A client that names no session starts a server for each."""
    folder = os.path.abspath(given_folder(cwd) or ".")
    return Caller(None, folder, session_in_environment() or os.urandom(8).hex())
