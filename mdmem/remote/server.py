"""The server that this machine uses: its address, its token, and one request to it."""

import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from mdmem.config.dirs import AppDirs
from mdmem.config.endpoints import is_loopback
from mdmem.config.switches import SERVER, allows_http
from mdmem.errors import MdmemError
from mdmem.files.state import read_json, write_json
from mdmem.remote.protocol import VERSION_HEADER
from mdmem.version import __version__

TOKEN = "MDMEM_SERVE_TOKEN"
AWAY = "server_away"
_RECORD = "server.json"
_TOKEN_HINT = f"put the agents' token, which `mdmem serve` prints, in {TOKEN}"


class Server(NamedTuple):
    url: str
    token: str
    allow_http: bool

    def check(self) -> None:
        """Refuse what is no address, and a token that is missing or would travel in clear."""
        try:
            parts = urlsplit(self.url)
            is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_address = False
        if not is_address or parts.username or parts.query or parts.fragment:
            hint = "give only its address, such as https://memory.example.com"
            raise MdmemError("server", f"{SERVER} is not the address of a server", hint)
        if not (parts.scheme == "https" or is_loopback(self.url) or self.allow_http):
            hint = (
                "use https or an ssh tunnel; on a network that you trust, pass --allow-http"
                " to `mdmem setup`, or set MDMEM_ALLOW_HTTP=1"
            )
            raise MdmemError("server", f"the token would travel to {self.url} in clear", hint)
        if not (self.token and self.token.isascii() and self.token.isprintable()):
            raise MdmemError("server", f"there is no token for {self.url}", _TOKEN_HINT)

    def post(self, route: str, body: bytes, seconds: float) -> Any:
        """Return the server's answer, or raise the error that it sent."""
        import http.client
        import urllib.error
        import urllib.request

        from mdmem.config.requests import opener_for

        self.check()
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/json",
            VERSION_HEADER: __version__,
        }
        request = urllib.request.Request(self.url + route, body, headers)
        try:
            with opener_for(self.url).open(request, timeout=seconds) as response:
                reply = json.load(response)
            if "error" in reply:
                raise MdmemError(**reply["error"])
            return reply["result"]
        except urllib.error.HTTPError as error:
            with error:
                raise self._refusal(error.code, error.read(300).decode(errors="replace")) from None
        except urllib.error.URLError as error:
            raise self._away(f"cannot be reached ({error.reason})") from None
        except (OSError, http.client.HTTPException) as error:
            hint = "check that it runs, and look at the note before repeating a change"
            raise MdmemError(AWAY, f"{self.url} gave no answer ({error})", hint) from None
        except (ValueError, LookupError, TypeError):
            raise self._not_mdmem() from None

    def _refusal(self, status: int, said: str) -> MdmemError:
        if status == 401:
            return MdmemError("server", f"{self.url} does not take the token", _TOKEN_HINT)
        if status in (403, 413):
            return MdmemError("server", f"{self.url} says: {' '.join(said.split()).rstrip('.')}")
        return self._away(f"answered {status}") if status >= 500 else self._not_mdmem()

    def _away(self, what: str) -> MdmemError:
        return MdmemError(AWAY, f"{self.url} {what}", "check that `mdmem serve` runs there")

    def _not_mdmem(self) -> MdmemError:
        hint = f"check the address, and that it runs version {__version__}"
        return MdmemError("server", f"{self.url} does not answer as `mdmem serve` does", hint)

    def remember(self, dirs: AppDirs) -> None:
        """Keep the token in local state, as many clients pass none of the shell's variables on."""
        file = dirs.state / _RECORD
        others = {url: each for url, each in read_json(file).items() if url != self.url}
        write_json(file, others | {self.url: [self.token, self.allow_http]}, private=True)


def server_at(url: str, environ: Mapping[str, str] = os.environ) -> Server:
    """What `setup` has kept for one address is never used for another."""
    url = url.strip().rstrip("/").removesuffix("/mcp")
    token, allow_http = read_json(AppDirs().state / _RECORD).get(url, ("", False))
    return Server(url, environ.get(TOKEN, "").strip() or token, allow_http or allows_http(environ))


def last_set_up(dirs: AppDirs) -> str | None:
    return next(reversed(read_json(dirs.state / _RECORD)), None)
