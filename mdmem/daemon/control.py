"""Starting, finding and stopping a vault's daemon."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mdmem.config.location import VaultLocation
from mdmem.daemon import wire
from mdmem.daemon.address import address_of
from mdmem.errors import MdmemError
from mdmem.files.state import private_folder

GREETING_SECONDS = 5.0
START_SECONDS = 20.0
STOP_SECONDS = 300.0
LARGEST_LOG_BYTES = 1_000_000

Greeted = tuple["wire.Channel", dict[str, Any]]


def connection_variables(environ: Mapping[str, str] = os.environ) -> dict[str, str]:
    """Return a caller's variables for SSH, proxies and certificates.

    Some agent clients start their servers with these removed, so every caller offers its own.
    """
    names = r"(?i)SSH_AUTH_SOCK|(https?|all|no)_proxy|SSL_CERT_(FILE|DIR)"
    names += r"|GIT_SSL_CA(INFO|PATH)|CURL_CA_BUNDLE"
    return {name: environ[name] for name in filter(re.compile(names).fullmatch, environ)}


def log_of(location: VaultLocation) -> Path:
    return location.state / "daemon.log"


def greet(location: VaultLocation) -> Greeted | None:
    """Return a channel to the daemon and its greeting, or None if no daemon runs.

    The daemon does not stop under a caller that it greeted.
    """
    try:
        channel = wire.connect(address_of(location))
    except (OSError, MdmemError):
        return None
    try:
        return channel, wire.receive(channel, GREETING_SECONDS)
    except wire.GONE as error:
        channel.close()
        if isinstance(error, TimeoutError):
            hint = "if `mdmem watch` is suspended, resume it or end it; no note is lost"
            raise MdmemError("daemon", "the daemon does not answer", hint) from None
    return None


def greeting_of(location: VaultLocation) -> dict[str, Any] | None:
    greeted = greet(location)
    if not greeted:
        return None
    channel, greeting = greeted
    channel.close()
    return greeting


def describe(location: VaultLocation) -> dict[str, Any]:
    try:
        greeting = greeting_of(location)
    except MdmemError as error:
        return {"running": False, "fault": str(error)}
    return {"running": bool(greeting), **(greeting or {})}


def take_over(location: VaultLocation) -> Greeted | None:
    """Stop an on-demand or leaving daemon, to make way for a permanent one.

    If a permanent one already runs, return it.
    """
    if (greeted := greet(location)) and (greeted[1]["on_demand"] or greeted[1].get("leaving")):
        stop(greeted)
        return None
    return greeted


def stop_any(location: VaultLocation) -> dict[str, Any] | None:
    """Stop the daemon if one is running, and return its greeting."""
    if greeted := greet(location):
        stop(greeted)
    return greeted[1] if greeted else None


def watch_command(location: VaultLocation) -> list[str]:
    # -P keeps a folder named mdmem, such as the default vault, from being imported.
    return [sys.executable, "-P", "-m", "mdmem", "--vault", str(location.root), "watch"]


def start(location: VaultLocation, *, on_demand: bool) -> Greeted | None:
    """Start the daemon unless it runs. However many callers ask at once, one starts it."""
    from mdmem.files.locks import locked

    with suppress(MdmemError, OSError), locked(location.state / "start.lock", START_SECONDS):
        if greeted := greet(location):
            return greeted
        process = _spawn(location, on_demand=on_demand)
        deadline = time.monotonic() + START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            if greeted := greet(location):
                return greeted
            time.sleep(0.01)
    return greet(location)


def _spawn(location: VaultLocation, *, on_demand: bool) -> Any:
    import subprocess
    import threading

    log = log_of(location)
    private_folder(log.parent)
    if log.exists() and log.stat().st_size > LARGEST_LOG_BYTES:
        log.replace(log.with_suffix(".log.old"))
    detached: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        detached = {
            "creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        }
    command = watch_command(location)
    if on_demand:
        command.append("--on-demand")
    with open(log, "ab") as stream:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=stream,
            stderr=stream,
            cwd=location.root.anchor,
            env=os.environ | pinned_folders(),
            **detached,
        )
    # A caller that outlives the daemon, such as an MCP server, must not collect zombies.
    threading.Thread(target=process.wait, daemon=True).start()
    return process


def pinned_folders() -> dict[str, str]:
    """Return the variables that locate local state, as paths that hold from any folder."""
    names = (
        "MDMEM_HOME",
        "MDMEM_MODEL_CACHE",
        "XDG_CONFIG_HOME",
        "XDG_STATE_HOME",
        "XDG_CACHE_HOME",
    )
    return {
        n: os.path.abspath(os.path.expanduser(os.environ[n])) for n in names if os.environ.get(n)
    }


def stop(greeted: Greeted, *, upgrade: bool = False) -> None:
    """Stop the daemon and wait until it has gone. It closes the channel only by exiting."""
    channel, greeting = greeted
    try:
        wire.send(channel, {"stop": True, "upgrade": upgrade})
        wire.receive(channel, STOP_SECONDS)
    except TimeoutError:
        message = f"the daemon (process {greeting['pid']}) has not stopped"
        raise MdmemError("daemon", message, "end that process; no note is lost") from None
    except wire.GONE:
        import psutil

        with suppress(psutil.Error):
            process = psutil.Process(greeting["pid"])
            deadline = time.monotonic() + 5
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.005)
    finally:
        channel.close()
