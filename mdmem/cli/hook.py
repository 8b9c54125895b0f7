"""`mdmem hook`. Whatever happens it prints one JSON object and exits 0, or a prompt is blocked."""

import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from mdmem.capture.activity import note_event
from mdmem.cli.invocation import Invocation
from mdmem.clients.hook import PROBE, answer, read_report
from mdmem.clients.payloads import ADAPTERS, Report
from mdmem.config.dirs import AppDirs
from mdmem.config.routes import OFF
from mdmem.config.settings import load_settings, overrides_in
from mdmem.config.switches import hooks_are_off
from mdmem.errors import MdmemError, storage_errors
from mdmem.remote.connection import server_in_use
from mdmem.version import __version__


def _arguments(invocation: Invocation) -> tuple[str, str]:
    """Return the `CLIENT` and `EVENT` of the command line, or empty strings."""
    client, event, *_ = *invocation.words, "", ""
    return client, event


def report_in(invocation: Invocation) -> Report:
    """Read the hook's payload. The report's `cwd` is absolute."""
    client, event = _arguments(invocation)
    limit = load_settings(AppDirs(), overrides=overrides_in(invocation.environ)).limits_hook
    payload = invocation.payload
    if not invocation.has_whole_payload:
        payload += sys.stdin.buffer.read(max(limit + 1 - len(payload), 0))
    report = read_report(client, payload, event, limit)
    cwd = report.cwd
    if not cwd and report.agent == "cursor":
        cwd = invocation.environ.get("CURSOR_PROJECT_DIR", "")
    cwd = os.path.join(invocation.folder, cwd or invocation.cwd or "")
    return report._replace(cwd=os.path.abspath(cwd))


def logged_reply(
    invocation: Invocation, read: Callable[[], Report], respond: Callable[[Report], dict[str, Any]]
) -> str:
    """Return the line to print. A failure goes to the hooks' log, and gives an empty reply."""
    reply: dict[str, Any] = {}
    event = "unknown"
    try:
        with storage_errors():
            report = read()
            event = report.kind
            problem = None if report.known else "the event is not one that mdmem uses"
            reply = respond(report)
    except MdmemError as error:
        problem = None if error.code == OFF else str(error)
    except BaseException as error:
        import traceback

        # Its message might quote the payload.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        problem = f"{type(error).__name__} in {os.path.basename(frame.filename)}:{frame.lineno}"
    client, _ = _arguments(invocation)
    with suppress(Exception):
        note_event(AppDirs(), client if client in ADAPTERS else "unknown", event, problem)
    return json.dumps(reply)


def _answer(invocation: Invocation, report: Report) -> dict[str, Any]:
    if not (server := server_in_use(invocation.vault, report.cwd, invocation.environ)):
        return answer(report, invocation.vault)
    from mdmem.clients.remote_hook import answer_through

    return answer_through(server, report)


def run_hook(invocation: Invocation) -> NoReturn:
    """Run the hook in this process."""
    os.environ.update(invocation.environ)
    line = "{}"
    if invocation.payload == PROBE:
        line = json.dumps({"mdmem": __version__})
    elif not hooks_are_off():
        line = logged_reply(invocation, lambda: report_in(invocation), partial(_answer, invocation))
    with suppress(Exception):
        print(line, flush=True)
    os._exit(0)  # Work that took too long may still be running in a thread.
