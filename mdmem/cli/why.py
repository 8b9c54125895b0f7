"""The `why` command."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.output import caution, dim, echo, origin, path, report_list, safe, strong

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
def why(app: App, as_json: bool, place: str, limit: int) -> None:
    """List the decisions, fixes and sessions behind a file, FILE:10-20 or FILE#name.

    \b
    Example:
      mdmem why app.py:12
    """
    report_list("notes", app.vault().why(place, limit=limit), as_json, _why_lines)


COMMANDS = [why]
