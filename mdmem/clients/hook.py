"""One run of a hook: record its events, and fetch the text to inject for the agent."""

import json
import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from mdmem.capture import spool
from mdmem.capture.events import ANSWER, END, PROMPT, START, TOOL
from mdmem.clients.payloads import ADAPTERS, Report
from mdmem.config.location import VaultLocation, find_location
from mdmem.config.settings import Settings, load_settings
from mdmem.errors import MdmemError, invalid, over_limit
from mdmem.projects.caller import Caller
from mdmem.projects.workspace import Workspace

if TYPE_CHECKING:
    from mdmem.api.vault import Vault
    from mdmem.daemon.client import Client

T = TypeVar("T")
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


def answer(
    report: Report, vault: str | None, default: VaultLocation | None = None
) -> dict[str, Any]:
    """Record the report's events, and return the reply for the client."""
    if not report.events:
        return {}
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
    last = report.events[-1]
    if captured and last.kind != START:
        for event in report.events:
            spool.record(
                location,
                settings,
                workspace,
                event._replace(time=time.time()),
                agent=report.agent,
                session=report.session,
                transcript=report.transcript,
            )
    if last.kind == TOOL:
        return {}
    if client is None:
        from mdmem.daemon.client import Client

        client = Client(location)
    if captured and last.kind in (ANSWER, END):
        _ask(client.vault(Caller()), settings, lambda vault: vault.capture(summarise=False))
        return {}
    if not report.reply or last.kind not in (START, PROMPT):
        return {}
    deadline = time.time() + settings.hooks_patience

    def inject(vault: "Vault") -> str:
        if last.kind == START:
            return vault.start_session(fresh=report.fresh, by=deadline).text
        return vault.recall(last.text[: settings.limits_query * 4], by=deadline).text

    text = _ask(client.vault(Caller(report.agent, cwd, report.session or None)), settings, inject)
    return report.reply(text) if text else {}


def _ask(vault: "Vault", settings: Settings, work: "Callable[[Vault], T]") -> T:
    """Wait for `work` only briefly. A daemon goes on with it, and the spool keeps the events."""
    import threading

    results: list[T] = []
    errors: list[Exception] = []

    def run() -> None:
        try:
            results.append(work(vault))
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(settings.hooks_patience)
    if errors:
        raise errors[0]
    if not results:
        raise MdmemError("slow", "no answer came within hooks.patience")
    return results[0]
