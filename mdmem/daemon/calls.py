"""Vault calls as JSON. The daemon and a caller without one both go through here."""

from typing import Any

from mdmem.base.errors import invalid
from mdmem.base.plain import to_json
from mdmem.daemon.methods import METHODS
from mdmem.search.hits import Hits
from mdmem.vault import Vault


def perform(vault: Vault, method: str, arguments: dict[str, Any]) -> dict[str, Any]:
    if method not in METHODS:
        raise invalid(f"there is no call {method!r}")
    result = getattr(vault, method)(**arguments)
    if not isinstance(result, list):
        return dict(to_json(result))
    extra = (
        {key: to_json(item) for key, item in vars(result).items()}
        if isinstance(result, Hits)
        else {}
    )
    return {**extra, METHODS[method]: to_json(result)}
