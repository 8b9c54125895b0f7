"""The `holds` commands, and `purge`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.options import complete_ref
from mdmem.cli.output import dim, path, report, safe, strong, warn
from mdmem.errors import invalid
from mdmem.text import counted

if TYPE_CHECKING:
    from mdmem.results.changes import ChangeResult
    from mdmem.results.sync import HoldList, PurgeResult, Skipped

LISTED = 20


def _group_lines(heading: str, files: list[Skipped]) -> Iterator[str]:
    """Yield the files under a heading, with each next step once."""
    if files:
        yield strong(heading)
    by_hint = defaultdict(list)
    for each in files:
        by_hint[each.hint].append(each)
    for hint, group in by_hint.items():
        yield from (f"  {path(each.path)}  {dim(each.reason)}" for each in group[:LISTED])
        if len(group) > LISTED:
            yield f"  and {len(group) - LISTED:,} more; --json lists all"
        yield f"    Next: {safe(hint)}."


def _hold_lines(found: HoldList) -> Iterator[str]:
    if not (found.held or found.arrived or found.new_default):
        yield "Nothing is held."
    yield from _group_lines("Held on this machine. Everything else syncs.", found.held)
    yield from _group_lines("Changed elsewhere, and applied here.", found.arrived)
    yield from _group_lines("Never committed.", found.key_files)
    if found.new_default:
        yield safe(f"Note that {found.new_default}.")


@click.group("holds", invoke_without_command=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_context
def holds(ctx: click.Context, as_json: bool) -> None:
    """List what sync holds back: mass changes, secrets and key files.

    \b
    Example:
      mdmem holds
    """
    if ctx.invoked_subcommand is None:
        app: App = ctx.obj
        report(app.vault().holds(), as_json, _hold_lines)


def _done(verb: str, result: ChangeResult) -> Iterator[str]:
    if len(result.paths) > LISTED:
        yield f"{verb} {counted(len(result.paths), 'file')}."
    else:
        yield from (f"{verb} {path(each)}" for each in result.paths)


@command("allow")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
def allow(app: App, as_json: bool, paths: tuple[str, ...]) -> None:
    """Sync a held change. A secret or a key file needs its PATH.

    \b
    Example:
      mdmem holds allow
    """
    report(app.vault().allow(paths), as_json, lambda result: _done("Allowed", result))


@command("revert")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
def revert(app: App, as_json: bool, paths: tuple[str, ...]) -> None:
    """Take back a held change, or a mass change that arrived from elsewhere.

    \b
    Example:
      mdmem holds revert
    """
    report(app.vault().revert(paths), as_json, lambda result: _done("Reverted", result))


@command("dismiss")
def dismiss(app: App, as_json: bool) -> None:
    """Accept what arrived from elsewhere, so that this machine stops mentioning it.

    \b
    Example:
      mdmem holds dismiss
    """
    report(app.vault().dismiss(), as_json, lambda _: ["Dismissed."])


for _subcommand in (allow, revert, dismiss):
    holds.add_command(_subcommand)


def _preview_lines(plan: PurgeResult, *, is_text: bool) -> Iterator[str]:
    what = "put [purged] in place of the text in" if is_text else "remove, from the disk too,"
    versions, commits = counted(plan.versions, "version"), counted(plan.commits, "commit")
    yield f"A purge would {what} {versions} in {commits}, of"
    yield from (f"  {path(each)}" for each in plan.paths or ["commit messages"])
    if plan.remote:
        yield f"It would replace the history at {safe(plan.remote)}, and other machines follow."


def _purged_lines(result: PurgeResult) -> Iterator[str]:
    yield f"Purged {counted(result.versions, 'version')} of {counted(len(result.paths), 'file')}."
    if result.remote:
        yield "If it was a secret, revoke it too: the host and backups may keep the old commits."


@command("purge")
@click.argument("ref", required=False, shell_complete=complete_ref)
@click.option("--text", metavar="TEXT", help="Purge this text in place of a file; - reads it.")
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@click.option("--yes", is_flag=True, help="Do not ask.")
def purge(
    app: App, as_json: bool, ref: str | None, text: str | None, dry_run: bool, yes: bool
) -> None:
    """Remove a note, another file or a piece of text from all history, on every machine.

    It shows what would go, and asks. It cannot be undone.

    \b
    Example:
      mdmem purge --text "hunter2-staging"
    """
    if (ref is None) == (text is None):
        raise click.UsageError("give either a REF or --text")

    def confirm(preview: PurgeResult) -> bool:
        if not as_json:
            click.echo("\n".join(_preview_lines(preview, is_text=text is not None)))
            for warning in preview.warnings:
                warn(warning)
        return not dry_run and app.confirms("This cannot be undone. Purge it?", yes=yes)

    with app.local_vault() as vault:
        result = vault.purge(ref and app.ref(ref), text=text and app.text(text), confirm=confirm)
    if not result.applied and not dry_run:
        raise invalid("nothing was purged", "answer yes in a terminal, or pass --yes")
    app.client.wake_daemon()
    report(result, as_json, lambda _: _purged_lines(result) if result.applied else ())


COMMANDS = [holds, purge]
