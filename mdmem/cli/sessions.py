"""Commands for hooks, and for what they have captured."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.invocation import Invocation, working_folder
from mdmem.cli.options import ref_argument
from mdmem.cli.output import caution, dim, local_time, path, report, safe
from mdmem.text import counted

if TYPE_CHECKING:
    from mdmem.results.sessions import CaptureResult


@command("hook", reports=False)
@click.argument("words", nargs=-1, metavar="CLIENT [EVENT]")
def hook(app: App, words: tuple[str, ...]) -> None:
    """Take an agent's event on standard input. Clients run this; it always exits 0.

    \b
    Example:
      echo '{"event": "start", "session": "s1"}' | mdmem hook generic
    """
    from mdmem.cli.hook import run_hook

    invocation = Invocation(["hook", *words], dict(os.environ), working_folder())
    invocation.vault, invocation.cwd = app.named, app.cwd
    invocation.read_payload()
    run_hook(invocation)


def _capture_lines(result: CaptureResult) -> Iterator[str]:
    for written in result.paths:
        yield f"Wrote {path(written)}"
    for session in result.queue:
        waiting = f"{counted(session.events, 'event')} waiting"
        about = dim(f"{waiting}, last at {local_time(session.last_event)}")
        yield f"{safe(session.agent)} in {safe(session.folder)}  {about}"
        if session.problem:
            yield f"    {caution(session.problem)}"
    if not result.paths and not result.queue:
        yield "There is nothing to write."


@command("capture")
@click.option("--end", is_flag=True, help="Treat every open session as ended.")
def capture(app: App, as_json: bool, end: bool) -> None:
    """Write what hooks have recorded, and list the open sessions. The daemon does this by itself.

    \b
    Example:
      mdmem capture --end
    """
    if app.server:
        from mdmem.cli.server_status import report_server

        report_server(app, app.server, as_json)
        return
    with app.local_vault() as vault:
        report(vault.capture(end=end), as_json, _capture_lines)


@command("summarise")
@ref_argument
def summarise(app: App, as_json: bool, ref: str) -> None:
    """Have your language model distil a session's note into typed notes.

    \b
    Example:
      mdmem summarise "Fix the login timeout"
    """
    with app.local_vault() as vault:
        report(vault.summarise(app.ref(ref)), as_json, _capture_lines)


COMMANDS = [capture, summarise, hook]
