"""The `conflicts` commands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.options import ref_argument
from mdmem.cli.output import DIFF_COLOURS, dim, local_time, path, report, report_list, safe, strong

if TYPE_CHECKING:
    from mdmem.results.history import Conflict, ConflictSides, Side

_MEANINGS = {
    "same-line": "both versions of a line are kept, one after the other",
    "same-key": "a key was set twice; a losing value is under merge_conflicts",
    "delete-edit": "it was removed on one side and changed on the other, and is kept",
    "two-files": "the other version is {copy}",
    "two-places": "it was moved to a hidden place and to another, and stays in the hidden one",
    "overwritten": "a save undid newer text; `mdmem conflicts merge` brings it back",
}


def _conflict_lines(found: list[Conflict]) -> Iterator[str]:
    for each in found:
        meaning = _MEANINGS.get(each.kind, "").format(copy=each.copy)
        yield f"{path(each.path)}  {strong(each.kind)}  {dim(meaning)}"
    yield "Next: mdmem conflicts show PATH" if found else "No conflicts."


@click.group("conflicts", invoke_without_command=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_context
def conflicts(ctx: click.Context, as_json: bool) -> None:
    """List what sync kept twice. Editing a note, or a command below, clears its entry.

    \b
    Example:
      mdmem conflicts
    """
    if ctx.invoked_subcommand is None:
        app: App = ctx.obj
        report_list("conflicts", app.vault().conflicts(), as_json, _conflict_lines)


def _side_line(sign: str, number: int, side: Side, kind: str) -> str:
    if kind == "two-places":
        action = f"moved to {safe(side.path)}"
    elif side.deleted:
        action = "removed"
    elif side.text is None:
        action = "saved (binary)"
    else:
        action = "saved"
    device = "this machine" if side.this_device else side.device
    who = safe(" on ".join(filter(None, (side.agent or side.author, device))))
    line = f"{sign} side {number}: {action} by {who}, {local_time(side.time)}"
    return click.style(line, fg=DIFF_COLOURS[sign])


def _sides_lines(conflict: ConflictSides) -> Iterator[str]:
    from difflib import unified_diff

    first, second = conflict.sides
    yield f"{path(conflict.path)}  {strong(conflict.kind)}"
    yield _side_line("-", 1, first, conflict.kind)
    yield _side_line("+", 2, second, conflict.kind)
    before = (first.text or "").splitlines()
    after = (second.text or "").splitlines()
    # A diff's first two lines name its files, which the sides have done.
    for line in list(unified_diff(before, after, lineterm=""))[2:]:
        if line.startswith("@@"):
            yield dim("…")
        else:
            yield click.style(safe(line), fg=DIFF_COLOURS.get(line[:1]))
    merge = " | merge PATH" if conflict.kind == "overwritten" else ""
    yield f"\nNext: mdmem conflicts take PATH 1 | take PATH 2{merge} | dismiss PATH"


@command("show")
@ref_argument
def show(app: App, as_json: bool, ref: str) -> None:
    """Show who saved each side, and how the two differ.

    \b
    Example:
      mdmem conflicts show "Staging port"
    """
    report(app.vault().conflict(ref), as_json, _sides_lines)


def _settle(app: App, as_json: bool, ref: str | None, choice: str) -> None:
    verb = "Dismissed" if choice == "dismiss" else "Resolved"
    result = app.vault().resolve(ref, choice)
    report(result, as_json, lambda _: [f"{verb} {path(each)}" for each in result.paths])


@command("take")
@ref_argument
@click.argument("side", type=click.Choice(["1", "2"]))
def take(app: App, as_json: bool, ref: str, side: str) -> None:
    """Keep one side where the two clashed. Their other changes stay.

    \b
    Example:
      mdmem conflicts take "Staging port" 2
    """
    _settle(app, as_json, ref, side)


@command("merge")
@ref_argument
def merge(app: App, as_json: bool, ref: str) -> None:
    """Bring back the text that a stale editor overwrote, and keep that save too.

    \b
    Example:
      mdmem conflicts merge "Staging port"
    """
    _settle(app, as_json, ref, "merge")


@command("dismiss")
@click.argument("ref", required=False)
@click.option("--all", "every", is_flag=True, help="Dismiss every entry.")
def dismiss(app: App, as_json: bool, ref: str | None, every: bool) -> None:
    """Leave the note as it is, and clear its entry on every machine.

    \b
    Example:
      mdmem conflicts dismiss "Staging port"
    """
    if bool(ref) == every:
        raise click.UsageError("give either a REF or --all")
    _settle(app, as_json, ref, "dismiss")


for _subcommand in (show, take, merge, dismiss):
    conflicts.add_command(_subcommand)

COMMANDS = [conflicts]
