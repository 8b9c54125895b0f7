"""Fetching a URL. For an agent, every address on the way must be a public one."""

import http.client
import ipaddress
import mimetypes
import socket
import time
import urllib.error
import urllib.request
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from mdmem.config.settings import Settings
from mdmem.errors import MdmemError, invalid, over_limit
from mdmem.version import __version__

SILENCE_SECONDS = 30.0
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_url(name: str) -> bool:
    return name.lower().startswith(("http://", "https://"))


def _is_public(text: str) -> bool:
    address = ipaddress.ip_address(text.partition("%")[0])
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    return address.is_global and not address.is_multicast and not address.is_reserved


def public_addresses(host: str) -> list[str]:
    found = [str(each[4][0]) for each in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    if not all(map(_is_public, found)):
        raise MdmemError("forbidden", f"{host} is not a public address", "the user can ingest it")
    return found


class _Guarded(urllib.request.HTTPHandler, urllib.request.HTTPSHandler):
    """A handler that allows only public addresses.

    Each request, a redirect too, connects to the address that was checked, or to the proxy.
    """

    def do_open(self, http_class: Any, req: urllib.request.Request, **options: Any) -> Any:
        host = urlsplit(req.full_url).hostname or ""
        address = min(public_addresses(host), key=lambda each: ":" in each)

        def connection(*args: Any, **given: Any) -> Any:
            made = http_class(*args, **given)
            if made.host.lower() == host:
                made._create_connection = lambda to, *rest: socket.create_connection(  # noqa: SLF001
                    (address, to[1]), *rest
                )
            return made

        return super().do_open(connection, req, **options)


def _opener(*, public_only: bool) -> urllib.request.OpenerDirector:
    """Build an opener with no handler for files or FTP, to which a redirect might lead."""
    kinds = [_Guarded] if public_only else [urllib.request.HTTPHandler, urllib.request.HTTPSHandler]
    opener = urllib.request.OpenerDirector()
    for name in "Proxy Unknown HTTPRedirect HTTPDefaultError".split():
        opener.add_handler(getattr(urllib.request, f"{name}Handler")())
    for kind in (*kinds, urllib.request.HTTPErrorProcessor):
        opener.add_handler(kind())
    opener.addheaders = [("User-Agent", f"mdmem/{__version__}")]
    return opener


def fetch(url: str, settings: Settings, *, public_only: bool) -> tuple[bytes, str]:
    """Download `url`. Return its bytes, and a file name that says what kind they are."""
    most = settings.limits_document
    deadline = time.monotonic() + settings.limits_seconds
    data = bytearray()
    silence = min(SILENCE_SECONDS, settings.limits_seconds)
    try:
        spelled = quote(url, safe="%/:?#[]@!$&'()*+,;=~")
        with _opener(public_only=public_only).open(spelled, timeout=silence) as reply:
            promised = reply.length or 0
            while max(promised, len(data)) <= most and (chunk := reply.read1(1 << 20)):
                data += chunk
                if time.monotonic() > deadline:
                    raise MdmemError(
                        "limit", "fetching it is over the limit of time", "raise limits.seconds"
                    )
    except urllib.error.HTTPError as error:
        raise invalid(f"the server answered {error.code}", "check the address") from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise invalid(
            f"it cannot be fetched ({getattr(error, 'reason', error)})", "check the address"
        ) from None
    if max(promised, len(data)) > most:
        raise over_limit("it", "limits.document", most)
    if len(data) < promised:
        raise invalid("the download was cut short", "try again")
    parts = urlsplit(reply.url)
    kind = reply.headers.get_content_type()
    name = unquote(PurePosixPath(parts.path).name) or f"{parts.hostname}.txt"
    if kind not in ("text/plain", "application/octet-stream"):
        suffix = mimetypes.guess_extension(kind)
        if suffix and not name.lower().endswith(suffix):
            name += suffix
    return bytes(data), name
