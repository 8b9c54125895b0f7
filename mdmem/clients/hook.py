"""One run of a hook: record its events, and fetch what the agent is to be told."""

import json
import os
import time
from typing import Any

from mdmem.base.caller import Caller
from mdmem.base.errors import MdmemError, invalid, over_limit
from mdmem.base.place import Place, find_place
from mdmem.base.settings import Settings, load_settings
from mdmem.base.workplace import Workplace
from mdmem.capture import spool
from mdmem.capture.events import ANSWER, END, PROMPT, START, TOOL
from mdmem.clients.payloads import ADAPTERS, Report

LONGEST_SESSION_NAME = 200


def read_report(client: str, payload: bytes, named_event: str, limit: int) -> Report:
    if client not in ADAPTERS:
        raise invalid("that client has no hooks", "use one of " + ", ".join(ADAPTERS))
    if len(payload) > limit:
        raise over_limit("the payload", "limits.hook", limit)
    try:
        given = json.loads(payload)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise invalid("the payload is not a JSON object")
    report = ADAPTERS[client](client, given, named_event)
    session = report.session.encode(errors="replace").decode()[:LONGEST_SESSION_NAME]
    return report._replace(session=" ".join(session.replace("\0", "").split()))


def answer(report: Report, vault: str | None, default: Place | None = None) -> dict[str, Any]:
    """The reply for the client."""
    if not report.events:
        return {}
    cwd = os.path.abspath(report.cwd or ".")
    place = find_place(vault, cwd, default=default)
    if not place.root.is_dir():
        raise MdmemError("no_vault", f"there is no vault at {place.root}", "run `mdmem setup`")
    settings, work = load_settings(place.home, place.root), Workplace(place, cwd)
    captured = (
        report.session and place.enrolment and spool.is_captured(settings, work, report.agent)
    )
    last = report.events[-1]
    for event in report.events if captured and last.kind != START else ():
        whose = {"agent": report.agent, "session": report.session, "transcript": report.transcript}
        spool.record(place, settings, work, event._replace(time=time.time()), **whose)
    if last.kind == TOOL:
        return {}
    agent = Caller(report.agent, cwd, report.session or None)
    if captured and last.kind in (ANSWER, END):
        _ask(place, settings, Caller(), "capture", summarise=False)
    elif report.reply and last.kind in (START, PROMPT):
        by = time.time() + settings.hooks_patience
        if last.kind == START:
            told = _ask(place, settings, agent, "start_session", fresh=report.fresh, by=by)
        else:
            told = _ask(
                place,
                settings,
                agent,
                "recall",
                prompt=last.text[: settings.limits_query * 4],
                by=by,
            )
        return report.reply(told["text"]) if told["text"] else {}
    return {}


def _ask(
    place: Place, settings: Settings, caller: Caller, method: str, **given: Any
) -> dict[str, Any]:
    """The agent is not kept waiting. A daemon goes on with the work, and the spool keeps it."""
    import threading

    from mdmem.daemon.client import Client

    outcome: list[dict[str, Any] | Exception] = []

    def work() -> None:
        try:
            outcome.append(Client(place).call(caller, method, **given))
        except Exception as error:
            outcome.append(error)

    (thread := threading.Thread(target=work, daemon=True)).start()
    thread.join(settings.hooks_patience)
    result = outcome[0] if outcome else MdmemError("slow", "no answer came within hooks.patience")
    if isinstance(result, Exception):
        raise result
    return result
