"""The `mdmem` command, and the one place where its failures become a line and an exit status."""

import gc
import io
import os
import sys

import click

from mdmem.base.errors import MdmemError, storage_errors
from mdmem.base.version import __version__
from mdmem.cli import (
    briefing,
    config,
    conflicts,
    curating,
    finding,
    history,
    links,
    notes,
    overview,
    processes,
    projects,
    sessions,
    setup,
    transfer,
    upkeep,
    views,
)
from mdmem.cli.app import App, command
from mdmem.cli.output import print_json, safe


@command("completion", reports=False)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(app: App, shell: str) -> None:
    """Print the script that completes commands, options and note paths.

    \b
    Example:
      eval "$(mdmem completion bash)"
    """
    from click.shell_completion import get_completion_class

    script = get_completion_class(shell)
    assert script, "click knows each of these shells"
    click.echo(script(cli, {}, "mdmem", "_MDMEM_COMPLETE").source())


_SECTIONS: dict[str, list[click.Command]] = {
    "Notes": [*notes.COMMANDS, *finding.COMMANDS, *links.COMMANDS, *views.COMMANDS],
    "Memory": [*briefing.COMMANDS, *curating.COMMANDS, *overview.COMMANDS, *projects.COMMANDS],
    "Agents": [*setup.COMMANDS, *sessions.COMMANDS],
    "In and out": transfer.COMMANDS,
    "History": [*history.COMMANDS, *conflicts.COMMANDS],
    "Vault": [*upkeep.COMMANDS, *config.COMMANDS, *processes.COMMANDS, completion],
}


class _Commands(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(str(c.name), c.get_short_help_str(200)) for c in commands])


@click.group(
    "mdmem",
    cls=_Commands,
    commands=[each for commands in _SECTIONS.values() for each in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option("--vault", type=click.Path(), help="The folder of notes to use.")
@click.option("--cwd", type=click.Path(exists=True, file_okay=False), help="Act as if run there.")
@click.version_option(__version__, prog_name="mdmem", message="%(prog)s %(version)s")
@click.pass_context
def cli(ctx: click.Context, vault: str | None, cwd: str | None) -> None:
    """Long-term memory for you and your agents: markdown notes, in git, found by meaning.

    \b
    Example:
      mdmem add "Staging port" "Staging listens on 8443."
      mdmem search "which port does staging use"
    """
    ctx.obj = App(vault, cwd)
    ctx.color = False if os.environ.get("NO_COLOR") else None


def main() -> None:
    gc.set_threshold(50_000)  # Imports and indexing make many small objects, and few cycles.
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
