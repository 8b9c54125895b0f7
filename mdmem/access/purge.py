"""Purging a note or a piece of text from all of history."""

from collections.abc import Callable, Collection
from dataclasses import replace

from mdmem.access.backend import backend_of
from mdmem.access.history import require_history
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError
from mdmem.git.runner import without_credentials
from mdmem.notes.names import displayable
from mdmem.results.sync import PurgeResult
from mdmem.sync.checkout import Checkout
from mdmem.sync.cycle import run_locked_cycle
from mdmem.sync.disk_changes import unsaved_paths
from mdmem.sync.gate.gate import Gate
from mdmem.sync.gate.holds import on_disk
from mdmem.sync.history import follow
from mdmem.sync.remote import Remote, remote_of
from mdmem.sync.rewrite import purge
from mdmem.sync.survey import survey


def has_history(view: VaultView, path: str) -> bool:
    """Say whether any commit has a file at exactly this path."""
    require_history(view)
    is_plain = path and not path.startswith("/") and ".." not in path.split("/")
    return bool(is_plain and follow(backend_of(view).checkout().repo, path))


def purge_history(
    view: VaultView,
    paths: Collection[str],
    text: str | None,
    confirm: Callable[[PurgeResult], bool],
) -> PurgeResult:
    """Sync, show `confirm` what would go, and purge that if it agrees."""
    view.policy.require_owner("purge history")
    require_history(view)
    backend = backend_of(view)
    checkout = backend.checkout()
    try:
        with checkout.sync_lock():
            plan, remote = _synced_plan(checkout, paths, text)
            preview = _preview(checkout, plan, remote)
        if not confirm(preview):
            return preview
        with checkout.sync_lock():
            plan, remote = _synced_plan(checkout, paths, text)
            result = _preview(checkout, plan, remote)
            if result.paths != preview.paths:
                message = "other files have come to hold it meanwhile"
                raise MdmemError("changed", message, "nothing was purged; run it again")
            purge.purge(checkout, plan, remote)
    finally:
        backend.index_written(checkout)
    return replace(result, applied=True)


def _synced_plan(
    checkout: Checkout, paths: Collection[str], text: str | None
) -> tuple[purge.Plan, Remote | None]:
    run_locked_cycle(checkout)
    if text is None:
        plan = purge.plan_for_files(checkout, paths)
    else:
        plan = purge.plan_for_text(checkout, text)
    if not plan.commits:
        elsewhere = ", ".join(_uncommitted_with(checkout, text) if text else paths)
        hint = (
            f"it is only on this disk, in {elsewhere}" if elsewhere else "give it as it was typed"
        )
        raise MdmemError("not_found", "no commit holds that, so there is nothing to purge", hint)
    return plan, remote_of(checkout)


def _uncommitted_with(checkout: Checkout, text: str) -> list[str]:
    found = survey(checkout)
    wanted = text.strip().encode()
    paths = sorted({*found.stuck, *found.local, *found.waiting})
    return [displayable(path) for path in paths if wanted in (on_disk(checkout, path) or b"")]


def _preview(checkout: Checkout, plan: purge.Plan, remote: Remote | None) -> PurgeResult:
    warnings = []
    if refs := purge.refs_that_keep(checkout, plan, remote):
        names = ", ".join(name.removeprefix("refs/") for name in refs[:10])
        warnings.append(f"only this branch is purged, and these may hold it too: {names}")
    if plan.text:
        others = set(_uncommitted_with(checkout, plan.text)) - set(plan.paths)
        warnings += [
            f"{path} has it too, but is not committed, and stays" for path in sorted(others)
        ]
        names_with = (path for path in checkout.repo.blobs(plan.head) if plan.text in path)
        warnings += [
            f"{displayable(path)} has it in its name; purge that file" for path in names_with
        ]
    else:
        local = Gate(checkout).local_among(plan.paths)
        warnings += [f"{displayable(path)} stays on this disk, as it is local" for path in local]
        unsaved = sorted(unsaved_paths(checkout).intersection(plan.paths) - local)
        warnings += [
            f"{displayable(path)} has uncommitted text, which goes too" for path in unsaved
        ]
    return PurgeResult(
        paths=list(map(displayable, plan.paths)),
        versions=len(plan.versions),
        commits=len(plan.commits),
        remote=without_credentials(remote.url) if remote else None,
        warnings=tuple(warnings),
    )
