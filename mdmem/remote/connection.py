"""Which server this machine uses, and with what token."""

import os
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from mdmem.config.dirs import AppDirs
from mdmem.config.endpoints import is_loopback
from mdmem.config.location import find_location
from mdmem.config.switches import SERVER, allows_http
from mdmem.errors import MdmemError
from mdmem.files.state import read_json, write_json

TOKEN = "MDMEM_SERVE_TOKEN"
_RECORD = "server.json"
TOKEN_HINT = (
    f"put the agents' token, which `mdmem serve` prints, in {TOKEN},"
    " and run `mdmem setup --server URL`"
)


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
            hint = "give only its start, such as http://localhost:6336, with no token in it"
            raise MdmemError("server", "that is not the address of a server", hint)
        if not (parts.scheme == "https" or is_loopback(self.url) or self.allow_http):
            hint = (
                "use https or an ssh tunnel; on a network that you trust, pass --allow-http"
                " to `mdmem setup`, or set MDMEM_ALLOW_HTTP=1"
            )
            raise MdmemError("server", f"the token would travel to {self.url} in clear", hint)
        if not (self.token and self.token.isascii() and self.token.isprintable()):
            raise MdmemError("server", f"there is no token for {self.url}", TOKEN_HINT)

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


def server_in_use(vault: str | None, cwd: str | None, environ: Mapping[str, str]) -> Server | None:
    """Return the server that is named, or the one last set up if this machine has no vault."""
    url = None if vault else environ.get(SERVER)
    if not (url or vault or environ.get("MDMEM_VAULT")):
        url = next(reversed(read_json(AppDirs().state / _RECORD)), None)
        location = find_location(None, cwd, environ=environ) if url else None
        if location and (
            location.root.is_dir() or location.init_record or not location.is_builtin_default
        ):
            return None
    return server_at(url, environ) if url else None


def kept_servers(dirs: AppDirs) -> list[Server]:
    return [Server(url, *kept) for url, kept in read_json(dirs.state / _RECORD).items()]


def kept_tokens(dirs: AppDirs) -> set[str]:
    return {server.token for server in kept_servers(dirs)}


def forget_servers(dirs: AppDirs) -> None:
    (dirs.state / _RECORD).unlink(missing_ok=True)
