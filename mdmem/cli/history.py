"""Commands that look back, and bring things back."""

from collections.abc import Iterator
from typing import Any

import click

from mdmem.cli.app import App, command, complete_ref
from mdmem.cli.output import dim, local_time, path, report, safe

DEFAULT_REVISIONS = 30


def _who(entry: dict[str, Any]) -> str:
    person = entry["agent"] or entry.get("author")
    return " on ".join(filter(None, (person, entry["device"])))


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

    def render(result: Any) -> Iterator[str]:
        for each in result["history"]:
            rev = click.style(each["rev"][:8], fg="yellow")
            yield f"{rev}  {local_time(each['time'])}  {safe(each['subject'])}  {dim(_who(each))}"

    limit = limit or (None if ref else DEFAULT_REVISIONS)
    report(app.call("history", ref=ref, limit=limit), as_json, render)


@command("trash")
def trash(app: App, as_json: bool) -> None:
    """List the notes that were removed, on any machine.

    \b
    Example:
      mdmem trash
    """

    def render(result: Any) -> Iterator[str]:
        for each in result["trash"]:
            when = local_time(each["time"]) if each["time"] else "not committed".ljust(16)
            yield f"{when}  {path(each['path'])}  {safe(each['title'])}  {dim(_who(each))}"
        if not result["trash"]:
            click.echo("The trash is empty.", err=True)

    report(app.call("trash"), as_json, render)


@command("restore")
@click.argument("ref", required=False, shell_complete=complete_ref)
@click.option("--at", metavar="REV", help="The version in this commit, or on this date.")
def restore(app: App, as_json: bool, ref: str | None, at: str | None) -> None:
    """Bring back a removed note, or an old version of one.

    With no REF, bring back the files of a mass deletion that sync is holding.

    \b
    Example:
      mdmem restore "Staging port" --at 2026-03-14
    """
    result = app.call("restore", ref=ref, at=at)
    report(result, as_json, lambda r: (f"Restored {path(each)}" for each in r["paths"]))


@command("undo")
@click.argument("rev", required=False)
def undo(app: App, as_json: bool, rev: str | None) -> None:
    """Reverse this machine's latest change, or the commit REV, with a new commit.

    Edits made since are kept. Repeat it to go further back.

    \b
    Example:
      mdmem undo
    """
    result = app.call("undo", rev=rev)
    report(result, as_json, lambda r: [f"Undid {r['rev'][:8]}: {safe(r['subject'])}"])


COMMANDS = [history, trash, restore, undo]
