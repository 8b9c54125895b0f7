"""Commands for hooks, and for what they have captured."""

from collections.abc import Iterator
from typing import Any

import click

from mdmem.base.printing import counted
from mdmem.cli.app import App, command
from mdmem.cli.notes import ref_argument
from mdmem.cli.output import as_json_value, caution, dim, local_time, path, report, safe


@command("hook", reports=False)
@click.argument("words", nargs=-1, metavar="CLIENT [EVENT]")
def hook(app: App, words: tuple[str, ...]) -> None:
    """Take an agent's event on standard input. Clients run this; it always exits 0.

    \b
    Example:
      echo '{"event": "start", "session": "s1"}' | mdmem hook generic
    """
    from mdmem.cli.hook import run_hook

    run_hook(list(words), app.named, app.cwd)


def _captured(result: Any) -> Iterator[str]:
    yield from (f"Wrote {path(each)}" for each in result["paths"])
    for each in result["queue"]:
        waiting = f"{counted(each['events'], 'event')} waiting"
        about = dim(f"{waiting}, last at {local_time(each['last_event'])}")
        yield f"{safe(each['agent'])} in {safe(each['folder'])}  {about}"
        yield from [f"    {caution(each['problem'])}"] if each["problem"] else ()
    if not result["paths"] and not result["queue"]:
        yield "There is nothing to write."


@command("capture")
@click.option("--end", is_flag=True, help="Treat every open session as ended.")
def capture(app: App, as_json: bool, end: bool) -> None:
    """Write what hooks have recorded, and list the open sessions. The daemon does this by itself.

    \b
    Example:
      mdmem capture --end
    """
    with app.vault() as vault:
        report(as_json_value(vault.capture(end=end)), as_json, _captured)


@command("summarise")
@ref_argument
def summarise(app: App, as_json: bool, ref: str) -> None:
    """Have your language model distil a session's note into typed notes.

    \b
    Example:
      mdmem summarise "Fix the login timeout"
    """
    with app.vault() as vault:
        report(as_json_value(vault.summarise(app.ref(ref))), as_json, _captured)


COMMANDS = [capture, summarise, hook]
