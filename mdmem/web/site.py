"""What every page shares: calls to the vault, templates, forms and messages."""

import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from mdmem.base.caller import Caller
from mdmem.base.errors import MdmemError, storage_errors
from mdmem.base.home import templates_folder
from mdmem.base.place import Place
from mdmem.daemon.client import Client
from mdmem.web import drawing, markup
from mdmem.web.guard import Keys, same

Json = dict[str, Any]
MOST_KEPT = 64
_STATUS = {"not_found": 404, "outside_vault": 404, "forbidden": 403, "changed": 409, "limit": 413}


def _when(stamp: str | None, form: str = "%Y-%m-%d %H:%M") -> str:
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromisoformat(stamp or "").astimezone().strftime(form)
    return (stamp or "")[:10]


class Site:
    def __init__(self, place: Place, keys: Keys) -> None:
        self.place, self.keys, self.client = place, keys, Client(place)
        self.messages: dict[str, list[str]] = {}
        self._kept: dict[str, tuple[str, Any]] = {}
        self._mutex = threading.Lock()
        loader = FileSystemLoader(templates_folder() / "web")
        self.templates = Environment(
            loader=loader,
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            auto_reload=False,
        )
        self.templates.filters |= {"when": _when, "number": "{:,}".format, "marked": markup.marked}
        self.templates.globals |= {
            "at": markup.address,
            "csrf": keys.derived("form"),
            "drawing": drawing,
        }

    def call(self, method: str, caller: Caller | None = None, /, **arguments: Any) -> Json:
        return self.client.call(caller or Caller(), method, **arguments)

    def kept(self, name: str, work: Callable[[], Any], mark: str) -> Any:
        """`work()`, which looks at the whole vault, done again only when that has changed."""
        if not (held := self._kept.get(name)) or held[0] != mark:
            held = (mark, work())
            with self._mutex:
                self._kept = {**dict(list(self._kept.items())[-MOST_KEPT:]), name: held}
        return held[1]

    def mark(self) -> str:
        return str(self.call("pulse")["mark"])

    def page(self, request: Request, template: str, code: int = 200, /, **values: Any) -> Response:
        said = self.messages.pop(request.query_params.get("said", ""), [])
        query = urlencode([p for p in request.query_params.multi_items() if p[0] != "said"])
        here = f"{quote(request.scope['path'])}?{query}".rstrip("?")
        common = {
            "said": said,
            "here": here,
            "query": request.query_params,
            "vault": self.place.root.name,
        }
        return HTMLResponse(
            self.templates.get_template(f"{template}.html").render(common | values), code
        )

    def done(self, target: object, *lines: str) -> Response:
        """Go to a page of this site, which says `lines` once. No text travels in its address."""
        key, path = secrets.token_hex(6), str(target or "/")
        with self._mutex:
            self.messages = {**dict(list(self.messages.items())[-MOST_KEPT:]), key: list(lines)}
        path = "/" + path.lstrip("/\\\t\r\n ")
        return RedirectResponse(f"{path}{'&' if '?' in path else '?'}said={key}", 303)


def _answer(site: Site, request: Request, work: Callable[[], Response]) -> Response:
    try:
        with storage_errors():
            return work()
    except MdmemError as error:
        return site.page(request, "error", _STATUS.get(error.code, 400), error=error)


class Routes(list[Route]):
    """Handlers run in threads. One for a form is reached only with proof of where it came from."""

    def get(self, path: str) -> Callable[[Callable[[Site, Request], Response]], None]:
        def add(handler: Callable[[Site, Request], Response]) -> None:
            def endpoint(request: Request) -> Response:
                site: Site = request.app.state.site
                return _answer(site, request, lambda: handler(site, request))

            self.append(Route(path, endpoint, name=handler.__name__))

        return add

    def post(self, path: str) -> Callable[[Callable[[Site, Request, FormData], Response]], None]:
        def add(handler: Callable[[Site, Request, FormData], Response]) -> None:
            async def endpoint(request: Request) -> Response:
                site: Site = request.app.state.site
                async with request.form(max_part_size=1 << 40) as form:
                    if not (
                        site.keys.is_bearer(request)
                        or same(form.get("csrf"), site.keys.derived("form"))
                    ):
                        return PlainTextResponse("This form is from another site, or too old.", 403)
                    if any("\0" in str(value) for _, value in form.multi_items()):
                        return PlainTextResponse("A field holds a NUL byte.", 400)
                    return await run_in_threadpool(
                        _answer, site, request, lambda: handler(site, request, form)
                    )

            self.append(Route(path, endpoint, methods=["POST"], name=handler.__name__))

        return add
