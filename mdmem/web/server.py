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

from mdmem.base.caller import Caller
from mdmem.base.errors import MdmemError
from mdmem.base.home import private_folder, templates_folder
from mdmem.base.place import Place
from mdmem.base.settings import load_settings
from mdmem.mcp.router import Router
from mdmem.mcp.server import make_server
from mdmem.web import notes, overviews, programs, upkeep
from mdmem.web.guard import Guard, Keys
from mdmem.web.live import Live
from mdmem.web.site import Site

EVERY_ADDRESS = ("0.0.0.0", "::")


def token_for(place: Place) -> str:
    """A generated one is kept, so that open pages and clients outlive a restart."""
    file = private_folder(place.state) / "serve-token"
    if not (token := os.environ.get("MDMEM_SERVE_TOKEN") or (file.exists() and file.read_text())):
        file.touch(0o600)
        file.write_text(token := secrets.token_urlsafe(24))
    return token


def make_app(place: Place, token: str, host: str) -> Starlette:
    settings, site = load_settings(place.home, place.root), Site(place, Keys(token))
    # With no sessions, a client that drops leaves nothing behind. The guard checks hosts.
    server = make_server(Router(None, Caller(), default=place), read_only=False)
    manager = StreamableHTTPSessionManager(
        server, stateless=True, max_request_body_size=settings.limits_request
    )

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        app.state.site, app.state.live = site, Live(site.mark)
        async with manager.run(), anyio.create_task_group() as tasks:
            tasks.start_soon(app.state.live.watch)
            yield
            tasks.cancel_scope.cancel()

    hosts = (
        *settings.serve_hosts,
        *((socket.gethostname(),) if host in EVERY_ADDRESS else (host,)),
    )
    guard = Middleware(Guard, site.keys, hosts, settings.serve_origins, settings.limits_request)
    static = Mount("/static", StaticFiles(directory=templates_folder() / "web" / "static"))
    routes = [*overviews.routes, *notes.routes, *upkeep.routes, *programs.routes, static]
    return Starlette(
        routes=[*routes, Route("/mcp", StreamableHTTPASGIApp(manager))],
        middleware=[guard],
        lifespan=lifespan,
    )


def serve(place: Place, host: str, port: int, announce: Callable[[str, str], None]) -> None:
    """`announce` is given the address and the token, once requests will be taken."""
    place.require_folder()
    token = token_for(place)
    app, is_v6 = make_app(place, token, host), ":" in host
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if is_v6 else socket.AF_INET
        )
    except OSError as error:
        message = f"cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}"
        raise MdmemError("serve", message, "choose another with --port or --host") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            app.state.live.closing = True
            super().handle_exit(sig, frame)

    name = "localhost" if host in EVERY_ADDRESS else f"[{host}]" if is_v6 else host
    announce(f"http://{name}:{listener.getsockname()[1]}", token)
    # No access log: the link's address holds the token.
    options = uvicorn.Config(
        app, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=3
    )
    Server(options).run([listener])
