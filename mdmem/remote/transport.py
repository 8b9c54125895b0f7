"""One request to the server."""

import http.client
import json
import urllib.error
import urllib.request
from typing import Any

from mdmem.config.requests import opener_for
from mdmem.errors import MdmemError
from mdmem.remote.connection import TOKEN_HINT, Server
from mdmem.remote.protocol import VERSION_HEADER
from mdmem.version import __version__

AWAY = "server_away"


def post(server: Server, route: str, body: bytes, seconds: float) -> Any:
    """Return the server's answer, or raise the error that it sent."""
    server.check()
    url = server.url
    headers = {
        "Authorization": f"Bearer {server.token}",
        "Content-Type": "application/json",
        VERSION_HEADER: __version__,
    }
    request = urllib.request.Request(url + route, body, headers)
    try:
        with opener_for(url).open(request, timeout=seconds) as response:
            reply = json.load(response)
        if "error" in reply:
            raise MdmemError(**reply["error"])
        return reply["result"]
    except urllib.error.HTTPError as error:
        with error:
            raise _refusal(url, error.code, error.read(300).decode(errors="replace")) from None
    except urllib.error.URLError as error:
        raise _away(url, f"cannot be reached ({error.reason})") from None
    except (OSError, http.client.HTTPException) as error:
        hint = "check that it runs, and look at the note before repeating a change"
        raise MdmemError(AWAY, f"{url} gave no answer ({error})", hint) from None
    except (ValueError, LookupError, TypeError):
        raise _not_mdmem(url) from None


def _refusal(url: str, status: int, said: str) -> MdmemError:
    if status == 401:
        hint = f"check the address; else {TOKEN_HINT}"
        return MdmemError("server", f"{url} does not take the token", hint)
    if status in (403, 413):
        return MdmemError("server", f"{url} says: {' '.join(said.split()).rstrip('.')}")
    return _away(url, f"answered {status}") if status >= 500 else _not_mdmem(url)


def _away(url: str, what: str) -> MdmemError:
    return MdmemError(AWAY, f"{url} {what}", "check that `mdmem serve` runs there")


def _not_mdmem(url: str) -> MdmemError:
    hint = f"check the address, and that it runs version {__version__}"
    return MdmemError("server", f"{url} does not answer as `mdmem serve` does", hint)
