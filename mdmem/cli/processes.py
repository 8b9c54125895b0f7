"""Commands that run or manage a long-lived process."""

import click

from mdmem.base.caller import server_caller
from mdmem.base.errors import MdmemError
from mdmem.cli.app import App, command
from mdmem.cli.output import path, report
from mdmem.daemon import control


@command("watch", reports=False)
@click.option("--on-demand", is_flag=True, hidden=True)
def watch(app: App, on_demand: bool) -> None:
    """Run the daemon in the foreground: index, commit, pull and push until stopped.

    \b
    Example:
      mdmem watch
    """
    import logging

    from mdmem.daemon.server import serve

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("mdmem").setLevel(logging.INFO)
    serve(app.place, on_demand=on_demand, host="mdmem.mcp.hosted")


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

    serve(Router(app.named, server_caller(app.cwd)), read_only=read_only, admin=admin)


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
    place = app.place
    place.require_folder()
    running = control.take_over(place) or control.start(place, on_demand=False)
    if not running:
        raise MdmemError("daemon", "the daemon did not start", f"see {control.log_of(place)}")
    running[0].close()
    state = {"running": True, **running[1]}
    report(
        state, as_json, lambda _: [f"Watching {path(str(place.root))} (process {state['pid']})."]
    )


@command("stop")
def stop(app: App, as_json: bool) -> None:
    """Stop the daemon after a last sync, and wait until it has gone.

    \b
    Example:
      mdmem daemon stop
    """
    running = bool(control.stop_any(app.place))
    result = {"running": False, "stopped": running}
    report(result, as_json, lambda _: ["Stopped." if running else "No daemon was running."])


@command("install")
def install(app: App, as_json: bool) -> None:
    """Start the daemon whenever you log in, through the system's service manager.

    \b
    Example:
      mdmem daemon install
    """
    from mdmem.daemon import service

    app.place.require_folder()
    file = str(service.install(app.place))
    report({"installed": True, "file": file}, as_json, lambda _: [f"Installed {path(file)}"])


@command("uninstall")
def uninstall(app: App, as_json: bool) -> None:
    """Remove the service, and stop its daemon.

    \b
    Example:
      mdmem daemon uninstall
    """
    from mdmem.daemon import service

    file = service.uninstall(app.place)
    said = f"Removed {path(str(file))}" if file else "No service was installed."
    report({"installed": False, "file": file and str(file)}, as_json, lambda _: [said])


for _subcommand in (start, stop, install, uninstall):
    daemon.add_command(_subcommand)

COMMANDS = [watch, daemon, mcp]
