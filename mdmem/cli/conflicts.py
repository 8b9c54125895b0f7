"""The `conflicts` commands."""

from collections.abc import Iterator
from typing import Any

import click

from mdmem.cli.app import App, command
from mdmem.cli.notes import ref_argument
from mdmem.cli.output import dim, local_time, path, report, safe, strong

_MEANINGS = {
    "same-line": "both versions of a line are kept, one after the other",
    "same-key": "a key was set twice; a losing value is under merge_conflicts",
    "delete-edit": "it was removed on one side and changed on the other, and is kept",
    "two-files": "the other version is {copy}",
    "overwritten": "a save undid newer text; `mdmem conflicts merge` brings it back",
}


@click.group("conflicts", invoke_without_command=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_context
def conflicts(ctx: click.Context, as_json: bool) -> None:
    """List what sync kept twice. Editing a note, or a command below, clears its entry.

    \b
    Example:
      mdmem conflicts
    """

    def render(result: Any) -> Iterator[str]:
        for each in result["conflicts"]:
            meaning = _MEANINGS.get(each["kind"], "").format(copy=each["copy"])
            yield f"{path(each['path'])}  {strong(each['kind'])}  {dim(meaning)}"
        yield "Next: mdmem conflicts show PATH" if result["conflicts"] else "No conflicts."

    if ctx.invoked_subcommand is None:
        report(ctx.obj.call("conflicts"), as_json, render)


@command("show")
@ref_argument
def show(app: App, as_json: bool, ref: str) -> None:
    """Show who saved each side, and how the two differ.

    \b
    Example:
      mdmem conflicts show "Staging port"
    """
    from difflib import unified_diff

    def render(result: Any) -> Iterator[str]:
        yield f"{path(result['path'])}  {strong(result['kind'])}"
        colours = {"-": "red", "+": "green"}
        for number, (sign, side) in enumerate(zip(colours, result["sides"], strict=True), 1):
            what = (
                "removed"
                if side["deleted"]
                else "saved"
                if side["text"] is not None
                else "saved (binary)"
            )
            device = "this machine" if side["this_device"] else side["device"]
            who = safe(" on ".join(filter(None, (side["author"], device))))
            yield click.style(
                f"{sign} side {number}: {what} by {who}, {local_time(side['time'])}",
                fg=colours[sign],
            )
        one, other = ((side["text"] or "").splitlines() for side in result["sides"])
        for line in list(unified_diff(one, other, lineterm=""))[2:]:
            yield (
                dim("…")
                if line.startswith("@@")
                else click.style(safe(line), fg=colours.get(line[:1]))
            )
        merge = " | merge PATH" if result["kind"] == "overwritten" else ""
        yield f"\nNext: mdmem conflicts take PATH 1 | take PATH 2{merge} | dismiss PATH"

    report(app.call("conflict", ref=ref), as_json, render)


def _settle(app: App, as_json: bool, ref: str | None, choice: str) -> None:
    verb = "Dismissed" if choice == "dismiss" else "Resolved"
    result = app.call("resolve", ref=ref, choice=choice)
    report(result, as_json, lambda r: (f"{verb} {path(each)}" for each in r["paths"]))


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
