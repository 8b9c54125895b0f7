"""Syncing on request, and the state of sync, without the files that the caller may not see."""

from collections.abc import Mapping
from dataclasses import replace

from mdmem.access.backend import backend_of
from mdmem.access.conflicts import list_conflicts
from mdmem.access.indexing import index_report
from mdmem.access.usage import flush_usage
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError
from mdmem.results.sync import Skipped, Status, SyncReport
from mdmem.sync.cycle import run_cycle
from mdmem.sync.health import sync_status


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


def sync_now(view: VaultView, patience: float) -> bool:
    """Sync without waiting long for a silent remote, and say whether that succeeded."""
    if in_daemon := backend_of(view).sync_now:
        synced = in_daemon(patience)
        backend_of(view).forget()
        return synced
    try:
        sync(view, timeout=patience)
    except MdmemError:
        return False
    return True


def status(view: VaultView, review: str) -> Status:
    backend, settings = backend_of(view), view.settings
    report = index_report(view)
    indexed = backend.read(lambda store: set(store.paths().values()))
    state = sync_status(backend.checkout(), indexed, view.policy.explain)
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
        sync=replace(state, skipped=[], waiting=[], local=[], arrived=[]) if view.agent else state,
        # They quote the settings, which name what is hidden.
        warnings=[] if view.agent else list(settings.warnings),
    )
