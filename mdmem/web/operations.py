"""The page of operations."""

import shutil
import tempfile
from pathlib import Path

from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request
from starlette.responses import Response

from mdmem.api.vault import Vault
from mdmem.config.settings import load_settings
from mdmem.errors import MdmemError, invalid
from mdmem.files.state import private_folder
from mdmem.notes.names import slug
from mdmem.results.transfer import list_omitted
from mdmem.text import counted
from mdmem.web.routing import Routes
from mdmem.web.site import Said, Site

routes = Routes()
MOST_CHANGES = 200


@routes.get("/operations")
def operations(site: Site, request: Request) -> Response:
    queue = site.vault.open_sessions()
    most = load_settings(site.location.dirs, site.location.root).limits_request
    return site.page(request, "operations", queue=queue, status=site.status(), most_bytes=most)


def _sync(vault: Vault) -> Said:
    report = vault.sync()
    counts = f"Files committed: {len(report.committed)}, pulled: {len(report.pulled)}."
    pushed = f"Commits pushed: {report.pushed}." if report.remote else "There is no remote."
    warnings = [*report.warnings, *(f"{each.path}: {each.reason}" for each in report.skipped)]
    if conflicts := {path for each in (report, *report.teams) for path in each.conflicts}:
        warnings.insert(
            0, f"It kept both sides of {counted(len(conflicts), 'conflict')}; see Upkeep."
        )
    errors = [f"{t.name} is not synced: {MdmemError(**t.error)}" for t in report.teams if t.error]
    return Said([f"{counts} {pushed}"], warnings, errors)


def _reindex(vault: Vault) -> Said:
    report = vault.index(vectors=False, rebuild=True)
    return Said([f"Notes read again: {report.notes:,}."], report.warnings)


def _capture(vault: Vault) -> Said:
    result = vault.capture(end=True, summarise=False)
    return Said([f"Notes written: {len(result.paths):,}."], result.warnings)


@routes.post("/operations")
def operate(site: Site, request: Request, form: FormData) -> Response:
    action = str(form.get("action"))
    if not (act := {"sync": _sync, "reindex": _reindex, "capture": _capture}.get(action)):
        raise invalid("there is no such operation")
    lines, warnings, errors, _ = act(site.vault)
    return site.redirect("/operations", *lines, warnings=warnings, errors=errors, where=action)


@routes.post("/import")
def import_(site: Site, request: Request, form: FormData) -> Response:
    """Import only a file that was sent: no path on this machine is read for a request."""
    upload = form.get("file")
    if not isinstance(upload, UploadFile) or not upload.filename:
        return site.redirect("/operations", errors=["Choose a file first."], where="import")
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
    problems = [f"{each.path}: {each.reason}" for each in result.problems]
    omitted = [f"Not kept: {list_omitted(result.omitted)}."] if result.omitted else []
    changes = [
        *(f"Updated {path}" for path in result.updated),
        *(f"Created {path}" for path in result.created),
    ]
    if len(changes) > MOST_CHANGES:
        changes[MOST_CHANGES:] = [f"and {len(changes) - MOST_CHANGES:,} more"]
    return site.redirect(
        "/operations",
        summary,
        *omitted,
        *changes,
        warnings=result.warnings,
        errors=problems,
        where="import",
    )


@routes.get("/export")
def export(site: Site, request: Request) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="mdmem-export.json"'}
    return Response(site.vault.export().text, 200, headers, "application/json")
