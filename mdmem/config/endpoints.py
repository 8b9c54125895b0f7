"""A `search.model` that names a server: `ollama:MODEL`, `openai:MODEL` or `local:MODEL@URL`."""

import ipaddress
import re
from functools import cache
from typing import NamedTuple
from urllib.parse import urlsplit

from mdmem.errors import MdmemError

_USUAL_URLS = {
    "ollama": "http://localhost:11434/v1",
    "openai": "https://api.openai.com/v1",
    "local": "",
}


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Endpoint(NamedTuple):
    provider: str
    model: str
    url: str

    @property
    def is_loopback(self) -> bool:
        return is_loopback(self.url)

    @property
    def is_remote(self) -> bool:
        """Say whether text leaves the machine. Ollama passes its cloud models' requests on."""
        return not self.is_loopback or bool(re.search(r"[:-]cloud$", self.model))


def names_endpoint(setting: str) -> bool:
    return setting.partition(":")[0] in (*_USUAL_URLS, "http", "https") or "@http" in setting


@cache
def endpoint_in(setting: str) -> Endpoint:
    named, at, address = setting.partition("@http")
    provider, _, model = named.partition(":")
    url = f"http{address}" if at else _USUAL_URLS.get(provider, "")
    hint = "write ollama:MODEL, openai:MODEL or local:MODEL@http://HOST:PORT/v1"
    try:
        parts = urlsplit(url)
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if provider not in _USUAL_URLS or not model or not is_address:
        raise MdmemError("no_model", "search.model names no model and server", hint)
    if parts.username or parts.query or parts.fragment:
        hint = "give a plain address, and put the key in keys.toml"
        raise MdmemError("no_model", "search.model has more than an address", hint)
    path = parts.path.rstrip("/").removesuffix("/embeddings") or "/v1"
    return Endpoint(provider, model, parts._replace(path=path).geturl())


def leaves_machine(setting: str) -> bool:
    """Say whether the text that this model embeds goes to another machine."""
    try:
        return names_endpoint(setting) and endpoint_in(setting).is_remote
    except MdmemError:
        return True
