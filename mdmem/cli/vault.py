"""Commands that set a vault up, and keep it indexed and synced."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.output import ProgressBars, path, problem_lines, report, safe, strong, warn
from mdmem.cli.recall_offer import offer_recall
from mdmem.config.settings import SYNC_MODES
from mdmem.errors import MdmemError
from mdmem.text import counted

if TYPE_CHECKING:
    from mdmem.results.index import IndexReport
    from mdmem.results.sync import InitReport, SyncReport, VaultSync

LISTED = 5


def _init_lines(result: InitReport) -> Iterator[str]:
    yield f"Vault ready at {path(result.root)}, with {counted(result.notes, 'note')}."
    if not result.default:
        yield "It is not your default vault: run commands inside it or with --vault, or run"
        yield f"  mdmem config set vault.default {safe(shlex.quote(result.root))}"
    if result.remote:
        yield f"It syncs with {safe(result.remote)}."
        yield f"To keep it syncing at all times, run {strong('mdmem daemon install')}."
    if result.adopted:
        yield "Agents that you connect can search all of these notes. To hide one, give it"
        yield "`private: true`. For a folder:"
        yield "  mdmem config set agents.hide diary/ --add"


@command("init")
@click.argument("folder", metavar="[PATH]", required=False)
@click.option("--remote", metavar="URL", help="The git repository to sync with, empty or not.")
@click.option(
    "--sync",
    type=click.Choice(SYNC_MODES),
    help="history keeps versions privately, with no remote.",
)
@click.option("--from", "backup", metavar="BACKUP", help="Restore this file into an empty folder.")
@click.option(
    "--yes", is_flag=True, help="Use a remote that the folder already has, or that is no vault."
)
def init(
    app: App,
    as_json: bool,
    folder: str | None,
    remote: str | None,
    sync: str | None,
    backup: str | None,
    yes: bool,
) -> None:
    """Create a vault, adopt a folder of notes, or join one from another machine.

    It changes no note, and is safe to repeat.

    \b
    Example:
      mdmem init ~/notes --remote git@example.com:me/notes.git
    """
    app.named = folder or app.named
    confirm = partial(app.confirms, yes=yes)
    with app.vault_to_set_up() as vault:
        result = vault.init(remote=remote, sync=sync, confirm=confirm, backup=backup)
    app.client.wake_daemon()
    report(result, as_json, _init_lines)
    if result.notes and not as_json and not app.team:
        for line in offer_recall(app, ask=result.adopted or bool(remote)):
            click.echo(safe(line))


def _index_lines(result: IndexReport) -> Iterator[str]:
    for problem in result.problems:
        warn(f"{problem.path}: {problem.reason}")
    waiting = f", {result.pending:,} waiting" if result.pending else ""
    files = f", {counted(result.attachments, 'attachment')}" if result.attachments else ""
    sizes = f"{counted(result.notes, 'note')}{files}, {counted(result.passages, 'passage')}"
    yield f"Indexed {sizes} ({result.embedded:,} newly embedded{waiting})."


@command("index")
@click.option("--no-vectors", is_flag=True, help="Index keywords only.")
@click.option("--rebuild", is_flag=True, help="Read every note again. Vectors are reused.")
def index(app: App, as_json: bool, no_vectors: bool, rebuild: bool) -> None:
    """Bring the index up to date, and list what cannot be read.

    The first run downloads two models of 23 MB each.

    \b
    Example:
      mdmem index
    """
    with app.local_vault() as vault, ProgressBars() as bars:
        result = vault.index(vectors=not no_vectors, rebuild=rebuild, progress=bars)
    report(result, as_json, _index_lines)


def _sync_lines(result: SyncReport) -> Iterator[str]:
    yield from _vault_lines(result)
    for team in result.teams:
        if team.error:
            warn(f"{team.name} is not synced: {MdmemError(**team.error)}")
            continue
        yield from (f"{strong(team.name)}: {line}" for line in _vault_lines(team))
        for warning in team.warnings:
            warn(f"{team.name}: {warning}")


def _vault_lines(result: VaultSync) -> Iterator[str]:
    parts = []
    if result.committed:
        parts.append(f"committed {counted(len(result.committed), 'file')}")
    if result.pulled:
        parts.append(f"pulled {counted(len(result.pulled), 'file')}")
    if result.pushed:
        parts.append(f"pushed {counted(result.pushed, 'commit')}")
    if not parts:
        parts.append("nothing else to do" if result.skipped else "nothing to do")
    alone = "" if result.remote else " There is no remote."
    yield f"{', '.join(parts).capitalize()}.{alone}"
    for each in dict.fromkeys(result.conflicts):
        warn(f"{each} has a conflict, and both sides are kept; see `mdmem conflicts`")
    for line in problem_lines(result.skipped, LISTED, "`mdmem status` says what to do"):
        warn(line)


@command("sync")
@click.option(
    "--allow-deletes", is_flag=True, help="Commit a mass change too, as `holds allow` does."
)
def sync(app: App, as_json: bool, allow_deletes: bool) -> None:
    """Commit, pull and push now. Teams too. It fails if your own remote was not reached.

    \b
    Example:
      mdmem sync
    """
    with app.local_vault() as vault:
        report(vault.sync(allow_deletes=allow_deletes), as_json, _sync_lines)


COMMANDS = [init, index, sync]
