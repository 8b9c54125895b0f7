"""The `status` command."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from mdmem.cli.app import App
from mdmem.cli.command import command
from mdmem.cli.output import dim, local_time, path, report, safe, strong
from mdmem.text import counted

if TYPE_CHECKING:
    from mdmem.results.listing import Problem
    from mdmem.results.machine import DaemonStatus, HookEvent, MachineStatus
    from mdmem.results.sync import Skipped, SyncStatus, TeamStatus

LISTED = 5


def _row(label: str, text: str) -> str:
    return f"{dim(label.ljust(10))}{text}"


def _some(paths: list[str]) -> str:
    more = f" and {len(paths) - LISTED:,} more" if len(paths) > LISTED else ""
    return ", ".join(paths[:LISTED]) + more


def _file_lines(files: list[Skipped], said: str | None = None) -> Iterator[str]:
    """Yield the first files with their reasons, and each next step that was not `said` already."""
    for each in files[:LISTED]:
        step = f"; {each.hint}" if each.hint and each.hint != said else ""
        yield safe(f"{each.path}: {each.reason}{step}")
    if len(files) > LISTED:
        yield f"and {len(files) - LISTED:,} more; --json lists all"


def _local_lines(files: list[Skipped]) -> Iterator[str]:
    """Yield the key files, which nobody chose to keep here, and then the rest by reason."""
    yield from _file_lines([each for each in files if each.kind == "key-file"])
    chosen = [each for each in files if each.kind != "key-file"]
    for reason in list(dict.fromkeys(each.reason for each in chosen))[:LISTED]:
        yield safe(f"{_some([each.path for each in chosen if each.reason == reason])}: {reason}")


def _coloured(sync: SyncStatus, summary: str) -> str:
    if sync.safe:
        return click.style(safe(summary), fg="green")
    return click.style(safe(summary), fg="red" if sync.error else "yellow")


def _sync_rows(sync: SyncStatus) -> Iterator[str]:
    yield _row("Sync", _coloured(sync, sync.summary))
    if sync.error and sync.error["hint"]:
        yield _row("", f"Next: {safe(sync.error['hint'])}.")
    if sync.failing_since:
        yield _row("", f"Failing since {local_time(sync.failing_since)}.")
    said = sync.error["hint"] if sync.error else None
    for line in (*_file_lines(sync.skipped, said), *_file_lines(sync.arrived, said)):
        yield _row("", line)
    if sync.waiting:
        yield _row("Waiting", safe(_some(sync.waiting)))
    for number, line in enumerate(_local_lines(sync.local)):
        yield _row("" if number else "Only here", line)
    if sync.remote:
        branch = safe(sync.branch or "no branch")
        last = local_time(sync.last_sync) if sync.last_sync else "never"
        yield _row("Remote", f"{safe(sync.remote)} ({branch}), last synced {last}")


def team_lines(team: TeamStatus) -> Iterator[str]:
    if not team.sync:
        yield f"{strong(team.name)}: joined on another machine, and not on this one."
        yield safe(f"Next: mdmem team join {shlex.quote(team.remote)}")
        return
    sync = team.sync
    summary = "Everything is pushed." if sync.safe else sync.summary
    yield f"{strong(team.name)}, {counted(team.notes, 'note')}: {_coloured(sync, summary)}"
    if sync.error and sync.error["hint"]:
        yield f"Next: {safe(sync.error['hint'])}."
    said = sync.error["hint"] if sync.error else None
    yield from (*_file_lines(sync.skipped, said), *_file_lines(sync.arrived, said))
    if team.conflicts:
        yield f"{counted(team.conflicts, 'conflict')} kept twice; see `mdmem conflicts`"


def _daemon_rows(daemon: DaemonStatus) -> Iterator[str]:
    if daemon["running"]:
        until = ", until it has been idle for a while" if daemon["on_demand"] else ""
        fault = daemon.get("watch_fault")
        verb = "polling the disk" if fault else "watching"
        yield _row("Daemon", f"{verb} (process {daemon['pid']}){until}")
        if fault:
            yield _row("", safe(f"It gets no events, since {fault}."))
        if daemon.get("variables"):
            variables = ", ".join(daemon["variables"])
            yield _row("", f"It keeps {variables} from its start, until `mdmem daemon stop`.")
    elif "fault" in daemon:
        yield _row("Daemon", click.style(daemon["fault"], fg="red"))
    else:
        step = "start" if daemon["installed"] else "install"
        idle = (
            f"Nothing is watching, so edits wait for the next command. Run `mdmem daemon {step}`."
        )
        yield _row("Daemon", click.style(idle, fg="yellow"))


def _search_rows(result: MachineStatus) -> Iterator[str]:
    if result.model == "none":
        yield _row("Search", "by keyword only, as search.model is none")
        return
    line = f"{result.passages - result.pending:,} of {counted(result.passages, 'passage')} embedded"
    if result.pending and not result.daemon["running"]:
        line += "; `mdmem index` does the rest"
    yield _row("Search", line)
    if result.pending and result.daemon.get("model_fault"):
        yield _row("", safe(result.daemon["model_fault"]))


def _hook_rows(events: list[HookEvent]) -> Iterator[str]:
    for number, each in enumerate(events):
        line = f"{each.client}: {each.event} at {local_time(each.time)}"
        if each.problem:
            line += f" ({each.problem})"
        yield _row("Hooks" if number == 0 else "", safe(line))


def _problem_rows(problems: list[Problem]) -> Iterator[str]:
    if len(problems) == 1:
        yield _row("Problems", safe(f"{problems[0].path}: {problems[0].reason}"))
    elif problems:
        line = f"{len(problems):,} files or folders are not read whole; `mdmem index` lists them"
        yield _row("Problems", line)


def _status_lines(result: MachineStatus) -> Iterator[str]:
    yield _row("Vault", f"{path(result.root)}, {counted(result.notes, 'note')}")
    yield from _sync_rows(result.sync)
    if result.conflicts:
        yield _row("Conflicts", f"{result.conflicts:,} kept twice; see `mdmem conflicts`")
    for team in result.teams:
        for number, line in enumerate(team_lines(team)):
            yield _row("" if number else "Team", line)
    if result.review:
        yield _row("Review", f"{result.review}; see `mdmem review`")
    yield from _daemon_rows(result.daemon)
    yield from _search_rows(result)
    yield from _hook_rows(result.clients)
    yield from _problem_rows(result.problems)


@command("status")
def status(app: App, as_json: bool) -> None:
    """Say whether your notes are safe, watched and indexed.

    \b
    Example:
      mdmem status
    """
    if app.server:
        from mdmem.cli.server_status import report_server

        report_server(app, app.server, as_json)
    else:
        report(app.client.status(app.caller), as_json, _status_lines)


COMMANDS = [status]
