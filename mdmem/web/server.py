"""Putting the site together, and running it."""

import os
import secrets
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from types import FrameType

import anyio
import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from mdmem.config.dirs import templates_folder
from mdmem.config.location import VaultLocation
from mdmem.config.settings import load_settings
from mdmem.errors import MdmemError
from mdmem.files.state import private_folder, read_json, short_hash, write_json
from mdmem.mcp.router import Router
from mdmem.mcp.server import make_server
from mdmem.projects.caller import Caller
from mdmem.remote.connection import kept_tokens
from mdmem.web import agents, conflicts, editor, notes, operations, overviews, programs, upkeep
from mdmem.web import settings as settings_page
from mdmem.web.guard import Guard, Keys
from mdmem.web.live import Live
from mdmem.web.site import Site

EVERY_ADDRESS = ("0.0.0.0", "::")


def token_for(location: VaultLocation) -> str:
    """Return the owner's token. A generated one is kept, so that clients outlive a restart."""
    file = private_folder(location.state) / "serve-token"
    token = os.environ.get("MDMEM_SERVE_TOKEN")
    if not token and file.exists():
        token = file.read_text()
    if not token:
        token = secrets.token_urlsafe(24)
        file.touch(0o600)
        file.write_text(token)
    _refuse_agents_token(location, token)
    return token


def _refuse_agents_token(location: VaultLocation, token: str) -> None:
    """Agents' machines keep their token in the same variable, and a shell's profile is shared."""
    file = location.dirs.state / "agents-tokens.json"
    known = read_json(file)
    if short_hash(token.encode(), 32) in known or token in kept_tokens(location.dirs):
        message = "MDMEM_SERVE_TOKEN has the agents' token, and would make it the owner's"
        raise MdmemError("serve", message, "unset it here")
    write_json(file, known | {short_hash(Keys(token).for_agents.encode(), 32): True})


def make_app(location: VaultLocation, token: str, host: str, cwd: str | None = None) -> Starlette:
    settings = load_settings(location.dirs, location.root)
    site = Site(location, Keys(token), cwd)
    # With no sessions, a client that drops leaves nothing behind. The guard checks hosts.
    server = make_server(Router(None, Caller(is_over_http=True), default=location), read_only=False)
    manager = StreamableHTTPSessionManager(
        server, stateless=True, max_request_body_size=settings.limits_request
    )

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        app.state.site = site
        app.state.live = Live(site.mark)
        async with manager.run(), anyio.create_task_group() as tasks:
            tasks.start_soon(app.state.live.watch)
            yield
            tasks.cancel_scope.cancel()

    own_name = socket.gethostname() if host in EVERY_ADDRESS else host
    hosts = (*settings.serve_hosts, own_name)
    guard = Middleware(Guard, site.keys, hosts, settings.serve_origins, settings.limits_request)
    static = Mount("/static", StaticFiles(directory=templates_folder() / "web" / "static"))
    pages = (overviews, notes, editor, upkeep, conflicts, operations, settings_page)
    routes = [*(route for module in (*pages, programs, agents) for route in module.routes), static]
    return Starlette(
        routes=[*routes, Route("/mcp", StreamableHTTPASGIApp(manager))],
        middleware=[guard],
        lifespan=lifespan,
    )


def _host_in_url(host: str) -> str:
    if host in EVERY_ADDRESS:
        return "localhost"
    return f"[{host}]" if ":" in host else host


def serve(
    location: VaultLocation,
    cwd: str | None,
    host: str,
    port: int,
    announce: Callable[[str, str], None],
) -> None:
    """Run the site. `announce` gets the address and the token once requests will be taken."""
    location.require_folder()
    token = token_for(location)
    app = make_app(location, token, host, cwd)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        message = f"cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}"
        raise MdmemError("serve", message, "choose another with --port or --host") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            app.state.live.closing = True
            super().handle_exit(sig, frame)

    announce(f"http://{_host_in_url(host)}:{listener.getsockname()[1]}", token)
    # No access log: the link's address holds the token.
    options = uvicorn.Config(
        app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=3
    )
    Server(options).run([listener])
