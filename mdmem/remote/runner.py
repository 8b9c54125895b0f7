"""Running an operation on the server."""

import json
import os
import time
from dataclasses import replace
from typing import Any

from mdmem.api.codec import decode, encode
from mdmem.api.operation import Call
from mdmem.api.vault import Vault
from mdmem.config.dirs import AppDirs
from mdmem.config.location import VaultLocation
from mdmem.config.routes import route_of
from mdmem.config.settings import load_settings
from mdmem.errors import MdmemError
from mdmem.privacy.redaction import Redactor
from mdmem.projects.caller import Caller
from mdmem.projects.workspace import Workspace
from mdmem.remote import checkout
from mdmem.remote.connection import Server
from mdmem.remote.protocol import CALLS, SERVED, RemoteCaller, only_on_server
from mdmem.remote.redaction import redacted
from mdmem.remote.transport import post
from mdmem.results.remote import Questions

ANSWER_SECONDS = 30.0
# Answers can change what a briefing shows, and so bring new questions.
MOST_ROUNDS = 8


class ServerRunner:
    """A `Runner` that sends each call to a server, and answers its questions about the checkout."""

    def __init__(self, server: Server, seconds: float = ANSWER_SECONDS) -> None:
        self.server = server
        self._seconds = seconds

    @property
    def location(self) -> VaultLocation:
        raise only_on_server(self.server.url)

    def close(self) -> None:
        pass

    def run(self, call: Call) -> Any:
        if call.name not in SERVED:
            raise only_on_server(self.server.url)
        settings = load_settings(AppDirs())
        vault = Vault(self, call.caller)
        call, removals = redacted(call, settings, lambda ref: vault.text(ref).text)
        result = self._send(call, Redactor(settings.privacy_patterns))
        return replace(result, warnings=(*result.warnings, *removals)) if removals else result

    def _send(self, call: Call, redact: Redactor) -> Any:
        workspace, project = _workspace_and_project(call.caller)
        require_no_route(workspace)
        caller = RemoteCaller(
            *(call.caller.agent or "shell", call.caller.session, project, call.caller.team),
            checkout.describe(workspace),
        )
        request = {"caller": caller, "call": encode([call.name, call.args, call.kwargs])}
        answers: dict[str, Any] = {}
        for _ in range(MOST_ROUNDS):
            body = json.dumps(request | {"answers": encode(answers), "sent": time.time()})
            result = decode(post(self.server, CALLS, body.encode(), self._seconds))
            if not isinstance(result, Questions):
                return result
            for asked in set(result.unanswered):
                answers[asked] = checkout.answer(workspace, asked, redact)
        raise MdmemError("server", "the server's questions do not end", "try again")


def _workspace_and_project(caller: Caller) -> tuple[Workspace, str | None]:
    """Return the caller's workspace and project. The server cannot open a folder that it names."""
    own = Workspace(None, caller.cwd)
    folder = os.path.expanduser(caller.project or "")
    if not (os.path.isabs(folder) and os.path.isdir(folder)):
        return own, caller.project
    named = Workspace(None, folder)
    if not own.repository or named.identity == own.identity:
        return named, None
    require_no_route(named)
    return own, named.identity or named.name or caller.project


def require_no_route(workspace: Workspace) -> None:
    """A route here keeps a folder's work from the server: it is off, or for another vault."""
    if workspace.folder and (vault := route_of(AppDirs(), workspace.folder)):
        message = f"a route sends {workspace.folder} to {vault}, and not to the server"
        raise MdmemError("server", message, "set that project up without --server")
