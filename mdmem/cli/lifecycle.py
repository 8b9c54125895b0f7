"""Commands for notes that may have gone out of date."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.options import all_option, complete_ref, project_option
from mdmem.cli.output import caution, dim, path, report, report_list, safe, saved_line, strong
from mdmem.text import counted

if TYPE_CHECKING:
    from mdmem.results.changes import Sweep
    from mdmem.results.projects import StaleNote


def _stale_lines(notes: list[StaleNote]) -> Iterator[str]:
    for note in notes:
        yield f"{path(note.path)}  {strong(note.title)}"
        for file in note.files:
            yield f"    {caution(file.summary)}"
    if not notes:
        click.echo("No note's files have changed.", err=True)


@command("stale")
@click.option(
    "--confirm",
    "ref",
    metavar="REF",
    help="This note still holds: clear its flag.",
    shell_complete=complete_ref,
)
def stale(app: App, as_json: bool, ref: str | None) -> None:
    """List the notes whose files in this repository have changed, moved or gone.

    \b
    Example:
      mdmem stale --confirm "Keep sessions in Redis"
    """
    if ref is None:
        report_list("stale", app.vault().stale(), as_json, _stale_lines)
    else:
        note = app.vault().edit(ref, confirm=True)
        report(note, as_json, lambda _: [saved_line("Confirmed", note)])


def _sweep_lines(result: Sweep) -> Iterator[str]:
    for note in result.notes:
        yield f"{path(note.path)}  {safe(note.title)}  {dim(note.reason)}"
    amount = counted(len(result.notes), "note")
    if not result.notes:
        yield "Nothing to sweep."
    elif result.applied:
        undo = "" if result.warnings else "; `mdmem undo` takes that back"
        yield f"Removed {amount}{undo}."
    else:
        yield f"Nothing was changed. With --apply, {amount} would be removed."


@command("sweep")
@click.option("--apply", "--yes", is_flag=True, help="Remove them. `mdmem undo` brings them back.")
@project_option
@all_option
def sweep(app: App, as_json: bool, apply: bool, project: str | None, every_project: bool) -> None:
    """List the notes that have expired or decayed, or remove them.

    \b
    Example:
      mdmem sweep --apply
    """
    result = app.vault(project, every=every_project).sweep(apply=apply)
    report(result, as_json, _sweep_lines)


COMMANDS = [stale, sweep]
