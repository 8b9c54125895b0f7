"""One run of a hook: record its events, and fetch the text to inject for the agent."""

import json
import os
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from mdmem.anchors.checkout import inside, lines_of
from mdmem.capture import spool
from mdmem.capture.events import ANSWER, EDIT, END, PROMPT, START, TOOL, Event
from mdmem.capture.fixes import errors_of
from mdmem.capture.places import MOST_PLACES, in_whole_lines
from mdmem.capture.tools import lines_written, places_of
from mdmem.clients.payloads import ADAPTERS, Report
from mdmem.config.dirs import AppDirs
from mdmem.config.location import VaultLocation, find_location
from mdmem.config.settings import Settings, load_settings
from mdmem.errors import MdmemError, invalid, over_limit
from mdmem.projects.caller import Caller, session_name
from mdmem.projects.workspace import Workspace

if TYPE_CHECKING:
    from mdmem.api.vault import Vault
    from mdmem.daemon.client import Client
    from mdmem.projects.focus import Focus

T = TypeVar("T")
LONG_AGO_SECONDS = 86400
PROBE = b'{"mdmem": "probe"}'
"""The payload with which `doctor` tries a hook. It is answered with the version."""


def read_report(
    client: str, payload: bytes, named_event: str, limit: int, *, is_over_http: bool = False
) -> Report:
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
    if is_over_http:  # Its sender may be anywhere, and is not to have this machine's files read.
        given = {key: value for key, value in given.items() if not key.startswith("transcript")}
    report = ADAPTERS[client](client, given, named_event)
    if is_over_http:
        report = report._replace(arguments=None, is_over_http=True)
    report = report._replace(session=session_name(report.session))
    if report.is_ephemeral and report.kind == PROMPT:
        from mdmem.clients.ephemeral import start_turn

        start_turn(AppDirs(), report.session)  # Now, as whatever follows may fail.
    return report


def answer(
    report: Report, vault: str | None, default: VaultLocation | None = None
) -> dict[str, Any]:
    """Record the report's events, and return the reply for the client."""
    if not report.events:
        return reply_to(report, "")
    location = find_location(vault, report.cwd, default=default)
    return answer_in(location, load_settings(location.dirs, location.root), report)


def answer_in(
    location: VaultLocation, settings: Settings, report: Report, client: "Client | None" = None
) -> dict[str, Any]:
    """Answer a report that has events, once its vault is known. The daemon gives a `client`."""
    cwd = os.path.abspath(report.cwd)
    if not location.root.is_dir():
        raise MdmemError("no_vault", f"there is no vault at {location.root}", "run `mdmem setup`")
    workspace = Workspace(location, cwd)
    captured = (
        report.session
        and location.init_record
        and spool.is_captured(settings, workspace, report.agent)
    )
    for event in report.events if captured else ():
        if event.kind != START:
            spool.record(
                location,
                settings,
                workspace,
                as_it_happened(event, report, workspace),
                agent=report.agent,
                session=report.session,
                transcript=report.transcript,
            )
    if report.kind == TOOL and not may_recall(settings, workspace, report):
        return {}
    if client is None:
        from mdmem.daemon.client import Client

        client = Client(location)
    if report.kind in (ANSWER, END):
        if captured:
            patiently(
                settings.hooks_patience, partial(client.vault(Caller()).capture, summarise=False)
            )
        return {}
    caller = Caller(report.agent, cwd, report.session or None, is_over_http=report.is_over_http)
    vault = client.vault(caller)
    deadline = time.time() + settings.hooks_patience
    text = patiently(
        settings.hooks_patience, lambda: injection(vault, settings, workspace, report, deadline)
    )
    return reply_to(report, text)


def injection(
    vault: "Vault",
    settings: Settings,
    workspace: Workspace,
    report: Report,
    by: float,
    screen: "Callable[[Focus], Focus]" = lambda focus: focus,
) -> str:
    """Return what to tell the agent. The code that the vault is shown passes through `screen`."""
    if report.may_be_dropped:
        by -= LONG_AGO_SECONDS

    def text_for(event: Event) -> str:
        if event.kind == START:
            return vault.start_session(fresh=report.fresh, by=by).text
        if event.kind == PROMPT:
            return vault.recall(event.text[: settings.limits_query * 4], by=by).text
        if event.kind != TOOL:
            return ""
        from mdmem.capture.foci import foci_of

        foci = list(map(screen, foci_of(workspace, places_of(event.tool, report.arguments or {}))))
        errors = errors_of(event)
        return vault.recall_for_tool(foci, errors=errors, subagent=report.subagent, by=by).text

    return "\n".join(filter(None, map(text_for, report.events))) if report.reply else ""


def reply_to(report: Report, text: str) -> dict[str, Any]:
    if report.is_ephemeral and report.session:
        from mdmem.clients.ephemeral import text_of_turn

        text = text_of_turn(AppDirs(), report.session, text)
    return report.reply(text) if text and report.reply else {}


def as_it_happened(event: Event, report: Report, workspace: Workspace) -> Event:
    """Add the time. An edit may quote parts of lines, whose whole only the file has."""
    event = event._replace(time=time.time())
    if event.action != EDIT or not report.arguments or not workspace.root:
        return event
    places = [
        in_whole_lines(
            place, lines_of(inside(workspace.root, os.path.join(report.cwd, place.file)))
        )
        for place in places_of(event.tool, report.arguments)[:MOST_PLACES]
    ]
    return event._replace(lines=lines_written(places))


def may_recall(settings: Settings, workspace: Workspace, report: Report) -> bool:
    """Say whether a tool call has touched code or failed. Without a session, it would repeat."""
    if not (settings.recalls_for_tools and report.reply and report.session and workspace.root):
        return False
    call = report.events[-1]
    return bool(places_of(call.tool, report.arguments or {}) or errors_of(call))


def patiently(seconds: float, work: Callable[[], T]) -> T:
    """Wait for `work` only briefly. A daemon goes on with it, and the spool keeps the events."""
    import threading

    results: list[T] = []
    errors: list[Exception] = []

    def run() -> None:
        try:
            results.append(work())
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    if errors:
        raise errors[0]
    if not results:
        raise MdmemError("slow", "no answer came within hooks.patience")
    return results[0]
