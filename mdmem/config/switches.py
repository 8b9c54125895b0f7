"""Variables that are no settings."""

import os
from collections.abc import Mapping

SERVER = "MDMEM_SERVER"


def _switch(typed: str, *, default: bool) -> bool:
    """Read a variable's value. If it is set, it is on unless it says no."""
    return typed.lower() not in ("0", "false", "no", "off") if typed else default


def uses_daemon(environ: Mapping[str, str] = os.environ) -> bool:
    return _switch(environ.get("MDMEM_DAEMON", ""), default=True)


def allows_http(environ: Mapping[str, str] = os.environ) -> bool:
    return _switch(environ.get("MDMEM_ALLOW_HTTP", ""), default=False)


def hooks_are_off(environ: Mapping[str, str] = os.environ) -> bool:
    return _switch(environ.get("MDMEM_OFF", ""), default=False)
