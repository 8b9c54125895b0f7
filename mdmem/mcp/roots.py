"""Finding the agent's folder through MCP roots, when its client starts the server in another."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import anyio
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext

from mdmem.git.repository import find_repository
from mdmem.mcp.router import Router

ANSWER_SECONDS = 10.0
NO_ROOTS = (
    "Note: the client did not say which folder is open. For a project's notes, give `project`."
)
_KEY = "roots"


class Roots:
    """One client's roots. They are asked for once, and again when it says that they changed."""

    def __init__(self, router: Router) -> None:
        self._router = router
        self._is_known = False
        self.have_failed = False
        """The client offers roots, and did not give them."""

    async def on_change(self, context: ServerRequestContext[Any], params: object) -> None:
        self._is_known = False

    async def follow(
        self, context: ServerRequestContext[Any], params: object
    ) -> types.InputRequiredResult | None:
        """Move the router to the client's folder, or return the result that asks for it.

        Since 2026-07-28 a server sends no request, and is told of no change. So each call asks.
        """
        capabilities = context.session.client_capabilities
        if self._is_known or not (capabilities and capabilities.roots and self._router.needs_roots):
            return None
        if context.session.can_send_request:
            self._take(await _ask(context))
            self._is_known = True
        elif isinstance(params, types.InputResponseRequestParams):
            if params.request_state != _KEY:
                requests: Any = {_KEY: types.ListRootsRequest()}
                return types.InputRequiredResult(input_requests=requests, request_state=_KEY)
            self._take((params.input_responses or {}).get(_KEY))
        return None

    def _take(self, answer: object) -> None:
        self.have_failed = not isinstance(answer, types.ListRootsResult)
        roots = answer.roots if isinstance(answer, types.ListRootsResult) else []
        own = Path(self._router.caller.cwd or "").resolve()
        self._router.folder = _working_folder((str(root.uri) for root in roots), own)


async def _ask(context: ServerRequestContext[Any]) -> types.ListRootsResult | None:
    try:
        with anyio.fail_after(ANSWER_SECONDS):
            request = types.ListRootsRequest()
            return await context.session.send_request(request, types.ListRootsResult)
    except (MCPError, TimeoutError, ValueError):
        return None


def _working_folder(uris: Iterable[str], own: Path) -> str | None:
    """Return the first root that is in a repository, or else the first that is a folder.

    A server that was started within a root stays there, as its hooks do.
    """
    from urllib.request import url2pathname

    addresses = (each for each in map(urlsplit, uris) if each.scheme == "file")
    paths = (
        url2pathname(("" if each.netloc in ("", "localhost") else f"//{each.netloc}") + each.path)
        for each in addresses
    )
    folders = [p if os.path.isdir(p) else os.path.dirname(p) for p in paths if os.path.exists(p)]
    if own != Path.home().resolve() and any(own.is_relative_to(Path(f).resolve()) for f in folders):
        return None
    in_repository = (each for each in folders if find_repository(Path(each).resolve()))
    return next(in_repository, folders[0] if folders else None)
