"""Whether the notes are safe, in plain words."""

from dataclasses import dataclass, field

from mdmem.base.errors import MdmemError
from mdmem.base.git import split_z, without_credentials
from mdmem.base.patterns import matcher
from mdmem.base.printing import counted
from mdmem.notes.dates import timestamp
from mdmem.notes.names import displayable
from mdmem.sync.checkout import Checkout
from mdmem.sync.filters import missing_filter
from mdmem.sync.local_changes import HELD_DELETION, unsaved_paths
from mdmem.sync.policy import is_clutter
from mdmem.sync.remote import NAME, remote_of
from mdmem.sync.unfinished import held_back


@dataclass(frozen=True)
class Skipped:
    """A file that is not committed, or that a commit holds and this disk does not."""

    path: str
    reason: str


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
    error: dict[str, str] | None = None
    skipped: list[Skipped] = field(default_factory=list)


def record_attempt(checkout: Checkout, error: MdmemError | None) -> None:
    health = checkout.recall("health")
    if error:
        health |= {"error": error.to_json(), "since": health.get("since") or timestamp()}
    else:
        health = {"last_sync": timestamp()}
    checkout.remember("health", health, durable=False)


def skipped_files(checkout: Checkout) -> list[Skipped]:
    held = [(path, f"not committed: {why}") for path, why in checkout.recall("held").items()]
    withheld = checkout.recall("withheld").items()
    held += [(path, f"not written here: {record['reason']}") for path, record in withheld]
    return [Skipped(displayable(path), reason) for path, reason in sorted(held)]


def push_warning(checkout: Checkout) -> str | None:
    """What a write must add to its reply while pushes are failing."""
    health = checkout.recall("health")
    if "error" not in health:
        return None
    try:
        remote = remote_of(checkout)
    except MdmemError as error:
        return f"saved here, but {error}"
    if not remote or not (waiting := remote.unpushed()):
        return None
    cause = MdmemError(**health["error"])
    return f"saved here, {counted(waiting, 'commit')} unpushed since {health['since']}: {cause}"


def sync_status(checkout: Checkout, notes: set[str]) -> SyncStatus:
    status = SyncStatus(checkout.settings.sync_mode)
    error = checkout.pause()
    health = checkout.recall("health")
    if checkout.place.enrolment and checkout.keeps_history and checkout.root.is_dir():
        repo = checkout.repo
        status.branch, status.skipped = repo.branch, skipped_files(checkout)
        status.last_sync = health.get("last_sync")
        if status.mode == "git" and (url := repo.config.get(f"remote.{NAME}.url")):
            status.remote = without_credentials(url)
        try:
            remote = remote_of(checkout)
            status.unpushed = remote.unpushed() if remote else 0
        except MdmemError as problem:
            error = error or problem
            status.unpushed = repo.count("HEAD", "--not", f"--remotes={NAME}")
        try:
            unsaved = unsaved_paths(checkout)
            outside = _notes_outside_git(checkout, notes) - unsaved - held_back(checkout).keys()
            status.uncommitted = len(unsaved | outside)
            reason = "not committed: git ignores it, through its global or its info/exclude file"
            status.skipped += [
                Skipped(path, reason)
                for path in sorted(outside - checkout.recall("withheld").keys())
            ]
        except MdmemError as problem:
            error = error or problem
    # A pause or a lock that was recorded and is gone now is no longer the cause of anything.
    passing = ("paused", "git_locked", "unconfirmed", "no_upstream", "sync_off")
    if not error and "error" in health and health["error"]["code"] not in passing:
        error = MdmemError(**health["error"])
    if not error and status.branch:
        error = missing_filter(checkout.repo)
    deletions = sum(why == HELD_DELETION for why in checkout.recall("held").values())
    if deletions and not error:
        hint = "`mdmem restore` brings them back; `mdmem sync --allow-deletes` commits that"
        error = MdmemError("held", f"{deletions} files vanished or were emptied together", hint)
    if error:
        status.error, status.failing_since = error.to_json(), health.get("since")
    status.safe = not (error or status.uncommitted or status.unpushed)
    status.summary = _summary(status, error)
    return status


def _notes_outside_git(checkout: Checkout, notes: set[str]) -> set[str]:
    """Notes that no commit has as they are, even where `git status` is silent about them."""
    tracked = set(split_z(checkout.git.run("ls-files", "-z"))) - checkout.recall("withheld").keys()
    is_local = matcher(checkout.settings.sync_local)
    return {path for path in notes - tracked if not is_local(path) and not is_clutter(path)}


def _summary(status: SyncStatus, error: MdmemError | None) -> str:
    waiting = [f"{counted(status.uncommitted, 'file')} uncommitted"] if status.uncommitted else []
    waiting += [f"{counted(status.unpushed, 'commit')} unpushed"] if status.unpushed else []
    behind = f"Saved here, {' and '.join(waiting)}" if waiting else "Not syncing"
    if error:
        return f"{behind}: {error.message}."
    if waiting:
        return f"{behind}." if status.skipped else f"{behind}, until the next sync."
    if status.remote:
        return "Your notes are safe: everything is committed and pushed."
    return "Everything is committed, on this machine only: there is no remote."
