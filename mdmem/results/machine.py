"""The state of a vault together with that of this machine's daemon and hooks."""

from dataclasses import dataclass
from typing import NotRequired, TypedDict

from mdmem.results.sync import Status


class DaemonStatus(TypedDict):
    """A daemon that runs adds the optional keys, and one that does not answer adds `fault`."""

    running: bool
    installed: bool
    fault: NotRequired[str]
    pid: NotRequired[int]
    version: NotRequired[str]
    on_demand: NotRequired[bool]
    leaving: NotRequired[bool]
    watching: NotRequired[bool]
    watch_fault: NotRequired[str | None]
    time_zone: NotRequired[str | None]
    model_fault: NotRequired[str | None]
    variables: NotRequired[list[str]]


@dataclass(frozen=True)
class HookEvent:
    """The last event that a client's hooks reported."""

    client: str
    event: str
    time: str
    problem: str | None


@dataclass(frozen=True)
class MachineStatus(Status):
    daemon: DaemonStatus
    clients: list[HookEvent]
