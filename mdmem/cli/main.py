"""The `mdmem` command, and the one place where its failures become a line and an exit status."""

import io
import os
import sys
from importlib import import_module

import click

from mdmem.cli.app import App
from mdmem.cli.output import print_json, safe
from mdmem.errors import MdmemError, storage_errors
from mdmem.version import __version__

# Under each heading of the help, modules and their commands. Only the one that is run is loaded.
_SECTIONS = {
    "Notes": {
        "notes": "add show edit mv rm",
        "search": "search",
        "listing": "ls tags",
        "daily": "today tasks",
        "links": "links",
        "views": "serve browse",
    },
    "Memory": {
        "briefing": "context handoff log",
        "why": "why",
        "pinning": "pin unpin",
        "approval": "approve reject",
        "lifecycle": "review stale sweep",
        "overview": "timeline stats",
        "projects": "project",
    },
    "Agents": {
        "setup": "setup uninstall",
        "doctor": "doctor",
        "sessions": "capture summarise hook",
    },
    "Teams": {"teams": "team share"},
    "In and out": {"transfer": "ingest import export backup"},
    "History": {
        "history": "history trash restore undo",
        "conflicts": "conflicts",
        "holds": "holds purge",
    },
    "Vault": {
        "vault": "init index sync",
        "status": "status",
        "config": "config",
        "processes": "watch daemon mcp",
        "completion": "completion",
    },
}
_MODULES = {
    name: module
    for modules in _SECTIONS.values()
    for module, names in modules.items()
    for name in names.split()
}
_SAY_WHAT_IS_HELD = ("status", "holds", "doctor")


def _commands_of(module: str) -> list[click.Command]:
    return list(import_module(f"mdmem.cli.{module}").COMMANDS)


def command_named(name: str) -> click.Command | None:
    return next((each for each in _commands_of(_MODULES[name]) if each.name == name), None)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For a name that is unknown, click suggests one among all that are loaded.
        modules = [_MODULES[cmd_name]] if cmd_name in _MODULES else list(_MODULES.values())
        for module in modules:
            self.commands.update({str(each.name): each for each in _commands_of(module)})
        return self.commands.get(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, modules in _SECTIONS.items():
            commands = [each for module in modules for each in _commands_of(module)]
            with formatter.section(title):
                formatter.write_dl([(str(c.name), c.get_short_help_str(200)) for c in commands])


@click.group(
    "mdmem",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option("--vault", type=click.Path(), help="The folder of notes to use.")
@click.option("--cwd", type=click.Path(exists=True, file_okay=False), help="Act as if run there.")
@click.option("--team", metavar="NAME", help="Act on this team's vault, as for undo or holds.")
@click.version_option(__version__, prog_name="mdmem", message="%(prog)s %(version)s")
@click.pass_context
def cli(ctx: click.Context, vault: str | None, cwd: str | None, team: str | None) -> None:
    """Long-term memory for you and your agents: markdown notes, in git, found by meaning.

    \b
    Example:
      mdmem add "Staging port" "Staging listens on 8443."
      mdmem search "which port does staging use"
    """
    if vault == "":
        raise click.BadParameter("it is empty", param_hint="--vault")
    ctx.obj = App(vault, cwd)
    ctx.obj.team = team
    if ctx.invoked_subcommand not in _SAY_WHAT_IS_HELD:
        ctx.call_on_close(ctx.obj.mention_holds)
    ctx.color = False if os.environ.get("NO_COLOR") else None


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    as_json = "--json" in sys.argv[1:]
    try:
        with storage_errors():
            sys.exit(cli.main(prog_name="mdmem", standalone_mode=False, windows_expand_args=False))
    except click.ClickException as error:
        if as_json:
            print_json(
                {"error": MdmemError("usage", error.format_message(), "see --help").to_json()}
            )
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(130)
    except MdmemError as error:
        if as_json:
            print_json({"error": error.to_json()})
        else:
            line = safe(error).replace("\n", " ")
            click.echo(f"{click.style('error:', fg='red', bold=True)} {line}", err=True)
        sys.exit(1)
