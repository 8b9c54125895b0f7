"""Pages over the whole vault."""

from contextlib import suppress

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response

from mdmem.base.caller import Caller
from mdmem.base.errors import MdmemError
from mdmem.web.markup import side_by_side
from mdmem.web.notes import limit_in
from mdmem.web.site import Json, Routes, Site

routes = Routes()
RECENT, LISTED, MOST_CONFLICTS = 12, 50, 20


def status_of(site: Site, mark: str) -> Json:
    return dict(site.kept("status", lambda: site.client.status(Caller()), mark))


def _stale(site: Site) -> list[Json]:
    """In each project's checkout on this machine."""
    found: dict[str, Json] = {}
    for folder in filter(None, (each["checkout"] for each in site.call("projects")["projects"])):
        with suppress(MdmemError):
            found |= {
                note["path"]: note for note in site.call("stale", Caller(cwd=folder))["stale"]
            }
    return list(found.values())


@routes.get("/")
def home(site: Site, request: Request) -> Response:
    return site.page(
        request,
        "home",
        status=status_of(site, site.mark()),
        recent=site.call("notes", order="updated", limit=RECENT)["notes"],
        proposals=site.call("proposals")["notes"],
        stale=_stale(site),
    )


def _moments(site: Site, request: Request, heading: str, **filters: object) -> Response:
    limit, given = limit_in(request, LISTED), request.query_params
    asked = {key: given[key] for key in ("session", "project") if given.get(key)}
    moments = site.call("timeline", limit=limit, **asked, **filters)["timeline"]
    return site.page(request, "timeline", heading=heading, moments=moments, limit=limit)


@routes.get("/timeline")
def timeline(site: Site, request: Request) -> Response:
    return _moments(site, request, "Timeline")


@routes.get("/sessions")
def sessions(site: Site, request: Request) -> Response:
    return _moments(site, request, "Sessions", type="session")


@routes.get("/projects")
def projects(site: Site, request: Request) -> Response:
    listed, wanted = site.call("projects")["projects"], request.query_params.get("folder")
    shown = next((each for each in listed if wanted in each["folders"]), None)
    caller = Caller()
    if shown:
        caller = Caller(cwd=shown["checkout"]) if shown["checkout"] else Caller(project=wanted)
    return site.page(
        request, "projects", projects=listed, shown=shown, briefing=site.call("context", caller)
    )


@routes.get("/conflicts")
def conflicts(site: Site, request: Request) -> Response:
    def compared() -> list[Json]:
        paths = dict.fromkeys(each["path"] for each in site.call("conflicts")["conflicts"])
        found = [site.call("conflict", ref=path) for path in list(paths)[:MOST_CONFLICTS]]
        return [
            each | {"rows": list(side_by_side(*(side["text"] or "" for side in each["sides"])))}
            for each in found
        ]

    return site.page(request, "conflicts", conflicts=site.kept("conflicts", compared, site.mark()))


@routes.post("/conflicts")
def settle(site: Site, request: Request, form: FormData) -> Response:
    result = site.call("resolve", ref=str(form.get("path")), choice=str(form.get("choice")))
    return site.done(
        "/conflicts", "Settled. Both versions stay in its history.", *result["warnings"]
    )


@routes.get("/trash")
def trash(site: Site, request: Request) -> Response:
    removed = site.kept("trash", lambda: site.call("trash")["trash"], site.mark())
    return site.page(request, "trash", removed=removed, limit=limit_in(request, LISTED))


@routes.get("/audit")
def audit(site: Site, request: Request) -> Response:
    limit = limit_in(request, LISTED)
    steps = site.kept(
        f"audit {limit}", lambda: site.call("history", limit=limit)["history"], site.mark()
    )
    return site.page(request, "audit", steps=steps, limit=limit)


@routes.post("/undo")
def undo(site: Site, request: Request, form: FormData) -> Response:
    result = site.call("undo", rev=str(form.get("rev")))
    return site.done("/audit", f"Undone: {result['subject']}", *result["warnings"])


@routes.get("/stats")
def stats(site: Site, request: Request) -> Response:
    return site.page(
        request, "stats", stats=site.kept("stats", lambda: site.call("stats"), site.mark())
    )
