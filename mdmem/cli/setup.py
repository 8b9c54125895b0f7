"""Commands that connect agents, and disconnect them."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.output import ProgressBars, path, report, report_list, safe, warn
from mdmem.cli.recall_offer import offer_recall
from mdmem.cli.setup_report import (
    ClientProblem,
    Outcome,
    SetupResult,
    UninstallResult,
    setup_lines,
    uninstall_lines,
)
from mdmem.errors import MdmemError

if TYPE_CHECKING:
    from mdmem.clients.setup import Connection, Plan, PrintedFile
    from mdmem.results.transfer import Transfer

R = TypeVar("R", bound=Outcome)

NAMES = "claude-code codex gemini opencode cursor vscode antigravity claude-desktop".split()
clients_argument = click.argument(
    "clients", nargs=-1, type=click.Choice(NAMES), metavar="[CLIENT]..."
)
local_option = click.option("--local", is_flag=True, help="For this project only.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would change.")
print_option = click.option(
    "--print", "show", is_flag=True, help="Print the entries, and change nothing."
)


def _plan(app: App) -> Plan:
    from mdmem.clients.launcher import this_launcher
    from mdmem.clients.setup import Plan
    from mdmem.config.dirs import AppDirs

    named = app.named or os.environ.get("MDMEM_VAULT")
    if named:
        named = str(Path(named).expanduser().resolve())
    return Plan(AppDirs(), this_launcher(named))


def _project_folder(app: App) -> str:
    from mdmem.git.repository import find_repository

    here = Path(app.cwd or ".").resolve()
    repository = find_repository(here)
    return str(repository.root if repository else here)


def _problems(plan: Plan) -> list[ClientProblem]:
    return [ClientProblem(client, reason) for client, reason in plan.problems.items()]


def _finish(result: R, as_json: bool, render: Callable[[R], Iterable[str]]) -> None:
    """Report the result, then fail if a client had a problem. JSON then has only the error."""
    if not (result.problems and as_json):
        report(result, as_json, render)
    if result.problems:
        reasons = "; ".join(f"{each.client}: {each.reason}" for each in result.problems)
        raise MdmemError("client", reasons, "correct that, then run this again")


def _file_lines(files: list[PrintedFile]) -> Iterator[str]:
    for each in files:
        yield path(each.file)
        yield safe(each.text)


def _print(plan: Plan, connections: list[Connection], as_json: bool) -> None:
    from mdmem.clients.setup import printed

    report_list("files", printed(connections, plan.mdmem), as_json, _file_lines)


def _offer_import(app: App, found: list[str], wanted: bool | None) -> Transfer | None:
    """Import what was found if that is `wanted`. With None, the user is asked."""
    if not found:
        return None
    if wanted is None:
        question = f"Import the earlier work in {', '.join(found)}, without its secrets?"
        wanted = app.confirms(question, yes=False)
    if not wanted:
        return None
    try:
        with app.local_vault() as vault, ProgressBars() as bars:
            return vault.import_from(found, progress=bars)
    except MdmemError as error:
        warn(f"nothing was imported: {error}")
        return None


def _offer_summariser(app: App, clients: list[str], *, ask: bool) -> list[str]:
    """Offer the first client that can summarise, unless a model is chosen. Return what to say."""
    from mdmem.config.providers import AGENT_PROGRAMS, program_on

    search_path = os.environ.get("PATH", os.defpath)
    able = [name for name in clients if name in AGENT_PROGRAMS and program_on(search_path, name)]
    if app.settings.llm_models or not able:
        return []
    client = able[0]
    question = (
        f"Have {client} distil each ended session into notes?"
        " That spends your subscription or API credit."
    )
    # `--yes` is about the remote, and is no consent to spend.
    if ask and app.confirms(question, yes=False):
        with app.local_vault() as vault:
            vault.configure("llm.models", [client])
        return [f"{client} distils each ended session; `mdmem config unset llm.models` stops it."]
    return [f"To distil sessions on your subscription: `mdmem config set llm.models {client}`"]


def _next_steps(plan: Plan, connections: list[Connection], *, local: bool) -> list[str]:
    steps = []
    for connection in connections:
        step = connection.wiring(plan.mdmem).next_step
        if step and connection.hooks:
            steps.append(step)
        if connection.server and not connection.hooks:
            steps.append(
                f"With no hooks, {connection.client} gets your directives only when it asks."
            )
    if local:
        steps.append("These files hold this machine's paths, so do not commit them.")
    steps.append("`mdmem doctor` checks that it all works.")
    return steps


def _with_vault(
    app: App, plan: Plan, result: SetupResult, imports: bool | None, *, yes: bool, is_quiet: bool
) -> SetupResult:
    from mdmem.clients.importable import importable

    is_real = not result.dry_run
    if is_real:
        plan.carry_out(app.location, partial(app.confirms, yes=yes))
        app.client.wake_daemon()
    found = importable()
    imported = _offer_import(app, found, imports) if is_real else None
    summariser = _offer_summariser(app, result.clients, ask=is_real) if result.capture else []
    recall = offer_recall(app, ask=is_real and not is_quiet)
    return replace(
        result,
        vault=str(app.location.root),
        remote=app.location.shown_remote or None,
        next_steps=[*summariser, *recall, *result.next_steps],
        importable=found,
        imported=imported,
    )


@command("setup")
@clients_argument
@local_option
@click.option(
    "--no-hooks", is_flag=True, help="Record nothing; put directives in its instruction file."
)
@dry_run_option
@print_option
@click.option(
    "--import/--no-import",
    "imports",
    default=None,
    help="Take in the transcripts and memories that it finds.",
)
@click.option("--yes", is_flag=True, help="Use a remote that the vault's folder already has.")
@click.option("--server", "url", metavar="URL", help="Use a running `mdmem serve`, and no vault.")
@click.option("--allow-http", is_flag=True, help="Let the token travel to that server in clear.")
def setup(
    app: App,
    as_json: bool,
    clients: tuple[str, ...],
    local: bool,
    no_hooks: bool,
    dry_run: bool,
    show: bool,
    imports: bool | None,
    yes: bool,
    url: str | None,
    allow_http: bool,
) -> None:
    """Connect your coding agents: by default, all that are installed. Safe to repeat.

    CLIENT is claude-code, codex, gemini, opencode, cursor, vscode, antigravity or claude-desktop.

    \b
    Example:
      mdmem setup
    """
    app.require_owner("connect agents")
    from mdmem.cli.setup_server import chosen_server, keep_server, try_server
    from mdmem.clients.setup import Connection

    server = chosen_server(app, url, allow_http=allow_http)
    plan = _plan(app)
    project = _project_folder(app) if local else None
    names = list(dict.fromkeys(clients)) or plan.detected()
    if not names:
        raise MdmemError(
            "not_found", "no agent is installed here", "name one of: " + ", ".join(NAMES)
        )
    # A client keeps its server until it is given another, or a vault.
    kept = (
        {} if app.named else {c.client: c.server for c in plan.connections if c.project == project}
    )
    connections = [
        Connection(name, project, not no_hooks, server.url if server else kept.get(name))
        for name in names
    ]
    if show:
        _print(plan, connections, as_json)
        return
    for each in connections:
        plan.connect(each)
    result = SetupResult(
        clients=[name for name in names if name not in plan.problems],
        changes=plan.changes,
        problems=_problems(plan),
        dry_run=dry_run,
        capture=app.settings.capture_enabled and not no_hooks,
        next_steps=_next_steps(plan, connections, local=local),
    )
    if server:
        try_server(server)
    if all(each.server for each in connections):
        if server and not dry_run:
            keep_server(plan.dirs, server)
        if not dry_run:
            plan.apply()
        result = replace(result, server=connections[0].server)
    else:
        result.next_steps[:0] = [
            f"{c.client} still uses {c.server}." for c in connections if c.server
        ]
        result = _with_vault(app, plan, result, imports, yes=yes, is_quiet=as_json)
    _finish(result, as_json, setup_lines)


@command("uninstall")
@clients_argument
@local_option
@click.option(
    "--purge", is_flag=True, help="Also remove settings, indexes and the service. No note."
)
@dry_run_option
@print_option
@click.option("--yes", is_flag=True, help="Do not ask before --purge.")
def uninstall(
    app: App,
    as_json: bool,
    clients: tuple[str, ...],
    local: bool,
    purge: bool,
    dry_run: bool,
    show: bool,
    yes: bool,
) -> None:
    """Take mdmem out of your agents' settings: by default, out of all. Your notes stay.

    \b
    Example:
      mdmem uninstall codex
    """
    app.require_owner("disconnect agents")
    from mdmem.clients import purge as purging
    from mdmem.clients.setup import Connection
    from mdmem.remote.connection import forget_servers

    if purge and (clients or local):
        raise click.UsageError("--purge is for every client and project")
    if purge and sys.stdin.isatty() and not (yes or dry_run or show):
        click.confirm("Remove your settings and all local state?", abort=True, err=True)
    plan = _plan(app)
    project = _project_folder(app) if local else None
    if show:
        _print(plan, [Connection(name, project) for name in clients or plan.detected()], as_json)
        return
    targets = [(name, project) for name in clients or NAMES]
    if purge:
        targets += [(each.client, each.project) for each in plan.connections]
    for name, folder in dict.fromkeys(targets):
        plan.disconnect(name, folder)
    if not dry_run:
        plan.apply()
        if not any(each.server for each in plan.connections):
            forget_servers(plan.dirs)
    purged: list[str] = []
    kept: list[str] = []
    if purge and not plan.problems:
        purged, kept = purging.purge(plan.dirs, dry_run=dry_run)
    result = UninstallResult(
        clients=list(clients or dict.fromkeys(each.client for each in plan.changes)),
        changes=plan.changes,
        problems=_problems(plan),
        dry_run=dry_run,
        purged=purged,
        kept=kept,
    )
    _finish(result, as_json, lambda _: uninstall_lines(result, purge=purge))


COMMANDS = [setup, uninstall]
