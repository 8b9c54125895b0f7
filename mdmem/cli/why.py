"""The `why` command."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.output import caution, dim, echo, origin, path, report_list, safe, strong
from mdmem.cli.vimgrep import format_option, print_places

if TYPE_CHECKING:
    from mdmem.results.why import CodeNote


def _why_lines(notes: list[CodeNote]) -> Iterator[str]:
    for note in notes:
        about = dim(f"{note.type}, {note.updated[:10]}, {note.reason}")
        yield f"{strong(note.title)}  {about}{origin(note)}"
        if note.gist:
            yield f"    {safe(note.gist)}"
        if note.stale:
            yield "    " + caution(f"May be out of date: {'; '.join(note.stale)}")
        yield f"    {path(note.path)}"
    if not notes:
        echo("No note is about that code.", err=True)


@command("why")
@click.argument("place", metavar="FILE[:LINE]")
@click.option("--limit", "-n", type=click.IntRange(1), default=10, help="How many notes (10).")
@format_option
def why(app: App, as_json: bool, place: str, limit: int, is_vimgrep: bool) -> None:
    """List the decisions, fixes and sessions behind a file, FILE:10-20 or FILE#name.

    \b
    Example:
      mdmem why app.py:12
    """
    notes = app.vault().why(place, limit=limit)
    if is_vimgrep and not as_json:
        print_places(app, ((note.path, 1, f"{note.title}: {note.gist}") for note in notes))
    else:
        report_list("notes", notes, as_json, _why_lines)


COMMANDS = [why]
