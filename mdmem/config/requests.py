"""Requests that carry notes or a key, and so go only to the server that the user named."""

import urllib.request
from typing import Any

from mdmem.config.endpoints import is_loopback


class _NoRedirect(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *args: Any, **kwargs: Any) -> None:
        return None


def opener_for(url: str) -> urllib.request.OpenerDirector:
    """A proxy is used only with TLS, as it could read any other request."""
    is_direct = is_loopback(url) or not url.lower().startswith("https:")
    proxies = urllib.request.ProxyHandler({} if is_direct else None)
    return urllib.request.build_opener(proxies, _NoRedirect)
