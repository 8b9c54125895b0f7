"""Turning a handler of a page or a form into a route."""

from collections.abc import Callable
from functools import partial
from urllib.parse import parse_qsl, urlencode, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from mdmem.errors import MdmemError, storage_errors
from mdmem.web.guard import same
from mdmem.web.site import Site

PageHandler = Callable[[Site, Request], Response]
FormHandler = Callable[[Site, Request, FormData], Response]
_STATUS = {"not_found": 404, "outside_vault": 404, "forbidden": 403, "changed": 409, "limit": 413}


def limit_in(request: Request, default: int) -> int:
    """Return the `limit` of the query string."""
    given = request.query_params.get("limit", "")
    if not given.isdecimal() or len(given) > 8:
        return default
    return max(int(given), 1)


def _answer(site: Site, request: Request, work: Callable[[], Response]) -> Response:
    try:
        with storage_errors():
            return work()
    except MdmemError as error:
        return site.page(request, "error", _STATUS.get(error.code, 400), error=error)


def _act(site: Site, request: Request, form: FormData, handler: FormHandler) -> Response:
    """A browser gets an error on the page that has the form."""
    page = urlsplit(request.headers.get("referer", ""))

    def work() -> Response:
        try:
            with storage_errors():
                return handler(site, request, form)
        except MdmemError as error:
            if not page.path:
                raise
            query = urlencode([pair for pair in parse_qsl(page.query) if pair[0] != "said"])
            where = str(form.get("action", ""))
            return site.redirect(
                f"{page.path}?{query}".rstrip("?"), errors=[str(error)], where=where
            )

    return _answer(site, request, work)


def _refusal(site: Site, request: Request, form: FormData) -> Response | None:
    has_proof = same(form.get("csrf"), site.keys.derived("form"))
    if not has_proof and not site.keys.is_bearer(request):
        return PlainTextResponse("This form is from another site, or too old.", 403)
    if any("\0" in str(value) for _, value in form.multi_items()):
        return PlainTextResponse("A field holds a NUL byte.", 400)
    return None


class Routes(list[Route]):
    """Handlers run in threads. One for a form is reached only with proof of where it came from."""

    def get(self, path: str) -> Callable[[PageHandler], None]:
        def add(handler: PageHandler) -> None:
            def endpoint(request: Request) -> Response:
                site: Site = request.app.state.site
                return _answer(site, request, lambda: handler(site, request))

            self.append(Route(path, endpoint, name=handler.__name__))

        return add

    def post(self, path: str) -> Callable[[FormHandler], None]:
        def add(handler: FormHandler) -> None:
            async def endpoint(request: Request) -> Response:
                site: Site = request.app.state.site
                async with request.form(max_part_size=1 << 40) as form:
                    if refusal := _refusal(site, request, form):
                        return refusal
                    act = partial(_act, site, request, form, handler)
                    sent = (request.url.path, form.multi_items())
                    return await run_in_threadpool(site.repeats.once, sent, act)

            self.append(Route(path, endpoint, methods=["POST"], name=handler.__name__))

        return add
