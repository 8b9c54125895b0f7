"""Commands for starting and stopping work: the briefing, handoffs and the log."""

from collections.abc import Iterator
from typing import Any

import click

from mdmem.cli.app import App, all_option, command, complete_ref, project_option
from mdmem.cli.output import dim, local_time, path, report, safe, strong, warn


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
def context(app: App, as_json: bool, last: bool, file: str | None, **options: Any) -> None:
    """Print the briefing that an agent gets in this folder.

    \b
    Example:
      mdmem context --budget 800 --query "login timeouts"
    """
    if last:
        told = app.call("last_injected")
        about = f"{told['agent']}, session {told['session']}, {local_time(told['time'])}"
        click.echo(dim(about + ("" if told["text"] else ": there was nothing to tell")), err=True)
        return report(told, as_json, lambda r: safe(r["text"]).splitlines())
    if file is not None:
        done = app.call("write_context", file=file, **options)
        verb = "Wrote" if done["changed"] else "No change to"
        return report(done, as_json, lambda _: [f"{verb} {path(done['file'])}"])
    result = app.call("context", **options)
    report(result, as_json, lambda r: safe(r["text"]).splitlines())
    if not result["text"] and not as_json:
        warn("nothing fits in that budget")
    return None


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
def begin(app: App, as_json: bool, summary: str, **options: Any) -> None:
    """Write a handoff for this branch, and push it. It expires after 14 days.

    \b
    Example:
      mdmem handoff begin --summary "Moved sessions to Redis" --question "Keep the old table?"
    """
    note = app.call("begin_handoff", summary=app.text(summary), **options)
    report(note, as_json, lambda _: [f"Left {path(note['path'])}"])


@command("list")
@project_option
@all_option
def list_handoffs(app: App, as_json: bool, **options: Any) -> None:
    """List the open handoffs, newest first. A star marks this branch's.

    \b
    Example:
      mdmem handoff list
    """

    def render(result: Any) -> Iterator[str]:
        for each in result["handoffs"]:
            about = ", ".join(
                filter(None, (local_time(each["created"]), each["branch"], each["agent"]))
            )
            yield f"{'*' if each['current'] else ' '} {strong(each['title'])}  {dim(about)}"
            yield f"  {path(each['path'])}"
        if not result["handoffs"]:
            click.echo("There is no open handoff.", err=True)

    report(app.call("handoffs", **options), as_json, render)


@command("accept")
@click.argument("ref", required=False, shell_complete=complete_ref)
@project_option
def accept(app: App, as_json: bool, **options: Any) -> None:
    """Print a handoff, and close it on every machine. By default, this branch's newest.

    \b
    Example:
      mdmem handoff accept
    """
    note = app.call("accept_handoff", **options)
    report(
        note, as_json, lambda _: [f"Accepted {path(note['path'])}\n", safe(note["body"]).rstrip()]
    )


@command("log")
@click.argument("text")
@project_option
def log(app: App, as_json: bool, text: str, **options: Any) -> None:
    """Add a line to today's work log. TEXT may be - for standard input.

    \b
    Example:
      mdmem log "Ruled out the proxy as the cause"
    """
    note = app.call("log", text=app.text(text), **options)
    report(note, as_json, lambda _: [f"Logged in {path(note['path'])}"])


for _subcommand in (begin, list_handoffs, accept):
    handoff.add_command(_subcommand)

COMMANDS = [context, handoff, log]
