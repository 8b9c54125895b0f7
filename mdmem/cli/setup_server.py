"""The part of `setup` that chooses, tries and keeps a server."""

import os

import click

from mdmem.api.vault import Vault
from mdmem.cli.app import App
from mdmem.cli.output import warn
from mdmem.config.dirs import AppDirs
from mdmem.errors import MdmemError
from mdmem.projects.caller import Caller
from mdmem.remote.connection import Server, kept_servers, server_at
from mdmem.remote.outbox import Outbox
from mdmem.remote.runner import ServerRunner
from mdmem.remote.transport import AWAY

ANSWER_SECONDS = 10.0


def chosen_server(app: App, url: str | None, *, allow_http: bool) -> Server | None:
    if url is not None and app.named:
        raise click.UsageError("give either --vault or --server")
    server = app.server if url is None else server_at(url)
    if not server:
        if allow_http:
            raise click.UsageError("--allow-http goes with --server")
        return None
    server = server._replace(allow_http=server.allow_http or allow_http)
    server.check()
    return server


def try_server(server: Server) -> None:
    """A server that is away may come later, as when a container is built. A wrong token stays."""
    try:
        Vault(ServerRunner(server, ANSWER_SECONDS), Caller(cwd=os.path.expanduser("~"))).projects()
    except MdmemError as error:
        if error.code != AWAY:
            raise
        warn(str(error))


def keep_server(dirs: AppDirs, server: Server) -> None:
    """Keep its token. One with the same token is the same server, under another address."""
    for other in kept_servers(dirs):
        if other.token == server.token and other.url != server.url:
            Outbox(dirs, server).take_over(Outbox(dirs, other))
    server.remember(dirs)
