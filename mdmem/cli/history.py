"""Commands that look back, and bring things back."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.options import complete_ref
from mdmem.cli.output import dim, local_time, path, report, report_list, safe

if TYPE_CHECKING:
    from mdmem.results.history import Revision, TrashEntry

DEFAULT_REVISIONS = 30


def _who(person: str | None, device: str | None) -> str:
    return dim(" on ".join(filter(None, (person, device))))


def _revision_lines(revisions: list[Revision]) -> Iterator[str]:
    for each in revisions:
        rev = click.style(each.rev[:8], fg="yellow")
        who = _who(each.agent or each.author, each.device)
        yield f"{rev}  {local_time(each.time)}  {safe(each.subject)}  {who}"


@command("history")
@click.argument("ref", required=False, shell_complete=complete_ref)
@click.option(
    "--limit",
    "-n",
    type=click.IntRange(1),
    metavar="N",
    help="How many commits (30; a note's all).",
)
def history(app: App, as_json: bool, ref: str | None, limit: int | None) -> None:
    """Show who changed what, when and where: in the vault, or in one note.

    \b
    Example:
      mdmem history "Staging port"
    """
    if limit is None and not ref:
        limit = DEFAULT_REVISIONS
    report_list("history", app.vault().history(ref, limit=limit), as_json, _revision_lines)


def _trash_lines(entries: list[TrashEntry]) -> Iterator[str]:
    for each in entries:
        when = local_time(each.time) if each.time else "not committed".ljust(16)
        yield f"{when}  {path(each.path)}  {safe(each.title)}  {_who(each.agent, each.device)}"
    if not entries:
        click.echo("The trash is empty.", err=True)


@command("trash")
def trash(app: App, as_json: bool) -> None:
    """List the notes that were removed, on any machine.

    \b
    Example:
      mdmem trash
    """
    report_list("trash", app.vault().trash(), as_json, _trash_lines)


@command("restore")
@click.argument("ref", required=False, shell_complete=complete_ref)
@click.option("--at", metavar="REV", help="The version in this commit, or on this date.")
def restore(app: App, as_json: bool, ref: str | None, at: str | None) -> None:
    """Bring back a removed note, or an old version of one.

    With no REF, take back a mass change, as `holds revert` does.

    \b
    Example:
      mdmem restore "Staging port" --at 2026-03-14
    """
    result = app.vault().restore(ref, at=at)
    report(result, as_json, lambda _: [f"Restored {path(each)}" for each in result.paths])


@command("undo")
@click.argument("rev", required=False)
def undo(app: App, as_json: bool, rev: str | None) -> None:
    """Reverse this machine's latest change, or the commit REV, with a new commit.

    Edits made since are kept. Repeat it to go further back.

    \b
    Example:
      mdmem undo
    """
    result = app.vault().undo(rev)
    report(result, as_json, lambda _: [f"Undid {result.rev[:8]}: {safe(result.subject)}"])


COMMANDS = [history, trash, restore, undo]
