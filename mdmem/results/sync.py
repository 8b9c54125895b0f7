"""The outcome of `init` and of a sync, and the state of the vault."""

from dataclasses import dataclass, field
from typing import TypedDict

from mdmem.results.listing import Problem


class ErrorJson(TypedDict):
    code: str
    message: str
    hint: str


@dataclass(frozen=True)
class Skipped:
    """A file that is not committed, or that a commit holds and this disk does not."""

    path: str
    reason: str
    hint: str = ""
    kind: str = ""


@dataclass
class SyncStatus:
    mode: str
    summary: str = ""
    safe: bool = False
    """Every saved edit is committed and, if there is a remote, pushed."""
    remote: str | None = None
    branch: str | None = None
    last_sync: str | None = None
    uncommitted: int = 0
    unpushed: int = 0
    failing_since: str | None = None
    error: ErrorJson | None = None
    skipped: list[Skipped] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)
    """The files that the next sync commits or pushes."""
    local: list[Skipped] = field(default_factory=list)
    """The files and folders that are meant to stay on this machine."""
    arrived: list[Skipped] = field(default_factory=list)
    """The files that a mass change from elsewhere removed, emptied or rolled back."""


@dataclass(frozen=True)
class HoldList:
    """What waits for the user's word."""

    held: list[Skipped]
    arrived: list[Skipped]
    key_files: list[Skipped]
    new_default: str | None
    """What to do about a new default branch on the remote."""
    mark: str = ""
    """It changes when anything here does, or the content of a held file."""


@dataclass(frozen=True)
class PurgeResult:
    """What a purge removes from history, or has removed if it is `applied`."""

    paths: list[str]
    versions: int
    commits: int
    remote: str | None
    applied: bool = False
    warnings: tuple[str, ...] = ()


@dataclass
class VaultSync:
    """`committed` and `pulled` are paths; `pushed` counts commits."""

    remote: bool = False
    committed: list[str] = field(default_factory=list)
    pulled: list[str] = field(default_factory=list)
    pushed: int = 0
    conflicts: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass
class TeamSync(VaultSync):
    """One team's part of a sync. It has an `error` if it could not be synced."""

    name: str = ""
    error: ErrorJson | None = None


@dataclass
class SyncReport(VaultSync):
    teams: list[TeamSync] = field(default_factory=list)


@dataclass(frozen=True)
class TeamStatus:
    """A team that only the user's other machines have joined has no `root` and no `sync`."""

    name: str
    remote: str
    root: str | None
    notes: int
    conflicts: int
    sync: SyncStatus | None


@dataclass
class InitReport:
    root: str
    mode: str
    remote: str | None = None
    notes: int = 0
    adopted: bool = False
    """The folder had notes, and this is the first `init` for it here."""
    default: bool = False
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Status:
    root: str
    initialised: bool
    notes: int
    passages: int
    pending: int
    model: str
    problems: list[Problem]
    conflicts: int
    review: str
    """What `mdmem review` has, in a few words, or nothing."""
    sync: SyncStatus
    warnings: list[str]
    teams: list[TeamStatus]


@dataclass(frozen=True)
class Pulse:
    mark: str


@dataclass(frozen=True)
class SecretLocation:
    path: str
    line: int
    kind: str
