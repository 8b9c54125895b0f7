"""Commands that set a vault up, and keep it indexed and synced."""

import shlex
from collections.abc import Iterator
from functools import partial
from typing import Any

import click

from mdmem.base.printing import counted
from mdmem.base.settings import SYNC_MODES
from mdmem.cli.app import App, command
from mdmem.cli.output import (
    ProgressBars,
    as_json_value,
    dim,
    local_time,
    path,
    report,
    safe,
    strong,
    warn,
)

LISTED = 5


@command("init")
@click.argument("folder", metavar="[PATH]", required=False)
@click.option("--remote", metavar="URL", help="The git repository to sync with, empty or not.")
@click.option(
    "--sync",
    type=click.Choice(SYNC_MODES),
    help="history keeps versions privately, with no remote.",
)
@click.option("--from", "backup", metavar="BACKUP", help="Restore this file into an empty folder.")
@click.option("--yes", is_flag=True, help="Use a remote that the folder already has.")
def init(app: App, as_json: bool, folder: str | None, yes: bool, **options: Any) -> None:
    """Create a vault, adopt a folder of notes, or join one from another machine.

    It changes no note, and is safe to repeat.

    \b
    Example:
      mdmem init ~/notes --remote git@example.com:me/notes.git
    """

    def render(done: Any) -> Iterator[str]:
        yield f"Vault ready at {path(done['root'])}, with {counted(done['notes'], 'note')}."
        if not done["default"]:
            yield "It is not your default vault: run commands inside it or with --vault, or run"
            yield f"  mdmem config set vault.default {safe(shlex.quote(done['root']))}"
        if done["remote"]:
            yield f"It syncs with {safe(done['remote'])}."
            yield f"To keep it syncing at all times, run {strong('mdmem daemon install')}."
        if done["adopted"]:
            yield "Agents that you connect can search all of these notes. To hide one, give it"
            yield "`private: true`. For a folder:"
            yield "  mdmem config set agents.hide diary/ --add --shared"

    app.named = folder or app.named
    with app.vault() as vault:
        result = as_json_value(vault.init(confirm=partial(app.confirms, yes=yes), **options))
    app.client.nudge()
    report(result, as_json, render)


@command("index")
@click.option("--no-vectors", is_flag=True, help="Index keywords only.")
@click.option("--rebuild", is_flag=True, help="Read every note again. Vectors are reused.")
def index(app: App, as_json: bool, no_vectors: bool, rebuild: bool) -> None:
    """Bring the index up to date, and list what cannot be read.

    The first run downloads the 23 MB model.

    \b
    Example:
      mdmem index
    """

    def render(done: Any) -> Iterator[str]:
        for problem in done["problems"]:
            warn(f"{problem['path']}: {problem['reason']}")
        waiting = f", {done['pending']:,} waiting" if done["pending"] else ""
        sizes = f"{counted(done['notes'], 'note')}, {counted(done['passages'], 'passage')}"
        yield f"Indexed {sizes} ({done['embedded']:,} newly embedded{waiting})."

    with app.vault() as vault, ProgressBars() as bars:
        result = vault.index(vectors=not no_vectors, rebuild=rebuild, progress=bars)
    report(as_json_value(result), as_json, render)


@command("sync")
@click.option("--allow-deletes", is_flag=True, help="Commit a mass deletion that is being held.")
def sync(app: App, as_json: bool, allow_deletes: bool) -> None:
    """Commit, pull and push now. It fails if the remote was not reached.

    \b
    Example:
      mdmem sync
    """

    def render(done: Any) -> Iterator[str]:
        parts = [
            f"{verb} {counted(len(done[verb]), 'file')}"
            for verb in ("committed", "pulled")
            if done[verb]
        ]
        parts += [f"pushed {counted(done['pushed'], 'commit')}"] if done["pushed"] else []
        idle = "nothing else to do" if done["skipped"] else "nothing to do"
        alone = "" if done["remote"] else " There is no remote."
        yield f"{(', '.join(parts) or idle).capitalize()}.{alone}"
        for each in dict.fromkeys(done["conflicts"]):
            warn(f"{each} has a conflict, and both sides are kept; see `mdmem conflicts`")
        for line in _some(done["skipped"], "`mdmem status` says what to do"):
            warn(line)

    with app.vault() as vault:
        report(as_json_value(vault.sync(allow_deletes=allow_deletes)), as_json, render)


def _some(items: list[dict[str, str]], rest: str) -> Iterator[str]:
    yield from (f"{item['path']}: {item['reason']}" for item in items[:LISTED])
    if len(items) > LISTED:
        yield f"and {len(items) - LISTED:,} more; {rest}"


def _status_lines(status: Any) -> Iterator[str]:
    def row(label: str, text: str) -> str:
        return f"{dim(label.ljust(10))}{text}"

    sync, daemon = status["sync"], status["daemon"]
    yield row("Vault", f"{path(status['root'])}, {counted(status['notes'], 'note')}")
    colour = "green" if sync["safe"] else "red" if sync["error"] else "yellow"
    yield row("Sync", click.style(safe(sync["summary"]), fg=colour))
    if sync["error"] and sync["error"]["hint"]:
        yield row("", f"Next: {safe(sync['error']['hint'])}.")
    if sync["failing_since"]:
        yield row("", f"Failing since {local_time(sync['failing_since'])}.")
    yield from (row("", safe(line)) for line in _some(sync["skipped"], "--json lists all"))
    if sync["remote"]:
        last = local_time(sync["last_sync"]) if sync["last_sync"] else "never"
        yield row(
            "Remote",
            f"{safe(sync['remote'])} ({safe(sync['branch'] or 'no branch')}), last synced {last}",
        )
    if status["conflicts"]:
        yield row("Conflicts", f"{status['conflicts']:,} kept twice; see `mdmem conflicts`")
    if daemon["running"]:
        until = ", until it has been idle for a while" if daemon["on_demand"] else ""
        yield row("Daemon", f"watching (process {daemon['pid']}){until}")
        if variables := ", ".join(daemon.get("variables", ())):
            yield row("", f"It keeps {variables} from its start, until `mdmem daemon stop`.")
    elif "fault" in daemon:
        yield row("Daemon", click.style(daemon["fault"], fg="red"))
    else:
        step = "start" if daemon["installed"] else "install"
        idle = (
            f"Nothing is watching, so edits wait for the next command. Run `mdmem daemon {step}`."
        )
        yield row("Daemon", click.style(idle, fg="yellow"))
    if status["model"] == "none":
        yield row("Search", "by keyword only, as search.model is none")
    else:
        done = status["passages"] - status["pending"]
        rest = "" if daemon["running"] or not status["pending"] else "; `mdmem index` does the rest"
        yield row("Search", f"{done:,} of {counted(status['passages'], 'passage')} embedded{rest}")
        if status["pending"] and daemon.get("model_fault"):
            yield row("", safe(daemon["model_fault"]))
    for number, each in enumerate(status["clients"]):
        last = f"{each['client']}: {each['event']} at {local_time(each['time'])}"
        yield row(
            "" if number else "Hooks",
            safe(last + (f" ({each['problem']})" if each["problem"] else "")),
        )
    if problems := status["problems"]:
        first = "{path}: {reason}".format(**problems[0])
        many = f"{len(problems):,} notes are read only in part; `mdmem index` lists them"
        yield row("Problems", many if problems[1:] else safe(first))


@command("status")
def status(app: App, as_json: bool) -> None:
    """Say whether your notes are safe, watched and indexed.

    \b
    Example:
      mdmem status
    """
    report(app.client.status(app.caller), as_json, _status_lines)


COMMANDS = [init, index, sync, status]
