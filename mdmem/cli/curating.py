"""Commands that decide what stays in memory and what agents are told."""

from collections.abc import Iterator
from typing import Any

import click

from mdmem.base.printing import counted
from mdmem.cli.app import App, all_option, command, complete_ref, project_option
from mdmem.cli.notes import ref_argument
from mdmem.cli.output import caution, dim, path, report, safe, strong


@command("pin")
@ref_argument
def pin(app: App, as_json: bool, ref: str) -> None:
    """Keep a note in every briefing, and safe from sweeps and from an agent's removal.

    \b
    Example:
      mdmem pin "Staging port"
    """
    report(app.call("pin", ref=ref), as_json, lambda note: [f"Pinned {path(note['path'])}"])


@command("unpin")
@ref_argument
def unpin(app: App, as_json: bool, ref: str) -> None:
    """Make a pinned note an ordinary one again.

    \b
    Example:
      mdmem unpin "Staging port"
    """
    note = app.call("pin", ref=ref, pinned=False)
    report(note, as_json, lambda _: [f"Unpinned {path(note['path'])}"])


@command("approve")
@click.argument("ref", required=False, shell_complete=complete_ref)
@click.option("--if-hash", metavar="HASH", help="Only if the note still has this hash.")
def approve(app: App, as_json: bool, ref: str | None, if_hash: str | None) -> None:
    """Make a directive that an agent proposed an instruction. With no REF, list those waiting.

    \b
    Example:
      mdmem approve "Run the tests before each commit"
    """

    def waiting(result: Any) -> Iterator[str]:
        for note in result["notes"]:
            yield f"{path(note['path'])}  {strong(note['title'])}  {dim(note['hash'][:12])}"
            yield from (f"    {safe(line)}" for line in note["body"].splitlines())
        if not result["notes"]:
            click.echo("Nothing is waiting for approval.", err=True)

    def approved(note: Any) -> Iterator[str]:
        yield f"{'Approved' if note['changed'] else 'Nothing to approve in'} {path(note['path'])}"
        yield from (
            (f"\n{strong(note['title'])}", safe(note["body"]).rstrip()) if note["changed"] else ()
        )

    if ref is None:
        report(app.call("proposals"), as_json, waiting)
    else:
        report(app.call("approve", ref=ref, if_hash=if_hash), as_json, approved)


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

    def render(result: Any) -> Iterator[str]:
        for note in result["stale"]:
            yield f"{path(note['path'])}  {strong(note['title'])}"
            yield from (f"    {caution(each['summary'])}" for each in note["files"])
        if not result["stale"]:
            click.echo("No note's files have changed.", err=True)

    if ref is None:
        report(app.call("stale"), as_json, render)
    else:
        note = app.call("edit", ref=ref, confirm=True)
        report(note, as_json, lambda _: [f"Confirmed {path(note['path'])}"])


@command("sweep")
@click.option("--apply", "--yes", is_flag=True, help="Remove them. `mdmem undo` brings them back.")
@project_option
@all_option
def sweep(app: App, as_json: bool, **options: Any) -> None:
    """List the notes that have expired or decayed, or remove them.

    \b
    Example:
      mdmem sweep --apply
    """

    def render(result: Any) -> Iterator[str]:
        for note in result["notes"]:
            yield f"{path(note['path'])}  {safe(note['title'])}  {dim(note['reason'])}"
        amount = counted(len(result["notes"]), "note")
        if not result["notes"]:
            yield "Nothing to sweep."
        elif result["applied"]:
            undo = "" if result["warnings"] else "; `mdmem undo` takes that back"
            yield f"Removed {amount}{undo}."
        else:
            yield f"Nothing was changed. With --apply, {amount} would be removed."

    report(app.call("sweep", **options), as_json, render)


COMMANDS = [pin, unpin, approve, stale, sweep]
