"""The `team` commands, and `share`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.options import complete_ref
from mdmem.cli.output import dim, echo, path, report, report_list, safe, strong, warn
from mdmem.cli.status import team_lines
from mdmem.errors import MdmemError
from mdmem.text import counted

if TYPE_CHECKING:
    from mdmem.results.sync import TeamStatus
    from mdmem.results.teams import Membership, ShareResult


def _list_lines(teams: list[TeamStatus]) -> Iterator[str]:
    for each in teams:
        first, *rest = team_lines(each)
        yield first
        yield from (f"  {line}" for line in rest)
        if each.root:
            yield f"  {path(each.root)}  {dim(each.remote)}"
    if not teams:
        echo("No team is joined. `mdmem team join URL` joins or starts one.", err=True)


@click.group("team", invoke_without_command=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_context
def team(ctx: click.Context, as_json: bool) -> None:
    """Join, list and leave the vaults that you share with teams.

    \b
    Example:
      mdmem team join git@example.com:acme/memory.git --name acme
    """
    if ctx.invoked_subcommand is None:
        app: App = ctx.obj
        report_list("teams", app.vault().teams(), as_json, _list_lines)


@command("list")
def list_teams(app: App, as_json: bool) -> None:
    """List your teams, and whether each is synced.

    \b
    Example:
      mdmem team list
    """
    report_list("teams", app.vault().teams(), as_json, _list_lines)


def _joined_lines(joined: Membership) -> Iterator[str]:
    if joined.started:
        yield f"Started the team {strong(joined.name)}. Others join it with:"
        yield f"  mdmem team join {safe(joined.remote)}"
    else:
        yield f"Joined the team {strong(joined.name)}, with {counted(joined.notes, 'note')}."
    yield f"Its notes are in {path(joined.root or '')}, and their paths start {joined.name}:"
    yield f"It gets nothing of yours until you run {strong('mdmem share REF')}."


@command("join")
@click.argument("url")
@click.option("--name", metavar="NAME", help="What its paths start with here.")
def join(app: App, as_json: bool, url: str, name: str | None) -> None:
    """Join a team's vault, or start one on an empty git repository. Safe to repeat.

    \b
    Example:
      mdmem team join git@example.com:acme/memory.git --name acme
    """
    with app.local_vault() as vault:
        result = vault.join_team(url, name=name)
    app.client.wake_daemon()
    report(result, as_json, _joined_lines)


def _left_lines(left: Membership) -> Iterator[str]:
    yield f"Left the team {strong(left.name)}. What you shared stays with it."
    if left.root:
        yield f"{path(left.root)} stays, as it has work that the team does not have yet."
        yield "Join again to send that, or to take a share back with `mdmem undo`."


@command("leave")
@click.argument("name")
def leave(app: App, as_json: bool, name: str) -> None:
    """Stop reading and syncing a team's vault on this machine.

    \b
    Example:
      mdmem team leave acme
    """
    with app.local_vault() as vault:
        result = vault.leave_team(name)
    app.client.wake_daemon()
    report(result, as_json, _left_lines)


for _subcommand in (join, list_teams, leave):
    team.add_command(_subcommand)


def preview_lines(preview: ShareResult) -> Iterator[str]:
    yield f"Everyone who can read {safe(preview.remote)} would get:"
    for note in preview.notes:
        yield f"\n{path(note.shared_as)}  {dim(f'from {note.path}')}"
        yield from (f"    {safe(line)}".rstrip() for line in note.text.splitlines())
    yield ""
    for file in preview.attachments:
        yield f"{path(file.shared_as)}  {dim(f'a copy of {file.path}')}"
    yield from (f"A new project for {safe(each)}" for each in preview.projects)


def _shared_lines(result: ShareResult) -> Iterator[str]:
    verb = "Proposed" if result.branch else "Shared"
    for note in result.notes if result.applied else ():
        yield f"{verb} {path(note.path)} as {path(note.shared_as)}"


@command("share")
@click.argument("refs", nargs=-1, required=True, metavar="REF...", shell_complete=complete_ref)
@click.option("--team", "name", metavar="NAME", help="Which team, if you have several.")
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@click.option("--yes", is_flag=True, help="Do not ask.")
def share(
    app: App, as_json: bool, refs: tuple[str, ...], name: str | None, dry_run: bool, yes: bool
) -> None:
    """Move notes to a team's vault, with their attachments. It shows what would go, and asks.

    \b
    Example:
      mdmem share "Use Postgres for the queue"
    """
    name, app.team = name or app.team, None

    def confirm(preview: ShareResult) -> bool:
        if not as_json:
            click.echo("\n".join(preview_lines(preview)))
            for warning in preview.warnings:
                warn(warning)
        return not dry_run and app.confirms(f"Share with {preview.team}?", yes=yes)

    with app.local_vault() as vault:
        result = vault.share([app.ref(ref) for ref in refs], team=name, confirm=confirm)
    if not result.applied and not dry_run:
        hint = "answer yes in a terminal, or pass --yes"
        raise MdmemError("unconfirmed", "nothing was shared", hint)
    app.client.wake_daemon()
    report(result, as_json, _shared_lines)


COMMANDS = [team, share]
