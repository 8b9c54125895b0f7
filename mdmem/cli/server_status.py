"""`status` and `capture` on a machine that uses a server."""

from collections.abc import Iterator
from typing import NamedTuple

from mdmem.cli.app import App
from mdmem.cli.output import report, safe, warn
from mdmem.config.dirs import AppDirs
from mdmem.errors import MdmemError
from mdmem.remote.connection import Server, kept_servers
from mdmem.remote.outbox import Outbox
from mdmem.remote.runner import ANSWER_SECONDS
from mdmem.text import counted


class ServerStatus(NamedTuple):
    server: str
    notes: int
    summary: str
    sent: int


def _lines(result: ServerStatus) -> Iterator[str]:
    yield f"Server     {safe(result.server)}, {counted(result.notes, 'note')} for agents here"
    yield f"Sync       {safe(result.summary)}"
    if result.sent:
        yield f"Hooks      sent {counted(result.sent, 'event')} that had waited"


def report_server(app: App, server: Server, as_json: bool) -> None:
    """Send the events that wait, and say how the server is."""
    outbox = Outbox(AppDirs(), server)
    try:
        sent, fault = outbox.send(ANSWER_SECONDS)
        if fault:
            raise fault
        status = app.vault().status()
    except MdmemError as error:
        if waiting := len(outbox.waiting()):
            message = f"{error.message}, so this machine keeps {counted(waiting, 'event')} for it"
            raise MdmemError(error.code, message, error.hint) from None
        raise
    for other in kept_servers(AppDirs()):
        if other.url != server.url and (left := len(Outbox(AppDirs(), other).waiting())):
            warn(f"this machine also keeps {counted(left, 'event')} for {other.url}")
    report(ServerStatus(server.url, status.notes, status.sync.summary, sent), as_json, _lines)
