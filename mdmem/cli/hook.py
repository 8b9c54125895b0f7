"""`mdmem hook`. Whatever happens it prints one JSON object and exits 0, or a prompt is blocked."""

import json
import os
import sys
from contextlib import suppress
from typing import Any, NoReturn

from mdmem.capture.activity import note_event
from mdmem.clients.hook import answer, read_report
from mdmem.clients.payloads import ADAPTERS
from mdmem.config.dirs import AppDirs
from mdmem.config.routes import OFF
from mdmem.config.settings import load_settings, switch
from mdmem.errors import MdmemError, storage_errors


def _arguments(words: list[str]) -> tuple[str, str]:
    """Parse `CLIENT [EVENT] [--env NAME=VALUE]...`, and set those variables.

    `--env` exists because no way to set a variable suits every shell.
    """
    plain = []
    rest = iter(words)
    for word in rest:
        if word != "--env":
            plain.append(word)
            continue
        name, _, value = next(rest, "").partition("=")
        if name:
            os.environ[name] = value
    client = plain[0] if plain else ""
    event = plain[1] if len(plain) > 1 else ""
    return client, event


def run_hook(words: list[str], vault: str | None, cwd: str | None) -> NoReturn:
    reply: dict[str, Any] = {}
    client = ""
    event = "unknown"
    problem = None
    is_off = switch("MDMEM_OFF", default=False)
    try:
        with storage_errors():
            client, named = _arguments(words)
            limit = load_settings(AppDirs()).limits_hook
            payload = b"" if sys.stdin.isatty() else sys.stdin.buffer.read(limit + 1)
            if not is_off:
                report = read_report(client, payload, named, limit)
                event = report.kind
                problem = None if report.known else "the event is not one that mdmem uses"
                reply = answer(report._replace(cwd=report.cwd or cwd or ""), vault)
    except MdmemError as error:
        problem = None if error.code == OFF else str(error)
    except BaseException as error:
        import traceback

        # Its message might quote the payload.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        problem = f"{type(error).__name__} in {os.path.basename(frame.filename)}:{frame.lineno}"
    with suppress(Exception):
        if not is_off:
            note_event(AppDirs(), client if client in ADAPTERS else "unknown", event, problem)
    with suppress(Exception):
        print(json.dumps(reply), flush=True)
    os._exit(0)  # Work that took too long may still be running in a thread.
