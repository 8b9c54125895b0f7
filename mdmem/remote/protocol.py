"""What an agent's machine and its server send each other. Both must run the same version."""

from typing import NamedTuple

from mdmem.capture.events import Event
from mdmem.errors import MdmemError
from mdmem.results.remote import RemoteCheckout, UncommittedWork

CALLS, EVENTS = "/agent/call", "/agent/events"
VERSION_HEADER = "mdmem-version"

SERVED = frozenset(
    """
    add read edit text move remove restore pin log ingest
    search notes tasks tags links loose_ends timeline history trash projects status
    context why handoffs begin_handoff accept_handoff start_session recall recall_for_tool
    """.split()
)
"""The operations that the agents' token may call. None takes a file of the server's."""

OWN_SETTINGS = (
    "capture.enabled",
    "capture.skip_",
    "privacy.",
    "hooks.",
    "recall.tools",
    "limits.hook",
    "limits.field",
    "vault.",
)
"""How the settings start that a machine with no vault applies itself."""


class RemoteCaller(NamedTuple):
    agent: str
    session: str | None
    project: str | None
    team: str | None
    checkout: RemoteCheckout


class RemoteEvent(NamedTuple):
    agent: str
    session: str
    checkout: RemoteCheckout
    event: Event
    uncommitted: UncommittedWork | None
    skipped: tuple[str, ...]
    """That machine's `capture.skip_projects`, as only the server knows the projects' names."""


def only_on_server(url: str) -> MdmemError:
    message = f"that needs the vault, and this machine uses the one at {url}"
    return MdmemError("on_server", message, "run it on that server")
