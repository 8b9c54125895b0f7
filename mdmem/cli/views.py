"""Commands that show the vault in a browser, or in the terminal."""

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.output import path, warn
from mdmem.errors import missing_extra


@command("serve", reports=False)
@click.option("--host", default="127.0.0.1", metavar="HOST", help="The address to listen on.")
@click.option(
    "--port", default=6336, type=click.IntRange(0, 65535), metavar="N", help="By default 6336."
)
def serve(app: App, host: str, port: int) -> None:
    """Serve the web UI, and MCP and hooks over HTTP, to whoever has the token.

    \b
    Example:
      mdmem serve
    """
    app.require_owner("serve the owner's pages")
    app.require_own_vault()
    from urllib.parse import quote

    from mdmem.web import guard, server

    def announce(url: str, token: str) -> None:
        click.echo(f"Open {path(f'{url}/?token={quote(token)}')}")
        click.echo(f"Agents: {url}/mcp, with the bearer token {guard.Keys(token).for_agents}")
        click.echo(
            f"        on their machine, with it in MDMEM_SERVE_TOKEN: mdmem setup --server {url}"
        )
        if host not in guard.LOOPBACK:
            warn("other machines can reach it, unencrypted; list the names they use in serve.hosts")

    server.serve(app.location, app.caller.cwd, host, port, announce)


@command("browse", reports=False)
def browse(app: App) -> None:
    """Search, read and tidy your notes in the terminal.

    \b
    Example:
      mdmem browse
    """
    import sys
    from importlib.util import find_spec

    if not find_spec("textual"):
        raise missing_extra("browse", "tui")
    if not sys.stdin.isatty():
        raise click.UsageError("browse needs a terminal; use `mdmem search`")
    from mdmem.tui.browser import Browser

    app.require_own_vault()
    app.location.require_folder()
    Browser(app.client, app.caller).run()


COMMANDS = [serve, browse]
