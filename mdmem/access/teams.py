"""Joining and leaving teams, and their state."""

import json
from functools import partial

from mdmem.access.backend import Backend, backend_of
from mdmem.access.combined_view import team_view
from mdmem.access.conflicts import list_conflicts
from mdmem.access.labels import labelled
from mdmem.access.source_views import TeamView
from mdmem.access.sync import visible_status
from mdmem.access.view import VaultView
from mdmem.config.teams import TEAMS_FOLDER
from mdmem.errors import MdmemError, storage_errors
from mdmem.files.state import read_json
from mdmem.results.sync import InitReport, SyncStatus, TeamStatus
from mdmem.results.teams import Membership
from mdmem.sync import membership
from mdmem.sync.health import error_json, sync_status

_ADDRESS = "team.json"


def _addresses(view: VaultView) -> dict[str, str]:
    """Return the remote of each team that any of the user's machines has joined."""
    files = sorted((view.root / TEAMS_FOLDER).glob(f"*/{_ADDRESS}"))
    return {file.parent.name: str(read_json(file).get("remote", "")) for file in files}


def _record_address(view: VaultView, name: str, remote: str | None) -> tuple[str, ...]:
    known = _addresses(view).get(name)
    if known == remote or (known and remote and membership.is_same_remote(known, remote)):
        return ()
    data = remote and json.dumps({"remote": remote}).encode() + b"\n"
    title = f"{'Join' if remote else 'Leave'} the team {name}"
    with view.transaction() as transaction:
        path = f"{TEAMS_FOLDER}/{name}/{_ADDRESS}"
        transaction.update_file("team", title, path, lambda before: data or None)
    return tuple(transaction.warnings)


def join(view: VaultView, remote: str, name: str | None) -> Membership:
    view.require_writable()
    try:
        team, started = membership.join(
            view.location, view.settings, remote, name, _addresses(view)
        )
    except MdmemError as error:
        if "`mdmem " not in error.hint or error.code == "invalid":
            raise
        # The next steps of sync are about the user's own remote.
        hint = "check the address and your access to it, then join again"
        raise MdmemError(error.code, error.message, hint) from None
    backend = backend_of(view).of_team(team)
    notes = backend.read(lambda store: len(store.paths()) - len(store.attachments()))
    warnings = _record_address(view, team.source.name, backend.location.shown_remote)
    return Membership(
        team.source.name, backend.location.shown_remote, str(team.root), notes, started, warnings
    )


def rejoin(team: VaultView, remote: str | None) -> InitReport:
    """Set a joined team up again, as after its remote or its default branch has changed."""
    assert isinstance(team, TeamView)
    joined = join(team.personal, remote or team.location.init_record["remote"], team.source.name)
    return InitReport(str(team.root), "git", joined.remote, joined.notes, default=True)


def leave(view: VaultView, name: str) -> Membership:
    """A team that only other machines have joined is no longer mentioned here."""
    backend = next((each for each in backend_of(view).teams if each.source.name == name), None)
    if not backend:
        remote = _addresses(view).get(name) or team_view(view, name).location.shown_remote
        return Membership(name, remote, None, warnings=_record_address(view, name, None))
    remote = backend.location.shown_remote
    checkout = backend.checkout()

    def has_only_copies() -> bool:
        status = sync_status(checkout, set(), lambda error: error)
        if not status.branch or status.uncommitted or status.unpushed or status.local:
            return True
        others = ("--branches", "--tags", "--glob=refs/stash*", "--not", "--remotes")
        return bool(checkout.repo.count(*others))

    backend_of(view).indexes.forget(backend.index)
    backend.index.close()
    stays = membership.leave(checkout, has_only_copies)
    warnings = _record_address(view, name, None)
    return Membership(name, remote, str(backend.root) if stays else None, warnings=warnings)


def team_statuses(view: VaultView) -> list[TeamStatus]:
    found = list(map(partial(_status, view), backend_of(view).teams))
    here = {each.name for each in found}
    elsewhere = ((name, at) for name, at in _addresses(view).items() if name not in here)
    return found + [TeamStatus(name, remote, None, 0, 0, None) for name, remote in elsewhere]


def _status(view: VaultView, backend: Backend) -> TeamStatus:
    about = (backend.source.name, backend.location.shown_remote, str(backend.root))
    try:
        with storage_errors():
            backend.location.require_folder()
            team = TeamView(backend, view)
            notes = team.read(lambda each: len(each.paths()))
            state = labelled(team.source, visible_status(team))
            return TeamStatus(*about, notes, len(list_conflicts(team)), state)
    except MdmemError as error:
        fault = view.policy.explain(error)
        said = error_json(fault)
        return TeamStatus(
            *about, 0, 0, SyncStatus("git", f"Not read: {fault.message}.", error=said)
        )
