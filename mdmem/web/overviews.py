"""Pages over the whole vault."""

from typing import NamedTuple

from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import Response

from mdmem.errors import MdmemError
from mdmem.notes.names import is_note, shown_name
from mdmem.projects.caller import Caller
from mdmem.results.history import Revision
from mdmem.results.listing import TimelineEntry
from mdmem.web.routing import Routes, limit_in
from mdmem.web.site import Site

routes = Routes()
RECENT = 12
LISTED = 50


class Event(NamedTuple):
    """A row of the timeline: a note as of its own date, a commit's change to it, or both."""

    time: str
    path: str
    title: str
    note: TimelineEntry | None = None
    step: Revision | None = None
    change: str = ""


@routes.get("/")
def home(site: Site, request: Request) -> Response:
    return site.page(
        request,
        "home",
        status=site.status(),
        recent=site.vault.notes(order="updated", limit=RECENT),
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
    events = [Event(each.time, each.path, each.title, each) for each in entries]
    if not (type or query.get("session") or query.get("project")):
        events = _with_changes(site, events, limit)
    return site.page(request, "timeline", heading=heading, events=events, limit=limit)


def _with_changes(site: Site, events: list[Event], limit: int) -> list[Event]:
    """Add each change that git has, with who made it."""
    try:
        steps = site.vault.history(limit=limit, brief=True)
    except MdmemError:
        return events
    titles = {each.path: each.title for each in site.vault.notes(order="updated", limit=limit)}
    by_minute = {(each.path, each.time[:16]): each for each in reversed(events)}
    for step in reversed(steps):
        # An import, or a first commit, is one event in the audit log and none here.
        for change in () if step.more else step.changes:
            if is_note(change.path):
                title = titles.get(change.path) or shown_name(change.path)
                key = change.path, step.time[:16]
                event = by_minute.pop(key, Event(step.time, change.path, title))
                if event.step:
                    by_minute[event.path, event.step.rev] = event
                by_minute[key] = event._replace(time=step.time, step=step, change=change.change)
    return sorted(by_minute.values(), key=lambda each: each.time)[::-1][:limit]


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


@routes.get("/trash")
def trash(site: Site, request: Request) -> Response:
    removed = site.cached("trash", site.vault.trash)
    return site.page(request, "trash", removed=removed, limit=limit_in(request, LISTED))


@routes.get("/audit")
def audit(site: Site, request: Request) -> Response:
    limit = limit_in(request, LISTED)
    steps = site.vault.history(limit=limit, brief=True)
    return site.page(request, "audit", steps=steps, limit=limit)


@routes.post("/undo")
def undo(site: Site, request: Request, form: FormData) -> Response:
    result = site.vault.undo(str(form.get("rev")))
    return site.redirect("/audit", f"Undone: {result.subject}", warnings=result.warnings)


@routes.get("/stats")
def stats(site: Site, request: Request) -> Response:
    return site.page(request, "stats", stats=site.cached("stats", site.vault.stats))
