"""Commands that connect agents, and disconnect them."""

import os
import shlex
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mdmem.base.errors import MdmemError
from mdmem.cli.app import App, command
from mdmem.cli.output import ProgressBars, as_json_value, dim, path, report, safe, strong, warn
from mdmem.cli.transfer import transferred

if TYPE_CHECKING:
    from mdmem.clients.setup import Plan

NAMES = "claude-code codex gemini opencode cursor vscode antigravity claude-desktop".split()
clients_argument = click.argument(
    "clients", nargs=-1, type=click.Choice(NAMES), metavar="[CLIENT]..."
)
local_option = click.option("--local", is_flag=True, help="For this project only.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would change.")
print_option = click.option(
    "--print", "show", is_flag=True, help="Print the entries, and change nothing."
)


def _plan(app: App) -> "Plan":
    from mdmem.base.home import Home
    from mdmem.clients.launcher import this_launcher
    from mdmem.clients.setup import Plan

    named = app.named or os.environ.get("MDMEM_VAULT")
    return Plan(Home(), this_launcher(named and str(Path(named).expanduser().resolve())))


def _project(app: App, local: bool) -> str | None:
    from mdmem.base.repository import find_repository

    here = Path(app.cwd or ".").resolve()
    return (
        str(repository.root if (repository := find_repository(here)) else here) if local else None
    )


def _outcome(plan: "Plan", clients: list[str], *, dry_run: bool) -> dict[str, Any]:
    problems = [{"client": name, "reason": why} for name, why in plan.problems.items()]
    changes = list(map(vars, plan.changes))
    return {"clients": clients, "changes": changes, "problems": problems, "dry_run": dry_run}


def _changes(result: Any) -> Iterator[str]:
    for client in result["clients"]:
        own = [each for each in result["changes"] if each["client"] == client]
        yield strong(client) + ("" if own else dim("  nothing to change"))
        for each in own:
            verb = f"would be {each['change']}" if result["dry_run"] else each["change"]
            yield f"  {path(each['file'])}  {dim(verb + ': ' + ', '.join(each['parts']))}"


def _finish(result: dict[str, Any], as_json: bool, render: Any) -> None:
    reasons = "; ".join("{client}: {reason}".format(**each) for each in result["problems"])
    if not (reasons and as_json):
        report(result, as_json, render)
    if reasons:
        raise MdmemError("client", reasons, "correct that, then run this again")


def _print(
    plan: "Plan", clients: list[str], project: str | None, hooks: bool, as_json: bool
) -> None:
    from mdmem.clients.setup import Connection, printed

    result = printed((Connection(name, project, hooks) for name in clients), plan.mdmem)
    report(result, as_json, lambda r: (f"{path(f['file'])}\n{safe(f['text'])}" for f in r["files"]))


def _what_happens(result: Any) -> Iterator[str]:
    yield from _changes(result)
    yield f"\nMemory is kept in {path(result['vault'])}. Agents may use its tools without asking."
    if result["capture"]:
        yield "In a repository, each session is captured in a note: your prompts, the files edited,"
        yield "commands and how they ended, and the agent's conclusions."
        yield "Secrets and <private> blocks are left out."
        yield f"To turn that off: {strong('mdmem config set capture.enabled false')}"
    remote = result["remote"]
    yield (
        f"Notes are pushed to {safe(remote)}."
        if remote
        else "Notes are pushed nowhere: there is no remote."
    )
    if result["imported"]:
        yield from list(transferred(result["imported"]))[-1:]
    elif result["importable"]:
        line = shlex.join(["mdmem", "import", *result["importable"]])
        yield f"To bring in earlier work: {strong(line)}"
    yield from result["next_steps"]


def _offer_import(app: App, wanted: bool | None) -> dict[str, Any]:
    from mdmem.clients.leftovers import importable

    found, imported = importable(), None
    question = f"Import the earlier work in {', '.join(found)}, without its secrets?"
    if found and (app.confirms(question, yes=False) if wanted is None else wanted):
        try:
            with app.vault() as vault, ProgressBars() as bars:
                imported = as_json_value(vault.import_from(found, progress=bars))
        except MdmemError as error:
            warn(f"nothing was imported: {error}")
    return {"importable": found, "imported": imported}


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
) -> None:
    """Connect your coding agents: by default, all that are installed. Safe to repeat.

    CLIENT is claude-code, codex, gemini, opencode, cursor, vscode, antigravity or claude-desktop.

    \b
    Example:
      mdmem setup
    """
    from mdmem.clients.setup import Connection

    plan, project = _plan(app), _project(app, local)
    names = list(dict.fromkeys(clients)) or plan.detected()
    if not names:
        raise MdmemError(
            "not_found", "no agent is installed here", "name one of: " + ", ".join(NAMES)
        )
    if show:
        return _print(plan, names, project, not no_hooks, as_json)
    connections = [Connection(name, project, not no_hooks) for name in names]
    for each in connections:
        plan.connect(each)
    if not dry_run:
        plan.carry_out(app.place, partial(app.confirms, yes=yes))
        app.client.nudge()
    from mdmem.base.git import without_credentials

    steps = [each.wiring(plan.mdmem).next_step for each in connections if not no_hooks]
    steps += ["These files hold this machine's paths, so do not commit them."] * local
    result = _outcome(
        plan, [name for name in names if name not in plan.problems], dry_run=dry_run
    ) | {
        "vault": str(app.place.root),
        "remote": without_credentials(app.place.enrolment.get("remote") or "") or None,
        "capture": app.settings.capture_enabled and not no_hooks,
        "next_steps": [*filter(None, steps), "`mdmem doctor` checks that it all works."],
    }
    return _finish(
        result | _offer_import(app, False if dry_run else imports), as_json, _what_happens
    )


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
    from mdmem.clients import purge as purging

    def render(result: Any) -> Iterator[str]:
        yield from _changes(result)
        if purge:
            verb = "would be" if dry_run else "are"
            yield f"Local state and your settings {verb} removed, what they hide and route too."
            yield "No note is removed."
        elif not result["clients"]:
            yield "No agent was connected."
        yield from (
            f"Kept, as it holds what is in no note: {path(each)}" for each in result["kept"]
        )

    if purge and (clients or local):
        raise click.UsageError("--purge is for every client and project")
    if purge and sys.stdin.isatty() and not (yes or dry_run or show):
        click.confirm("Remove your settings and all local state?", abort=True, err=True)
    plan, project = _plan(app), _project(app, local)
    if show:
        return _print(plan, list(clients) or plan.detected(), project, True, as_json)
    targets = [(name, project) for name in clients or NAMES]
    for name, folder in dict.fromkeys(targets + [each[:2] for each in plan.connections if purge]):
        plan.disconnect(name, folder)
    if not dry_run:
        plan.apply()
    purged, kept = (
        purging.purge(plan.home, dry_run=dry_run) if purge and not plan.problems else ([], [])
    )
    names = list(clients or dict.fromkeys(each.client for each in plan.changes))
    return _finish(
        _outcome(plan, names, dry_run=dry_run) | {"purged": purged, "kept": kept}, as_json, render
    )


COMMANDS = [setup, uninstall]
