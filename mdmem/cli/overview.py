"""Commands that look over many notes: the timeline and statistics."""

from collections.abc import Iterator
from typing import Any

import click

from mdmem.base.printing import counted
from mdmem.cli.app import (
    App,
    all_option,
    command,
    complete_ref,
    filter_options,
    filters_from,
    project_option,
)
from mdmem.cli.output import dim, local_time, path, report, safe, strong

LISTED = 8


@command("timeline")
@click.argument("ref", required=False, shell_complete=complete_ref)
@click.option("--session", metavar="ID", help="Only what this session wrote.")
@click.option(
    "--limit", "-n", type=click.IntRange(1), default=20, metavar="N", help="How many (20)."
)
@filter_options
def timeline(app: App, as_json: bool, **options: Any) -> None:
    """List recent work, one session's, or what was written around a note.

    \b
    Example:
      mdmem timeline --since 7d
    """

    def render(result: Any) -> Iterator[str]:
        for each in result["timeline"]:
            about = dim(", ".join(filter(None, (each["type"], each["agent"], each["session"]))))
            title = strong(each["title"]) if each["focus"] else safe(each["title"])
            when = dim(local_time(each["time"]))
            yield f"{'>' if each['focus'] else ' '} {when}  {title}  {about}  {path(each['path'])}"
        if not result["timeline"]:
            click.echo("No notes match.", err=True)

    report(app.call("timeline", **filters_from(options)), as_json, render)


@command("stats")
@project_option
@all_option
def stats(app: App, as_json: bool, **options: Any) -> None:
    """Count notes by type and project, and list the most read.

    \b
    Example:
      mdmem stats --all
    """

    def row(label: str, counts: dict[str, int]) -> Iterator[str]:
        if items := [f"{number:,} {name}" for name, number in counts.items() if number]:
            more = [f"and {len(items) - LISTED} more"] if len(items) > LISTED else []
            yield dim(label.ljust(10)) + safe(", ".join(items[:LISTED] + more))

    def render(result: Any) -> Iterator[str]:
        sizes = f"~{counted(result['tokens'], 'token')}, read {counted(result['reads'], 'time')}"
        yield f"{strong(counted(result['notes'], 'note'))}, {sizes}"
        yield from row("Types", result["types"])
        yield from row("Projects", result["projects"])
        states = ("pinned", "proposed", "superseded", "expired", "decayed")
        yield from row("States", {name: result[name] for name in states})
        for number, each in enumerate(result["most_read"]):
            label = dim(("" if number else "Most read").ljust(10))
            last = dim(f"last {local_time(each['last_read'])}")
            yield f"{label}{each['reads']:,}  {path(each['path'])}  {last}"

    report(app.call("stats", **options), as_json, render)


COMMANDS = [timeline, stats]
