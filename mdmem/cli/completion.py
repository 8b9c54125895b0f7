"""The `completion` command."""

import click

from mdmem.cli.app import App
from mdmem.cli.command import command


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
    root = click.get_current_context().find_root().command
    click.echo(script(root, {}, "mdmem", "_MDMEM_COMPLETE").source())


COMMANDS = [completion]
