"""The pages of operations and of settings."""

import shutil
import tempfile
from pathlib import Path

from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request
from starlette.responses import Response

from mdmem.api.vault import Vault
from mdmem.errors import invalid
from mdmem.files.state import private_folder
from mdmem.notes.names import slug
from mdmem.ops.settings_batch import PRESETS
from mdmem.results.transfer import list_omitted
from mdmem.web.routing import Routes
from mdmem.web.settings_form import as_typed, changed_values, fields
from mdmem.web.site import Site

routes = Routes()
MOST_CHANGES = 200
MOST_PROBLEMS = 10


@routes.get("/operations")
def operations(site: Site, request: Request) -> Response:
    mark = site.mark()
    return site.page(
        request,
        "operations",
        sweep=site.cached("sweep", site.vault.sweep, mark).notes,
        queue=site.vault.open_sessions(),
        status=site.status(mark),
    )


def _sync(vault: Vault) -> list[str]:
    report = vault.sync()
    counts = f"Files committed: {len(report.committed)}, pulled: {len(report.pulled)}."
    pushed = f"Commits pushed: {report.pushed}." if report.remote else "There is no remote."
    return [f"{counts} {pushed}"]


def _reindex(vault: Vault) -> list[str]:
    report = vault.index(vectors=False, rebuild=True)
    return [f"Notes read again: {report.notes:,}.", *report.warnings]


def _sweep(vault: Vault, shown_count: str) -> list[str]:
    if str(len(vault.sweep().notes)) != shown_count:
        return ["The list has changed. Look at it again."]
    result = vault.sweep(apply=True)
    return [f"Notes moved to the trash: {len(result.notes):,}.", *result.warnings]


def _capture(vault: Vault) -> list[str]:
    result = vault.capture(end=True, summarise=False)
    return [f"Notes written: {len(result.paths):,}.", *result.warnings]


@routes.post("/operations")
def operate(site: Site, request: Request, form: FormData) -> Response:
    action = form.get("action")
    if action == "sync":
        lines = _sync(site.vault)
    elif action == "reindex":
        lines = _reindex(site.vault)
    elif action == "sweep":
        lines = _sweep(site.vault, str(form.get("shown", "")))
    elif action == "capture":
        lines = _capture(site.vault)
    else:
        raise invalid("there is no such operation")
    return site.redirect("/operations", *lines)


@routes.post("/import")
def import_(site: Site, request: Request, form: FormData) -> Response:
    """Import only a file that was sent: no path on this machine is read for a request."""
    upload = form.get("file")
    if not isinstance(upload, UploadFile) or not upload.filename:
        return site.redirect("/operations", "Choose a file first.")
    name = Path(upload.filename)
    with tempfile.TemporaryDirectory(dir=private_folder(site.location.state)) as folder:
        file = Path(folder, f"{slug(name.stem)}.{slug(name.suffix)}")
        with open(file, "wb") as copy:
            shutil.copyfileobj(upload.file, copy)
        result = site.vault.import_from(file, dry_run="dry_run" in form, verbatim=False)
    verb = "Dry run" if result.dry_run else "Imported"
    summary = (
        f"{verb}: {len(result.created):,} created, {len(result.updated):,} updated, "
        f"{len(result.skipped):,} already there."
    )
    problems = [f"{each.path}: {each.reason}" for each in result.problems[:MOST_PROBLEMS]]
    omitted = [f"Not kept: {list_omitted(result.omitted)}."] if result.omitted else []
    changes = [
        *result.warnings,
        *(f"Updated {path}" for path in result.updated),
        *(f"Created {path}" for path in result.created),
    ]
    if len(changes) > MOST_CHANGES:
        changes[MOST_CHANGES:] = [f"and {len(changes) - MOST_CHANGES:,} more"]
    return site.redirect("/operations", summary, *problems, *omitted, *changes)


@routes.get("/export")
def export(site: Site, request: Request) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="mdmem-export.json"'}
    return Response(site.vault.export().text, 200, headers, "application/json")


@routes.get("/settings")
def settings(site: Site, request: Request) -> Response:
    return site.page(
        request,
        "settings",
        fields=fields(site.vault.settings()),
        presets=PRESETS,
        earlier=site.vault.retune(None, dry_run=True),
        typed=as_typed,
    )


@routes.post("/settings")
def retune(site: Site, request: Request, form: FormData) -> Response:
    """Preview or apply a preset or the changed fields, or roll the last change back."""
    action = form.get("action")
    values = PRESETS.get(str(form.get("preset")))
    if values is None and action != "back":
        values = changed_values(form)
    is_preview = action not in ("apply", "back")
    changes = site.vault.retune(values, dry_run=is_preview)
    if is_preview and changes:
        return site.page(request, "preview", changes=changes, typed=as_typed)
    site.client.wake_daemon()
    if not changes:
        return site.redirect("/settings", "Nothing would change.")
    verb = "Rolled back" if action == "back" else "Applied"
    keys = [change.key for change in changes]
    overridden = [
        f"{each.key} is also set where this page cannot change it ({each.source})."
        for each in site.vault.settings()
        if each.key in keys and each.source not in ("user", "default")
    ]
    return site.redirect("/settings", f"{verb}: {', '.join(keys)}.", *overridden)
