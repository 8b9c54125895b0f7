"""Only the owner gets in. Every request passes here before any route sees it."""

import hmac
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import quote, urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mdmem.remote.protocol import CALLS, EVENTS

LOOPBACK = ("localhost", "127.0.0.1", "::1")
OPEN = "/health"
FOR_PROGRAMS = ("/mcp", "/hook", CALLS, EVENTS)
COOKIE_SECONDS = 30 * 86400
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; media-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def same(given: object, wanted: str) -> bool:
    return hmac.compare_digest(str(given).encode(errors="replace"), wanted.encode())


@dataclass(frozen=True)
class Keys:
    """A browser holds values derived from the token, and so cannot give the token away."""

    token: str

    def derived(self, purpose: str) -> str:
        return hmac.new(self.token.encode(), purpose.encode(), "sha256").hexdigest()

    @property
    def cookie_name(self) -> str:
        """Return a name of this vault's own, since every port of a host shares its cookies."""
        return f"mdmem-{self.derived('name')[:8]}"

    @property
    def for_agents(self) -> str:
        """Return the token that opens MCP and hooks, and no page."""
        return self.derived("agent")[:32]

    def cookie_for(self, request: Request) -> str:
        """Every server on `localhost` is sent this cookie, a container's forwarded port too.

        So there it holds only for the address that it was given to.
        """
        if request.url.hostname in LOOPBACK and request.client:
            return self.derived(f"cookie for {request.client.host}")
        return self.derived("cookie")

    def is_bearer(self, request: Request, token: str | None = None) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and same(given.strip(), token or self.token)


class Guard:
    def __init__(
        self,
        app: ASGIApp,
        keys: Keys,
        hosts: Iterable[str],
        origins: Iterable[str],
        most_bytes: int,
    ) -> None:
        self.app = app
        self.keys = keys
        self.most_bytes = most_bytes
        self.hosts = {host.lower().strip("[]") for host in (*LOOPBACK, *hosts)}
        self.origins = {origin.lower().rstrip("/") for origin in origins}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        read = 0

        async def bounded() -> Message:
            nonlocal read
            message = await receive()
            read += len(message.get("body", b""))
            if read > self.most_bytes:
                raise HTTPException(413, "The request is over limits.request.")
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = None if scope["path"] == OPEN else self._refusal(Request(scope))
        return await (refusal or self.app)(scope, bounded, with_headers)

    def _refusal(self, request: Request) -> Response | None:
        """Return the response to send in place of the route's, if there is one."""
        host = request.headers.get("host", "").lower()
        if not self._is_known(host):
            return PlainTextResponse("That host name is not in the setting serve.hosts.", 403)
        origin = request.headers.get("origin", "").lower()
        if origin and origin not in (f"http://{host}", f"https://{host}", *self.origins):
            return PlainTextResponse("That origin is not in the setting serve.origins.", 403)
        for_browsers = request.scope["path"].rstrip("/") not in FOR_PROGRAMS
        has_token = same(request.query_params.get("token"), self.keys.token)
        if for_browsers and request.method == "GET" and has_token:
            return self._log_in(request)
        if not self._is_authorised(request, for_browsers=for_browsers):
            message = "Open the link that `mdmem serve` printed, or send its token as a bearer."
            return PlainTextResponse(message, 401, {"WWW-Authenticate": "Bearer"})
        length = request.headers.get("content-length", "")
        if length.isdecimal() and int(length) > self.most_bytes:
            message = f"The request is over limits.request ({self.most_bytes:,} bytes)."
            return PlainTextResponse(message, 413)
        return None

    def _is_known(self, host: str) -> bool:
        try:
            return urlsplit(f"//{host}").hostname in self.hosts
        except ValueError:
            return False

    def _is_authorised(self, request: Request, *, for_browsers: bool) -> bool:
        keys = self.keys
        if keys.is_bearer(request):
            return True
        if for_browsers:
            return same(request.cookies.get(keys.cookie_name), keys.cookie_for(request))
        return keys.is_bearer(request, keys.for_agents)

    def _log_in(self, request: Request) -> Response:
        """Set the cookie, and redirect to the same address without the token."""
        pairs = request.query_params.multi_items()
        query = urlencode([(key, value) for key, value in pairs if key != "token"])
        path = "/" + quote(request.scope["path"].lstrip("/"))
        response = RedirectResponse(f"{path}?{query}".rstrip("?"), 303)
        cookie = self.keys.cookie_for(request)
        response.set_cookie(self.keys.cookie_name, cookie, httponly=True, max_age=COOKIE_SECONDS)
        return response
