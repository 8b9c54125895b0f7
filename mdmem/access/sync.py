"""Syncing on request, and the state of sync, without the files that the caller may not see."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from mdmem.access.backend import Backend, backend_of
from mdmem.access.conflicts import list_conflicts
from mdmem.access.indexing import index_report
from mdmem.access.labels import error_for, labelled
from mdmem.access.source_views import TeamView
from mdmem.access.usage import flush_usage
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError, storage_errors
from mdmem.index.language_advice import language_advice
from mdmem.notes.names import is_note
from mdmem.results.sync import (
    Skipped,
    Status,
    SyncReport,
    SyncStatus,
    TeamStatus,
    TeamSync,
    VaultSync,
)
from mdmem.sync.cycle import run_cycle
from mdmem.sync.health import error_json, sync_status


def sync(
    view: VaultView,
    *,
    allow_deletes: bool = False,
    offline: bool = False,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> SyncReport:
    if allow_deletes:
        view.policy.require_owner("commit a mass deletion")
    backend = backend_of(view)
    if not view.source.is_team:
        flush_usage(backend)
    checkout = backend.checkout(view.agent)
    if timeout:
        checkout.settings = checkout.settings.but(sync_timeout=timeout)
    try:
        env = backend.git_env if env is None else env
        report = run_cycle(checkout, allow_deletes=allow_deletes, offline=offline, env=env)
    finally:
        backend.index_written(checkout)
    return _visible_part(view, report) if view.agent else report


def sync_all(view: VaultView, *, allow_deletes: bool, timeout: float | None = None) -> SyncReport:
    """Sync the vault and its teams side by side. Only the vault's own failure is raised."""
    teams = backend_of(view).teams
    if not teams:
        return sync(view, allow_deletes=allow_deletes, timeout=timeout)

    def sync_team(team: Backend) -> TeamSync:
        try:
            with storage_errors():
                team.location.require_folder()
                report = labelled(team.source, sync(TeamView(team, view, scope), timeout=timeout))
        except MdmemError as error:
            fault = error_for(team.source, view.policy.explain(error))
            return TeamSync(name=team.source.name, error=error_json(fault))
        done = {key: getattr(report, key) for key in vars(VaultSync())}
        return TeamSync(**done, name=team.source.name)

    scope = view.scope  # Here, as a view is for one thread.
    with ThreadPoolExecutor(len(teams)) as pool:
        outcomes = pool.map(sync_team, teams)
        report = sync(view, allow_deletes=allow_deletes, timeout=timeout)
        return replace(report, teams=list(outcomes))


def _visible_part(view: VaultView, report: SyncReport) -> SyncReport:
    """Keep the notes that the agent can see now. A removed one or an attachment may be private."""
    visible = view.read(lambda notes: set(notes.paths().values()))
    return replace(
        report,
        committed=[path for path in report.committed if path in visible],
        pulled=[path for path in report.pulled if path in visible],
        conflicts=[path for path in report.conflicts if path in visible],
        # A reason can name another file, or quote the host.
        skipped=[_unexplained(each) for each in report.skipped if each.path in visible],
    )


def _unexplained(skipped: Skipped) -> Skipped:
    return Skipped(
        skipped.path, "not synced", "the user sees why with `mdmem status`", skipped.kind
    )


def sync_now(view: VaultView, patience: float, *, teams: bool = False) -> bool:
    """Sync without waiting long for a silent remote, and say whether that succeeded."""
    if teams and not (view.location.init_record.get("remote") or backend_of(view).teams):
        return True
    if in_daemon := backend_of(view).sync_now:
        synced = in_daemon(patience, teams)
        backend_of(view).forget()
        return synced
    try:
        if teams:
            sync_all(view, allow_deletes=False, timeout=patience)
        else:
            sync(view, timeout=patience)
    except MdmemError:
        return False
    return True


def visible_status(view: VaultView) -> SyncStatus:
    backend = backend_of(view)
    indexed = backend.read(lambda store: set(filter(is_note, store.paths().values())))
    state = sync_status(backend.checkout(), indexed, view.policy.explain)
    return replace(state, skipped=[], waiting=[], local=[], arrived=[]) if view.agent else state


def status(view: VaultView, review: str, teams: list[TeamStatus]) -> Status:
    settings = view.settings
    report = index_report(view)
    notes = view.read(lambda notes: list(notes.paths().values()))
    advice = language_advice(view.root, notes, settings)
    return Status(
        root=str(view.location.root),
        initialised=bool(view.location.init_record),
        notes=report.notes,
        passages=report.passages,
        pending=report.pending,
        model=settings.search_model,
        problems=report.problems,
        conflicts=len(list_conflicts(view)),
        review=review,
        sync=visible_status(view),
        # They quote the settings, which name what is hidden.
        warnings=[] if view.agent else [*settings.warnings, *report.warnings, *advice],
        teams=teams,
    )
