"""Running, inside the daemon, a command that a thin client has offered (see `thin`).

The daemon first replies with the seconds that the command may take, and then with its output.
It sends None for either to leave the command to the caller, who also reports every error.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import click

from mdmem.cli.app import App
from mdmem.cli.hook import logged_reply, report_in
from mdmem.cli.invocation import Invocation
from mdmem.cli.main import command_named
from mdmem.cli.output import Output, Recording
from mdmem.clients.hook import PROBE, answer_in
from mdmem.config.location import VaultLocation, find_location
from mdmem.config.settings import load_settings, overrides_in
from mdmem.config.switches import hooks_are_off
from mdmem.daemon import wire
from mdmem.daemon.client import ANSWER_SECONDS, Answer, Client, Environment
from mdmem.errors import MdmemError, storage_errors

Run = tuple[float, Callable[[], Output | None]]
"""The seconds that a command may take, and the function that runs it."""
# These say where the user's settings are, and with them the routes, and how times are shown.
_SHARED_VARIABLES = ("HOME", "USERPROFILE", "MDMEM_HOME", "XDG_CONFIG_HOME", "TZ")
_HOOK_MARGIN_SECONDS = 1.0


def host(
    location: VaultLocation, channel: wire.Channel, request: dict[str, Any], answer: Answer
) -> None:
    invocation = Invocation(request["words"], request["environ"], request["folder"])
    invocation.payload = channel.recv_bytes()
    client = Client(location, Environment.of(invocation.environ), answer)
    try:
        with storage_errors():
            run = _prepare(invocation, client, Recording(request["terminals"], request["width"]))
    except Exception:  # The caller meets it again, and reports it without the payload.
        run = None
    if run is None:
        wire.send(channel, None)
        return
    seconds, function = run
    wire.send(channel, seconds)
    wire.send(channel, function())


def _prepare(invocation: Invocation, client: Client, recording: Recording) -> Run | None:
    is_alike = all(
        invocation.environ.get(name) == os.environ.get(name) for name in _SHARED_VARIABLES
    )
    if not is_alike or not invocation.folder or invocation.vault == "":
        return None
    if invocation.is_hook:
        return _prepare_hook(invocation, client)
    return _prepare_command(invocation, client, recording)


def _prepare_hook(invocation: Invocation, client: Client) -> Run | None:
    if hooks_are_off(invocation.environ) or invocation.payload == PROBE:
        return None
    report = report_in(invocation)
    location = find_location(invocation.vault, report.cwd, environ=invocation.environ)
    if location.root != client.location.root or not report.events:
        return None
    settings = load_settings(location.dirs, location.root, overrides_in(invocation.environ))

    def run() -> Output:
        line = logged_reply(
            invocation, lambda: report, lambda _: answer_in(location, settings, report, client)
        )
        return [(False, line + "\n")]

    return settings.hooks_patience + _HOOK_MARGIN_SECONDS, run


def _prepare_command(invocation: Invocation, client: Client, recording: Recording) -> Run | None:
    folder = os.path.join(invocation.folder, invocation.cwd or "")
    command = command_named(invocation.command)
    # `--batch` reads the caller's files, and `--project` may name a folder with another vault.
    is_own = any(word.startswith(("--batch", "--project")) for word in invocation.words)
    if not command or is_own or not os.path.isdir(folder):
        return None
    app = App(invocation.vault, folder, invocation.environ, client)
    if app.server or app.location.root != client.location.root:
        return None
    ctx = command.make_context(command.name, invocation.words, obj=app, help_option_names=[])

    def run() -> Output | None:
        try:
            with recording.active(colour=not invocation.environ.get("NO_COLOR")), ctx:
                with storage_errors():
                    command.invoke(ctx)
                app.mention_holds()
        except (MdmemError, click.ClickException):
            return None
        return recording.output

    return ANSWER_SECONDS, run
