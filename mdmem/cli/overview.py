"""Commands that look over many notes: the timeline and statistics."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.options import all_option, complete_ref, filter_options, project_option
from mdmem.cli.output import dim, local_time, path, report, report_list, safe, strong
from mdmem.text import counted

if TYPE_CHECKING:
    from mdmem.results.listing import TimelineEntry
    from mdmem.results.stats import Stats
    from mdmem.search.filters import Filters

LISTED = 8


def _timeline_lines(entries: list[TimelineEntry]) -> Iterator[str]:
    for each in entries:
        mark = ">" if each.focus else " "
        title = strong(each.title) if each.focus else safe(each.title)
        about = dim(", ".join(filter(None, (each.type, each.agent, each.session))))
        yield f"{mark} {dim(local_time(each.time))}  {title}  {about}  {path(each.path)}"
    if not entries:
        click.echo("No notes match.", err=True)


@command("timeline")
@click.argument("ref", required=False, shell_complete=complete_ref)
@click.option("--session", metavar="ID", help="Only what this session wrote.")
@click.option(
    "--limit", "-n", type=click.IntRange(1), default=20, metavar="N", help="How many (20)."
)
@filter_options
def timeline(
    app: App,
    as_json: bool,
    ref: str | None,
    session: str | None,
    limit: int,
    filters: Filters,
    project: str | None,
    every_project: bool,
) -> None:
    """List recent work, one session's, or what was written around a note.

    \b
    Example:
      mdmem timeline --since 7d
    """
    vault = app.vault(project, every=every_project)
    entries = vault.timeline(ref, session=session, limit=limit, **filters)
    report_list("timeline", entries, as_json, _timeline_lines)


def _counts_row(label: str, counts: dict[str, int]) -> Iterator[str]:
    items = [f"{number:,} {name}" for name, number in counts.items() if number]
    shown = items[:LISTED]
    if len(items) > LISTED:
        shown.append(f"and {len(items) - LISTED} more")
    if shown:
        yield dim(label.ljust(10)) + safe(", ".join(shown))


def _stats_lines(result: Stats) -> Iterator[str]:
    sizes = f"~{counted(result.tokens, 'token')}, read {counted(result.reads, 'time')}"
    states = {
        "pinned": result.pinned,
        "proposed": result.proposed,
        "superseded": result.superseded,
        "expired": result.expired,
        "decayed": result.decayed,
    }
    yield f"{strong(counted(result.notes, 'note'))}, {sizes}"
    yield from _counts_row("Types", result.types)
    yield from _counts_row("Projects", result.projects)
    yield from _counts_row("States", states)
    for number, each in enumerate(result.most_read):
        label = "Most read" if number == 0 else ""
        last = dim(f"last {local_time(each.last_read)}")
        yield f"{dim(label.ljust(10))}{each.reads:,}  {path(each.path)}  {last}"


@command("stats")
@project_option
@all_option
def stats(app: App, as_json: bool, project: str | None, every_project: bool) -> None:
    """Count notes by type and project, and list the most read.

    \b
    Example:
      mdmem stats --all
    """
    report(app.vault(project, every=every_project).stats(), as_json, _stats_lines)


COMMANDS = [timeline, stats]
