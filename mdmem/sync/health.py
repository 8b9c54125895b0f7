"""Whether the notes are safe, in plain words."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial

from mdmem.errors import MdmemError
from mdmem.git.runner import without_credentials
from mdmem.notes.dates import timestamp
from mdmem.notes.names import displayable
from mdmem.results.sync import ErrorJson, Skipped, SyncStatus
from mdmem.sync.checkout import REMOTE, Checkout
from mdmem.sync.filters import missing_filter
from mdmem.sync.gate.holds import Holds
from mdmem.sync.gate.notice import last_verdicts
from mdmem.sync.gate.verdicts import (
    HELD_KINDS,
    LINKED,
    MASS_KINDS,
    ROLLED_BACK,
    Verdict,
    not_written,
)
from mdmem.sync.push.protected import waiting_on_branch
from mdmem.sync.remote import remote_of
from mdmem.sync.survey import survey
from mdmem.text import counted


def error_json(error: MdmemError) -> ErrorJson:
    return ErrorJson(code=error.code, message=error.message, hint=error.hint)


def record_attempt(checkout: Checkout, error: MdmemError | None) -> None:
    health = checkout.load_state("health")
    if error:
        health |= {"error": error.to_json(), "since": health.get("since") or timestamp()}
    else:
        health = {"last_sync": timestamp()}
    checkout.save_state("health", health, durable=False)


def as_skipped(verdicts: Mapping[str, Verdict], prefix: str = "") -> list[Skipped]:
    return [
        Skipped(displayable(path), prefix + displayable(reason), displayable(hint), kind)
        for path, (kind, reason, hint) in sorted(verdicts.items())
    ]


def skipped_files(checkout: Checkout, held: Mapping[str, Verdict] | None = None) -> list[Skipped]:
    """Return what is not committed, by default as of the last sync, and what is not written."""
    held = last_verdicts(checkout) if held is None else held
    withheld = checkout.load_state("withheld")
    unwritten = {path: not_written(withheld[path]) for path in withheld.keys() - held.keys()}
    skipped = as_skipped(held, "not committed: ") + as_skipped(unwritten, "not written here: ")
    return sorted(skipped, key=lambda each: each.path)


def arrived_files(checkout: Checkout) -> list[Skipped]:
    """Return the files of a mass change that came from elsewhere."""
    hint = "`mdmem holds revert` takes that back on every machine; `mdmem holds dismiss` keeps it"
    flagged = Holds(checkout).arrived.items()
    return as_skipped({path: hold.verdict._replace(hint=hint) for path, hold in flagged})


def new_default_branch(checkout: Checkout) -> MdmemError | None:
    if not (default := checkout.remote_state().get("new_default")):
        return None
    message = (
        f"the remote's default branch is {default}, and this machine is on {checkout.upstream}"
    )
    hint = f"`mdmem init` follows {default}, as new machines will; `mdmem holds dismiss` stays"
    return MdmemError("new_default", message, hint)


def push_warning(checkout: Checkout) -> tuple[str, MdmemError] | None:
    """Return what a write must add to its reply while pushes are failing, and the cause."""
    health = checkout.load_state("health")
    if "error" not in health:
        return None
    try:
        remote = remote_of(checkout)
    except MdmemError as error:
        return "saved here, but ", error
    if not remote or not (waiting := remote.unpushed()):
        return None
    cause = MdmemError(**health["error"])
    return f"saved here, {counted(waiting, 'commit')} unpushed since {health['since']}: ", cause


def sync_status(
    checkout: Checkout, notes: set[str], explain: Callable[[MdmemError], MdmemError]
) -> SyncStatus:
    """Return the state of sync, from the disk. `explain` words an error for whoever is asking."""
    status = SyncStatus(checkout.settings.sync_mode)
    error = checkout.pause()
    health = checkout.load_state("health")
    if checkout.location.init_record and checkout.keeps_history and checkout.root.is_dir():
        status.branch, status.last_sync = checkout.repo.branch, health.get("last_sync")
        for look in (_look_at_remote, partial(_look_at_disk, notes=notes)):
            try:
                look(checkout, status)
            except MdmemError as problem:
                error = error or problem
    # A pause or a lock that was recorded and is gone now is no longer the cause of anything.
    passing = ("paused", "git_locked", "unconfirmed", "no_upstream", "sync_off")
    if not error and "error" in health and health["error"]["code"] not in passing:
        error = MdmemError(**health["error"])
    if not error and status.branch:
        error = missing_filter(checkout.repo) or _held(status) or new_default_branch(checkout)
        error = error or waiting_on_branch(checkout)
    if error:
        error = explain(error)
        status.error = error_json(error)
        status.failing_since = health.get("since")
    status.safe = not (error or status.uncommitted or status.unpushed)
    status.summary = _summary(status, error)
    return status


def _look_at_remote(checkout: Checkout, status: SyncStatus) -> None:
    repo = checkout.repo
    if status.mode == "git" and (url := repo.config.get(f"remote.{REMOTE}.url")):
        status.remote = without_credentials(url)
    try:
        remote = remote_of(checkout)
    except MdmemError:
        status.unpushed = repo.count("HEAD", "--not", f"--remotes={REMOTE}")
        raise
    status.unpushed = remote.unpushed() if remote else 0
    if status.unpushed and (head := repo.head()):
        pushed = checkout.published()
        base = next(iter(repo.merge_bases(head, pushed)), None) if pushed else None
        status.waiting = [displayable(change.path) for change in repo.diff(base, head)]


def _look_at_disk(checkout: Checkout, status: SyncStatus, notes: set[str]) -> None:
    found = survey(checkout, notes)
    status.uncommitted = len(found.waiting) + len(found.stuck)
    status.waiting = sorted({*status.waiting, *map(displayable, found.waiting)})
    status.skipped = skipped_files(checkout, found.stuck)
    status.local = as_skipped(found.local)
    status.arrived = arrived_files(checkout)


def _held(status: SyncStatus) -> MdmemError | None:
    """Return the most pressing of the things that wait for the user's word."""
    kinds = Counter(each.kind for each in status.skipped)
    if mass := [each for each in status.skipped if each.kind in MASS_KINDS]:
        if kinds[ROLLED_BACK]:
            what = "went back to old versions or vanished"
        elif kinds[LINKED]:
            what = "gave way to a symbolic link"
        else:
            what = "vanished or were emptied together"
        return MdmemError("held", f"{counted(len(mass), 'file')} {what}", mass[0].hint)
    if status.arrived:
        files = counted(len(status.arrived), "file")
        message = f"a change from elsewhere removed, emptied or rolled back {files}"
        return MdmemError("arrived", message, status.arrived[0].hint)
    if held := sum(kinds[kind] for kind in HELD_KINDS):
        return MdmemError(
            "held", f"sync is holding back {counted(held, 'file')}", "see `mdmem holds`"
        )
    return None


def _summary(status: SyncStatus, error: MdmemError | None) -> str:
    waiting = [f"{counted(status.uncommitted, 'file')} uncommitted"] if status.uncommitted else []
    waiting += [f"{counted(status.unpushed, 'commit')} unpushed"] if status.unpushed else []
    behind = f"Saved here, {' and '.join(waiting)}" if waiting else "Not syncing"
    if error:
        goes_on = not waiting and error.code in ("arrived", "new_default")
        return f"{'Syncing, but' if goes_on else behind + ':'} {error.message}."
    if waiting:
        return f"{behind}." if status.skipped else f"{behind}, until the next sync."
    if not status.remote:
        return "Everything is committed, on this machine only: there is no remote."
    rest = ", but for what is meant to stay on this machine" if status.local else ""
    return f"Your notes are safe: everything is committed and pushed{rest}."
