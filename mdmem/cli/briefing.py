"""Commands for starting and stopping work: the briefing, handoffs and the log."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.options import all_option, complete_ref, project_option
from mdmem.cli.output import dim, local_time, path, report, report_list, safe, strong, warn

if TYPE_CHECKING:
    from mdmem.results.briefing import Handoff
    from mdmem.results.sessions import Injected


def _report_last(injected: Injected, as_json: bool) -> None:
    assert injected.time, "a session that was briefed has a time"
    about = f"{injected.agent}, session {injected.session}, {local_time(injected.time)}"
    if not injected.text:
        about += ": there was nothing to tell"
    click.echo(dim(about), err=True)
    report(injected, as_json, lambda _: safe(injected.text).splitlines())


@command("context")
@click.option(
    "--budget", type=click.IntRange(1), metavar="TOKENS", help="At most this much (2000)."
)
@click.option("--query", metavar="TEXT", help="Rank by what the work is about.")
@click.option("--last", is_flag=True, help="What the latest session here was really told.")
@click.option(
    "--write",
    "file",
    is_flag=False,
    flag_value="",
    metavar="[FILE]",
    help="Keep the project's part in a section of AGENTS.md or CLAUDE.md.",
)
@project_option
def context(
    app: App,
    as_json: bool,
    budget: int | None,
    query: str | None,
    last: bool,
    file: str | None,
    project: str | None,
) -> None:
    """Print the briefing that an agent gets in this folder.

    \b
    Example:
      mdmem context --budget 800 --query "login timeouts"
    """
    if last:
        _report_last(app.vault().last_injected(), as_json)
    elif file is not None:
        section = app.vault(project).write_context(file, budget=budget, query=query)
        verb = "Wrote" if section.changed else "No change to"
        report(section, as_json, lambda _: [f"{verb} {path(section.file)}"])
    else:
        briefing = app.vault(project).context(budget=budget, query=query)
        report(briefing, as_json, lambda _: safe(briefing.text).splitlines())
        if not briefing.text and not as_json:
            warn("nothing fits in that budget")


@click.group("handoff")
def handoff() -> None:
    """Leave word of where work stopped, or take it up.

    \b
    Example:
      mdmem handoff begin --summary "Moved sessions to Redis" --next "Run the load test"
    """


@command("begin")
@click.option("--summary", required=True, metavar="TEXT|-", help="Where the work stands.")
@click.option(
    "--next", "next_steps", multiple=True, metavar="TEXT", help="A next step; repeat for more."
)
@click.option("--question", "questions", multiple=True, metavar="TEXT", help="An open question.")
@project_option
def begin(
    app: App,
    as_json: bool,
    summary: str,
    next_steps: tuple[str, ...],
    questions: tuple[str, ...],
    project: str | None,
) -> None:
    """Write a handoff for this branch, and push it. It expires after 14 days.

    \b
    Example:
      mdmem handoff begin --summary "Moved sessions to Redis" --question "Keep the old table?"
    """
    vault = app.vault(project)
    note = vault.begin_handoff(app.text(summary), next_steps=next_steps, questions=questions)
    report(note, as_json, lambda _: [f"Left {path(note.path)}"])


def _handoff_lines(handoffs: list[Handoff]) -> Iterator[str]:
    for each in handoffs:
        star = "*" if each.current else " "
        facts = (local_time(each.created), each.branch, each.agent, each.machine)
        about = ", ".join(filter(None, facts))
        yield f"{star} {strong(each.title)}  {dim(about)}"
        yield f"  {path(each.path)}"
    if not handoffs:
        click.echo("There is no open handoff.", err=True)


@command("list")
@project_option
@all_option
def list_handoffs(app: App, as_json: bool, project: str | None, every_project: bool) -> None:
    """List the open handoffs, newest first. A star marks this branch's.

    \b
    Example:
      mdmem handoff list
    """
    handoffs = app.vault(project, every=every_project).handoffs()
    report_list("handoffs", handoffs, as_json, _handoff_lines)


@command("accept")
@click.argument("ref", required=False, shell_complete=complete_ref)
@project_option
def accept(app: App, as_json: bool, ref: str | None, project: str | None) -> None:
    """Print a handoff, and close it on every machine. By default, this branch's newest.

    \b
    Example:
      mdmem handoff accept
    """
    note = app.vault(project).accept_handoff(ref)
    report(note, as_json, lambda _: [f"Accepted {path(note.path)}\n", safe(note.body).rstrip()])


@command("log")
@click.argument("text")
@project_option
def log(app: App, as_json: bool, text: str, project: str | None) -> None:
    """Add a line to today's daily note. TEXT may be - for standard input.

    \b
    Example:
      mdmem log "Ruled out the proxy as the cause"
    """
    note = app.vault(project).log(app.text(text))
    report(note, as_json, lambda _: [f"Logged in {path(note.path)}"])


for _subcommand in (begin, list_handoffs, accept):
    handoff.add_command(_subcommand)

COMMANDS = [context, handoff, log]
