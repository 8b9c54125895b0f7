"""The commands `today` and `tasks`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.options import filter_options
from mdmem.cli.output import dim, echo, path, report, report_list, safe, warn
from mdmem.cli.vimgrep import format_option, print_places

if TYPE_CHECKING:
    from mdmem.results.listing import Task
    from mdmem.search.filters import Filters


@command("today")
def today(app: App, as_json: bool) -> None:
    """Open today's daily note in $EDITOR. With no terminal, print its path.

    \b
    Example:
      mdmem today
    """
    vault = app.vault()
    note = vault.today()
    if as_json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        report(note, as_json, lambda _: [safe(vault.file_of(note.path))])
        return
    from mdmem.cli.notes import in_editor

    for warning in (*note.warnings, *in_editor(vault, f"./{note.path}").warnings):
        warn(warning)


def _task_lines(tasks: list[Task]) -> Iterator[str]:
    for note, own in groupby(tasks, lambda task: task.path):
        yield path(note)
        yield from (f"{dim(f'{task.line:>5}')}  {safe(task.text)}" for task in own)
    if not tasks:
        echo("No open tasks.", err=True)


@command("tasks")
@format_option
@filter_options
def tasks(
    app: App,
    as_json: bool,
    is_vimgrep: bool,
    filters: Filters,
    project: str | None,
    every_project: bool,
) -> None:
    """List open checkboxes, and Logseq's TODO blocks.

    \b
    Example:
      mdmem tasks --since 30d
    """
    found = app.vault(project, every=every_project).tasks(**filters)
    if is_vimgrep and not as_json:
        print_places(app, ((task.path, task.line, task.text) for task in found))
    else:
        report_list("tasks", found, as_json, _task_lines)


COMMANDS = [today, tasks]
