"""Commands that run or manage a long-lived process."""

from typing import NamedTuple

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.output import path, report
from mdmem.daemon import control
from mdmem.errors import MdmemError
from mdmem.projects.caller import given_folder, server_caller


class StopResult(NamedTuple):
    running: bool
    stopped: bool


class ServiceResult(NamedTuple):
    installed: bool
    file: str | None


@command("watch", reports=False)
@click.option("--on-demand", is_flag=True, hidden=True)
def watch(app: App, on_demand: bool) -> None:
    """Run the daemon in the foreground: index, commit, pull and push until stopped.

    \b
    Example:
      mdmem watch
    """
    import logging

    from mdmem.daemon.listener import Hosts
    from mdmem.daemon.server import serve

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("mdmem").setLevel(logging.INFO)
    serve(app.location, on_demand=on_demand, hosts=Hosts("mdmem.mcp.hosted", "mdmem.cli.hosted"))


@command("mcp", reports=False)
@click.option("--read-only", is_flag=True, help="Offer no tool that writes.")
@click.option("--admin", is_flag=True, help="Also offer export, import, sweep and sync.")
def mcp(app: App, read_only: bool, admin: bool) -> None:
    """Serve the vault to an agent over MCP, on standard input and output.

    \b
    Example:
      claude mcp add --scope user mdmem -- mdmem mcp
    """
    from mdmem.mcp.router import Router
    from mdmem.mcp.server import serve

    runner = None
    if app.server:
        from mdmem.remote.runner import ServerRunner

        runner = ServerRunner(app.server)
    router = Router(app.named, server_caller(app.cwd), server=runner)
    router.is_folder_given = bool(given_folder(app.cwd))
    serve(router, read_only=read_only, admin=admin)


@click.group("daemon")
def daemon() -> None:
    """Start, stop or install the background process that watches the vault.

    \b
    Example:
      mdmem daemon install
    """


@command("start")
def start(app: App, as_json: bool) -> None:
    """Start the daemon, and keep it running until it is stopped or you log out.

    \b
    Example:
      mdmem daemon start
    """
    location = app.location
    location.require_folder()
    greeted = control.take_over(location) or control.start(location, on_demand=False)
    if not greeted:
        raise MdmemError("daemon", "the daemon did not start", f"see {control.log_of(location)}")
    channel, greeting = greeted
    channel.close()
    result = {"running": True, **greeting}
    line = f"Watching {path(str(location.root))} (process {result['pid']})."
    report(result, as_json, lambda _: [line])


@command("stop")
def stop(app: App, as_json: bool) -> None:
    """Stop the daemon after a last sync, and wait until it has gone.

    \b
    Example:
      mdmem daemon stop
    """
    result = StopResult(running=False, stopped=bool(control.stop_any(app.location)))
    line = "Stopped." if result.stopped else "No daemon was running."
    report(result, as_json, lambda _: [line])


@command("install")
def install(app: App, as_json: bool) -> None:
    """Start the daemon whenever you log in, through the system's service manager.

    \b
    Example:
      mdmem daemon install
    """
    from mdmem.daemon import service

    app.location.require_folder()
    file = str(service.install(app.location))
    lines = [f"Installed {path(file)}", *service.advice()]
    report(ServiceResult(installed=True, file=file), as_json, lambda _: lines)


@command("uninstall")
def uninstall(app: App, as_json: bool) -> None:
    """Remove the service, and stop its daemon.

    \b
    Example:
      mdmem daemon uninstall
    """
    from mdmem.daemon import service

    file = service.uninstall(app.location)
    result = ServiceResult(installed=False, file=str(file) if file else None)
    line = f"Removed {path(result.file)}" if result.file else "No service was installed."
    report(result, as_json, lambda _: [line])


for _subcommand in (start, stop, install, uninstall):
    daemon.add_command(_subcommand)

COMMANDS = [watch, daemon, mcp]
