"""The routes for programs: hooks, health, metrics and events."""

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route

from mdmem.capture.activity import note_event
from mdmem.clients.hook import answer, read_report
from mdmem.config.routes import OFF
from mdmem.config.settings import load_settings
from mdmem.errors import MdmemError, invalid, storage_errors
from mdmem.web.guard import OPEN
from mdmem.web.site import Site


async def health(request: Request) -> Response:
    return JSONResponse({"status": "ok"})


async def hook(request: Request) -> Response:
    site: Site = request.app.state.site
    client = request.query_params.get("client", "generic")
    event = request.query_params.get("event", "")
    payload = await request.body()

    def take() -> Response:
        try:
            with storage_errors():
                limit = load_settings(site.location.dirs).limits_hook
                report = read_report(client, payload, event, limit, is_over_http=True)
                if not report.cwd or "\0" in report.cwd or not report.known:
                    raise invalid("the event is unknown, or has no cwd", "see docs/agents.md")
                note_event(site.location.dirs, client, report.kind, None)
                return JSONResponse(answer(report, None, default=site.location))
        except MdmemError as error:
            if error.code == OFF:
                return JSONResponse({})
            return JSONResponse({"error": error.to_json()}, 400)

    return await run_in_threadpool(take)


def metrics(request: Request) -> Response:
    """Report the vault's counts in Prometheus's text format."""
    site: Site = request.app.state.site
    try:
        status = site.vault.status()
    except MdmemError as error:
        return PlainTextResponse(str(error), 503)
    gauges = {
        "notes": status.notes,
        "passages": status.passages,
        "passages_pending": status.pending,
        "unreadable_notes": len(status.problems),
        "conflicts": status.conflicts,
        "uncommitted_files": status.sync.uncommitted,
        "unpushed_commits": status.sync.unpushed,
        "sync_failing": int(bool(status.sync.error)),
        "open_pages": request.app.state.live.listeners,
    }
    lines = (f"# TYPE mdmem_{name} gauge\nmdmem_{name} {value}\n" for name, value in gauges.items())
    return PlainTextResponse("".join(lines))


async def events(request: Request) -> Response:
    return StreamingResponse(request.app.state.live.events(), media_type="text/event-stream")


routes = [
    Route(OPEN, health),
    Route("/hook", hook, methods=["POST"]),
    Route("/metrics", metrics),
    Route("/events", events),
]
