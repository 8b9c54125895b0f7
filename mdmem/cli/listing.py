"""Commands that list notes and tags."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.options import filter_options
from mdmem.cli.output import dim, origin, path, report_list, safe

if TYPE_CHECKING:
    from mdmem.results.listing import Entry, TagCount
    from mdmem.search.filters import Filters

LISTED_ON_A_TERMINAL = 200


def _entry_lines(notes: list[Entry], most: int | None) -> Iterator[str]:
    shown = notes[:most]
    longest = max((len(note.path) for note in shown), default=0)
    width = min(longest, 50)
    for note in shown:
        kind = "" if note.type == "note" else "  " + dim(note.type)
        yield f"{path(note.path.ljust(width))}  {safe(note.title)}{kind}{origin(note)}"
    if len(shown) < len(notes):
        yield dim(f"… and {len(notes) - len(shown):,} more; narrow the list, or use --limit")
    elif not notes:
        click.echo("No notes match.", err=True)


@command("ls")
@click.argument("prefix", required=False)
@click.option(
    "--sort",
    "order",
    type=click.Choice(["path", "created", "updated"]),
    default="path",
    help="Dates list the newest first.",
)
@click.option("--limit", "-n", type=click.IntRange(1), metavar="N", help="How many notes.")
@filter_options
def ls(
    app: App,
    as_json: bool,
    prefix: str | None,
    order: str,
    limit: int | None,
    filters: Filters,
    project: str | None,
    every_project: bool,
) -> None:
    """List notes, in a folder or by a filter.

    \b
    Example:
      mdmem ls --type decision --since 2026-01-01
    """
    if prefix and filters["under"]:
        raise click.UsageError("give either PREFIX or --under")
    if prefix:
        filters["under"] = prefix
    notes = app.vault(project, every=every_project).notes(order=order, limit=limit, **filters)
    most = LISTED_ON_A_TERMINAL if sys.stdout.isatty() and not limit else None
    report_list("notes", notes, as_json, lambda _: _entry_lines(notes, most))


def _tag_lines(counts: list[TagCount]) -> Iterator[str]:
    for each in counts:
        yield f"{each.count:>5}  {safe(each.tag)}"


@command("tags")
@filter_options
def tags(
    app: App, as_json: bool, filters: Filters, project: str | None, every_project: bool
) -> None:
    """List tags, with how many notes have each.

    \b
    Example:
      mdmem tags --under global
    """
    counts = app.vault(project, every=every_project).tags(**filters)
    report_list("tags", counts, as_json, _tag_lines)


COMMANDS = [ls, tags]
