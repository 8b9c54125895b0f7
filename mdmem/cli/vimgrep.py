"""`--format vimgrep`: a place on each line, as an editor's list of matches reads it."""

from collections.abc import Iterable

import click

from mdmem.cli.app import App
from mdmem.cli.output import echo, safe
from mdmem.config.sources import REPO_DOCS

format_option = click.option(
    "--format",
    "is_vimgrep",
    type=click.Choice(["text", "vimgrep"]),
    callback=lambda ctx, parameter, value: value == "vimgrep",
    help="vimgrep prints FILE:LINE:1:TEXT for an editor.",
)


def print_places(app: App, places: Iterable[tuple[str, int, str]]) -> None:
    """Print each note's path, line and text. Files have their full paths, to open from anywhere."""
    from mdmem.projects.workspace import Workspace

    vault = app.vault()
    repository = Workspace(app.location, app.caller.cwd).repository
    for path, line, text in places:
        file = vault.file_of(path)
        if repository and path.startswith(REPO_DOCS.prefix) and not file.exists():
            file = repository.root / path.removeprefix(REPO_DOCS.prefix)
        echo(safe(f"{file}:{line}:1:{' '.join(text.split())}").replace("\n", " "))
