"""One run of a hook on a machine that uses a server."""

import time
from typing import Any

from mdmem.api.vault import Vault
from mdmem.capture import spool
from mdmem.capture.events import ANSWER, EDIT, END, START, TOOL, Event
from mdmem.clients.hook import as_it_happened, injection, may_recall, patiently, reply_to
from mdmem.clients.payloads import Report
from mdmem.config.dirs import AppDirs
from mdmem.config.settings import Settings, load_settings
from mdmem.errors import MdmemError
from mdmem.git.repository import Repository
from mdmem.privacy.redaction import Redactor
from mdmem.projects.caller import Caller
from mdmem.projects.uncommitted import uncommitted_in
from mdmem.projects.workspace import Workspace
from mdmem.remote.checkout import describe, without_secrets
from mdmem.remote.connection import Server
from mdmem.remote.outbox import Outbox
from mdmem.remote.protocol import RemoteEvent
from mdmem.remote.runner import ServerRunner, require_no_route
from mdmem.remote.transport import AWAY
from mdmem.results.remote import UncommittedWork

# A refused connection fails sooner than this, and costs the next hook nothing.
SILENCE_SECONDS = 1.0
LOOKING_SECONDS, MOST_UNCOMMITTED = 2.0, 5000


def answer_through(server: Server, report: Report) -> dict[str, Any]:
    """Put the report's events in the outbox, send that, and return the reply for the client."""
    if not report.events:
        return reply_to(report, "")
    dirs = AppDirs()
    settings = load_settings(dirs)
    workspace = Workspace(None, report.cwd)
    require_no_route(workspace)
    outbox = Outbox(dirs, server)
    if report.session and spool.is_captured(settings, workspace, report.agent):
        for event in report.events:
            if event.kind != START and spool.is_kept(settings, event):
                outbox.add(_to_send(event, report, settings, workspace))
    if outbox.is_backing_off and report.kind not in (START, END):
        raise MdmemError(AWAY, f"{server.url} has just been silent", "its events wait")

    def exchange() -> str:
        outbox.send(settings.hooks_patience, refused_too=report.kind == START)
        if report.kind == TOOL and not may_recall(settings, workspace, report):
            return ""
        runner = ServerRunner(server, settings.hooks_patience)
        vault = Vault(runner, Caller(report.agent, report.cwd, report.session or None))
        redact = Redactor(settings.privacy_patterns)
        events = [spool.cleaned(event, redact, settings.limits_field) for event in report.events]
        return injection(
            *(vault, settings, workspace, report._replace(events=events), deadline),
            lambda focus: without_secrets(focus, redact),
        )

    started = time.time()
    deadline = started + settings.hooks_patience
    try:
        text = patiently(settings.hooks_patience, exchange)
    except MdmemError as error:
        was_slow = time.time() - started > SILENCE_SECONDS
        outbox.record_attempt(timed_out=was_slow and error.code in (AWAY, "slow"))
        raise
    outbox.record_attempt(timed_out=False)
    return reply_to(report, text)


def _to_send(event: Event, report: Report, settings: Settings, workspace: Workspace) -> RemoteEvent:
    """After each edit too, in case the session is killed, it says what is uncommitted."""
    assert workspace.repository
    is_change = event.kind in (ANSWER, END) or event.action == EDIT
    return RemoteEvent(
        report.agent,
        report.session,
        describe(workspace),
        spool.as_kept(settings, workspace, as_it_happened(event, report, workspace)),
        _uncommitted(workspace.repository) if is_change else None,
        settings.capture_skip_projects,
    )


def _uncommitted(repository: Repository) -> UncommittedWork | None:
    """A huge checkout must not keep the agent waiting, or have the hook killed."""
    try:
        work = patiently(LOOKING_SECONDS, lambda: uncommitted_in(repository))
    except MdmemError:
        return None
    return work if len(work.files) <= MOST_UNCOMMITTED else None
