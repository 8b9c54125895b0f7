"""Pages over the whole vault."""

from contextlib import suppress

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response

from mdmem.api.vault import Vault
from mdmem.errors import MdmemError
from mdmem.projects.caller import Caller
from mdmem.results.history import ConflictSides
from mdmem.results.projects import StaleNote
from mdmem.web.diff import DiffRow, side_by_side
from mdmem.web.routing import Routes, limit_in
from mdmem.web.site import Site

routes = Routes()
RECENT = 12
LISTED = 50
MOST_CONFLICTS = 20


def _stale_notes(site: Site) -> list[StaleNote]:
    """List the notes that are stale in any project's checkout on this machine."""
    found: dict[str, StaleNote] = {}
    for project in site.vault.projects():
        if project.checkout:
            with suppress(MdmemError):
                for note in site.client.vault(Caller(cwd=project.checkout)).stale():
                    found[note.path] = note
    return list(found.values())


@routes.get("/")
def home(site: Site, request: Request) -> Response:
    return site.page(
        request,
        "home",
        status=site.status(),
        recent=site.vault.notes(order="updated", limit=RECENT),
        proposals=site.vault.proposals(),
        stale=_stale_notes(site),
    )


def _timeline_page(site: Site, request: Request, heading: str, type: str | None = None) -> Response:
    query = request.query_params
    limit = limit_in(request, LISTED)
    entries = site.vault.timeline(
        session=query.get("session") or None,
        limit=limit,
        project=query.get("project") or None,
        type=type,
    )
    return site.page(request, "timeline", heading=heading, entries=entries, limit=limit)


@routes.get("/timeline")
def timeline(site: Site, request: Request) -> Response:
    return _timeline_page(site, request, "Timeline")


@routes.get("/sessions")
def sessions(site: Site, request: Request) -> Response:
    return _timeline_page(site, request, "Sessions", type="session")


@routes.get("/projects")
def projects(site: Site, request: Request) -> Response:
    listed = site.vault.projects()
    folder = request.query_params.get("folder")
    shown = next((each for each in listed if folder in each.folders), None)
    if shown is None:
        caller = Caller()
    elif shown.checkout:
        caller = Caller(cwd=shown.checkout)
    else:
        caller = Caller(project=folder)
    briefing = site.client.vault(caller).context()
    return site.page(request, "projects", projects=listed, shown=shown, briefing=briefing)


def _compared_conflicts(vault: Vault) -> list[tuple[ConflictSides, list[DiffRow]]]:
    paths = list(dict.fromkeys(each.path for each in vault.conflicts()))
    compared = []
    for path in paths[:MOST_CONFLICTS]:
        conflict = vault.conflict(path)
        left, right = conflict.sides
        compared.append((conflict, side_by_side(left.text or "", right.text or "")))
    return compared


@routes.get("/conflicts")
def conflicts(site: Site, request: Request) -> Response:
    compared = site.cached("conflicts", lambda: _compared_conflicts(site.vault))
    return site.page(request, "conflicts", conflicts=compared)


@routes.post("/conflicts")
def settle(site: Site, request: Request, form: FormData) -> Response:
    result = site.vault.resolve(str(form.get("path")), str(form.get("choice")))
    line = "Settled. Both versions stay in its history."
    return site.redirect("/conflicts", line, *result.warnings)


@routes.get("/trash")
def trash(site: Site, request: Request) -> Response:
    removed = site.cached("trash", site.vault.trash)
    return site.page(request, "trash", removed=removed, limit=limit_in(request, LISTED))


@routes.get("/audit")
def audit(site: Site, request: Request) -> Response:
    limit = limit_in(request, LISTED)
    steps = site.cached(f"audit {limit}", lambda: site.vault.history(limit=limit))
    return site.page(request, "audit", steps=steps, limit=limit)


@routes.post("/undo")
def undo(site: Site, request: Request, form: FormData) -> Response:
    result = site.vault.undo(str(form.get("rev")))
    return site.redirect("/audit", f"Undone: {result.subject}", *result.warnings)


@routes.get("/stats")
def stats(site: Site, request: Request) -> Response:
    return site.page(request, "stats", stats=site.cached("stats", site.vault.stats))
