"""Handing a hook or a search to a running daemon, which has everything loaded already.

Most of such a command's time is Python's start. So this module reads no settings: it offers the
command to each daemon, and the one whose vault it is about runs it (see `hosted`).
"""

from __future__ import annotations

import os
import sys

from mdmem.cli.invocation import Invocation
from mdmem.config.switches import uses_daemon
from mdmem.daemon import wire
from mdmem.version import __version__

# Besides hooks. These change no note, so a caller can run one again by itself.
COMMANDS = ("search", "show", "why")
GREETING_SECONDS = 1.0


def state_folder(environ: dict[str, str]) -> str:
    """Return where local state usually is. A wrong answer costs only time."""
    if folder := environ.get("MDMEM_HOME"):
        return os.path.expanduser(folder)
    if sys.platform == "win32":
        return os.path.join(environ.get("LOCALAPPDATA", ""), "mdmem")
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/state"
    return os.path.join(environ.get("XDG_STATE_HOME") or os.path.expanduser(usual), "mdmem")


def _addresses(environ: dict[str, str]) -> list[str]:
    folder = os.path.join(state_folder(environ), wire.ADDRESSES)
    addresses = []
    try:
        for name in os.listdir(folder):
            with open(os.path.join(folder, name), "rb") as stream:
                addresses.append(os.fsdecode(stream.read()))
    except OSError:
        pass
    return addresses


def run_in_daemon(invocation: Invocation) -> None:
    """Exit once a daemon has run the command. Return if this process has to."""
    is_offered = invocation.is_hook or invocation.command in COMMANDS
    if not (is_offered and invocation.has_whole_payload and uses_daemon(invocation.environ)):
        return
    if invocation.names_server or not sys.stdout or not sys.stderr:  # They may be closed.
        return
    for address in _addresses(invocation.environ):
        try:
            channel = wire.connect(address)
            try:
                output = _offer(channel, invocation)
            finally:
                channel.close()
        except wire.GONE:
            continue
        if output is not None:
            status = _print(output)
            os._exit(0 if invocation.is_hook else status)


def _offer(channel: wire.Channel, invocation: Invocation) -> list[tuple[bool, str]] | None:
    """Return what the command printed, or None if the daemon leaves the command to its caller."""
    if wire.receive(channel, GREETING_SECONDS)["version"] != __version__:
        return None
    request = {
        "words": sys.argv[1:],
        "environ": invocation.environ,
        "folder": invocation.folder,
        "terminals": [sys.stdout.isatty(), sys.stderr.isatty()],
        "width": os.get_terminal_size().columns if sys.stdout.isatty() else 0,
    }
    wire.send(channel, {"command": request})
    channel.send_bytes(invocation.payload)
    seconds = wire.receive(channel, GREETING_SECONDS)
    if seconds is None:
        return None
    try:
        output: list[tuple[bool, str]] | None = wire.receive(channel, seconds)
    except TimeoutError:
        # The daemon goes on with a hook's events, and the agent has waited long enough.
        return [(False, "{}\n")] if invocation.is_hook else None
    return output


def _print(output: list[tuple[bool, str]]) -> int:
    """Print a command's output, and return its exit status."""
    try:
        for is_error, text in output:
            stream = sys.stderr if is_error else sys.stdout
            stream.buffer.write(text.encode(errors="backslashreplace"))
            stream.buffer.flush()
    except BrokenPipeError:
        pass
    except OSError as error:
        print(f"error: {error.strerror}", file=sys.stderr, flush=True)
        return 1
    return 0
