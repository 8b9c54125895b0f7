"""The routes for agents on other machines. See `mdmem.remote` for their side."""

import inspect
import json
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from mdmem.api.codec import decode, encode
from mdmem.api.operation import OPERATIONS, Call
from mdmem.capture import spool
from mdmem.capture.activity import note_event
from mdmem.capture.events import ANSWER, END, KINDS
from mdmem.config.location import VaultLocation
from mdmem.config.routes import OFF, route_of
from mdmem.config.settings import load_settings
from mdmem.daemon.client import Client
from mdmem.errors import MdmemError, forbidden, invalid, storage_errors
from mdmem.files.patterns import fold
from mdmem.projects.caller import Caller, agent_name, session_name
from mdmem.projects.workspace import Workspace
from mdmem.remote.protocol import CALLS, EVENTS, SERVED, VERSION_HEADER, RemoteCaller, RemoteEvent
from mdmem.results.remote import Questions, RemoteCheckout
from mdmem.version import __version__
from mdmem.web.site import Site

_CALLER, _EVENT = TypeAdapter(RemoteCaller), TypeAdapter(RemoteEvent)


def _client_for(site: Site, checkout: RemoteCheckout) -> Client:
    """The server's routes hold for a repository wherever it is checked out."""
    dirs = site.location.dirs
    if root := route_of(dirs, checkout):
        return site.client_of(VaultLocation(dirs, root))
    return site.client


def _as_agent(agent: str, session: str | None, checkout: RemoteCheckout) -> Caller:
    """Whatever it claims, it is an agent, and stands in no folder of the server's."""
    checkout = checkout._replace(machine=agent_name(checkout.machine) or "elsewhere")
    name = agent_name(agent) or "agent"
    return Caller(name, None, session_name(session or "") or None, elsewhere=checkout)


def call(site: Site, body: bytes) -> Any:
    try:
        request = json.loads(body)
        given = _CALLER.validate_python(request["caller"])
        name, args, kwargs = decode(request["call"])
        questions = Questions(dict(decode(request["answers"])))
        if kwargs.get("by"):  # It is a time on the caller's clock.
            kwargs["by"] += time.time() - request["sent"]
        if is_served := name in SERVED:
            inspect.signature(OPERATIONS[name].function).bind(None, *args, **kwargs)
    except (ValueError, LookupError, TypeError, AttributeError, ImportError, RecursionError):
        raise invalid("that is not a call") from None
    if not is_served:
        raise forbidden("do that from another machine")
    caller = _as_agent(given.agent, given.session, given.checkout)
    caller = caller._replace(project=given.project, team=given.team, questions=questions)
    return encode(_client_for(site, given.checkout).run(Call(name, caller, args, kwargs)))


def events(site: Site, body: bytes) -> list[dict[str, str] | None]:
    """Put each line's event in the spool, and return for each why it must be sent again, if so."""
    finished: set[Client] = set()
    faults: list[dict[str, str] | None] = []
    for line in body.split(b"\n"):
        fault = None
        try:
            event = _EVENT.validate_python(json.loads(line))
            with storage_errors():
                client = _client_for(site, event.checkout)
                _record(client, event)
            if event.event.kind in (ANSWER, END):
                finished.add(client)
        except (ValueError, RecursionError):
            note_event(site.location.dirs, "unknown", "unknown", "another machine sent no event")
        except MdmemError as error:
            fault = None if error.code == OFF else error.to_json()
        faults.append(fault)
    for client in finished:
        with suppress(MdmemError):  # The spool has them, and `mdmem capture` says what is wrong.
            client.vault(Caller()).capture(summarise=False)
    return faults


def _is_skipped(client: Client, caller: Caller, names: tuple[str, ...]) -> bool:
    projects = client.vault(caller).projects() if names else ()
    own = (
        each for project in projects if project.current for each in (project.name, *project.folders)
    )
    return not {fold(each.rstrip("/")) for each in own}.isdisjoint(
        fold(n.rstrip("/")) for n in names
    )


def _record(client: Client, sent: RemoteEvent) -> None:
    location = client.location
    if not location.init_record or not location.root.is_dir():
        raise MdmemError(
            "no_vault", f"the server has no vault at {location.root}", "run `mdmem init` there"
        )
    settings = load_settings(location.dirs, location.root)
    caller = _as_agent(sent.agent, sent.session, sent.checkout)
    workspace = Workspace.of(location, caller)
    agent, session, event = caller.agent or "", caller.session, sent.event
    is_captured = event.kind in KINDS and spool.is_captured(settings, workspace, agent)
    if session and is_captured and not _is_skipped(client, caller, sent.skipped):
        who = {"agent": agent, "session": session}
        spool.record(location, settings, workspace, event, uncommitted=sent.uncommitted, **who)


def _check(site: Site, request: Request) -> None:
    if site.keys.is_bearer(request):
        hint = "an agent that can read it can open every hidden note, so give it the agents' token"
        raise MdmemError("server", "that is the owner's token", hint)
    if (theirs := request.headers.get(VERSION_HEADER, "")) != __version__:
        message = (
            f"the server runs mdmem {__version__}, and this machine {theirs[:20] or 'another'}"
        )
        raise MdmemError("server", message, "install the same version on both")


def _route(work: Callable[[Site, bytes], Any]) -> Callable[[Request], Awaitable[Response]]:
    async def respond(request: Request) -> Response:
        site: Site = request.app.state.site
        try:
            _check(site, request)
            with storage_errors():
                reply = {"result": await run_in_threadpool(work, site, await request.body())}
        except MdmemError as error:
            reply = {"error": error.to_json()}
        return Response(json.dumps(reply), media_type="application/json")

    return respond


routes = [
    Route(CALLS, _route(call), methods=["POST"]),
    Route(EVENTS, _route(events), methods=["POST"]),
]
