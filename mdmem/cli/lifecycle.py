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
    from mdmem.results.review import Review


def _stale_lines(notes: list[StaleNote]) -> Iterator[str]:
    for note in notes:
        yield f"{path(note.path)}  {strong(note.title)}"
        for file in note.files:
            yield f"    {caution(file.summary)}"


def _stale_list(notes: list[StaleNote]) -> Iterator[str]:
    yield from _stale_lines(notes)
    if not notes:
        click.echo("No note's code has been rewritten.", err=True)


def _review_lines(queue: Review) -> Iterator[str]:
    if queue.contradictions:
        yield dim("Decisions that may contradict each other:")
    for each in queue.contradictions:
        yield f"{path(each.newer.path)}  {strong(each.newer.title)}"
        shared = caution(f"same {each.reason} as")
        yield f"    {shared} {path(each.older.path)}  {safe(each.older.title)}"
    if queue.stale:
        yield dim("Notes whose code has been rewritten:")
    yield from _stale_lines(queue.stale)
    if queue.proposals:
        yield dim("Proposals, which `mdmem approve` shows:")
    for proposal in queue.proposals:
        yield f"{path(proposal.path)}  {strong(proposal.title)}"
    if queue.contradictions:
        yield dim("Replace a decision with `mdmem edit NEWER --supersedes OLDER`.")
    if queue.contradictions or queue.stale:
        yield dim("Keep what still holds with `mdmem review --confirm REF...`, or `--confirm-all`.")
    elif not queue.proposals:
        click.echo("Nothing waits for review.", err=True)


@command("review")
@click.argument("refs", nargs=-1, metavar="[REF]...", shell_complete=complete_ref)
@click.option("--confirm", is_flag=True, help="These notes still hold.")
@click.option("--confirm-all", is_flag=True, help="Every stale note and decision still holds.")
def review(
    app: App, as_json: bool, refs: tuple[str, ...], confirm: bool, confirm_all: bool
) -> None:
    """List likely contradictions, stale notes and proposals, or confirm notes.

    \b
    Example:
      mdmem review --confirm "Keep sessions in Redis" "Poll every 5 seconds"
    """
    if confirm != bool(refs) or (confirm and confirm_all):
        raise click.UsageError("give either --confirm with notes, or --confirm-all")
    if confirm or confirm_all:
        result = app.vault().confirm(refs)
        report(result, as_json, lambda _: (f"Confirmed {path(each)}" for each in result.paths))
    else:
        report(app.vault().review(), as_json, _review_lines)


@command("stale")
@click.option(
    "--confirm",
    "ref",
    metavar="REF",
    help="This note still holds: clear its flag.",
    shell_complete=complete_ref,
)
def stale(app: App, as_json: bool, ref: str | None) -> None:
    """List the notes whose code in this repository has been rewritten, or is gone.

    \b
    Example:
      mdmem stale --confirm "Keep sessions in Redis"
    """
    if ref is None:
        report_list("stale", app.vault().stale(), as_json, _stale_list)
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


COMMANDS = [review, stale, sweep]
