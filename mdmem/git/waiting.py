"""Waiting for a process for as long as it reports progress."""

import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any


def output_of(
    process: "subprocess.Popen[bytes]", stdin: bytes | None, seconds: float
) -> tuple[bytes, bytes] | None:
    """Return its output and its errors. End it and return None once it is silent for so long."""
    progress = bytearray()
    reader = _read_errors(process, progress) if sys.platform == "win32" else None
    heard = 0
    while True:
        try:
            out, err = process.communicate(stdin, seconds)
            break
        except subprocess.TimeoutExpired as silence:
            stdin = None  # Only the first call may pass input.
            so_far = len(silence.stderr or progress)
            if so_far == heard:
                _kill(process)
                return None
            heard = so_far
        except BaseException:
            _kill(process)  # In a session of its own, it never hears a Ctrl-C.
            raise
    if reader:
        reader.join(seconds)
    return out, err or bytes(progress)


def _read_errors(process: "subprocess.Popen[bytes]", into: bytearray) -> threading.Thread:
    """On Windows, a `communicate` that times out does not say what has come so far."""
    stream: Any = process.stderr
    process.stderr = None

    def read() -> None:
        with stream:
            while data := stream.read1():
                into.extend(data)

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    return reader


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """End git and the ssh or HTTP helper below it, which would keep its pipes open."""
    import psutil

    with suppress(psutil.Error):
        parent = psutil.Process(process.pid)
        family = [parent, *parent.children(recursive=True)]
        # Asked first, git removes its own lock files.
        for member in family:
            with suppress(psutil.Error):
                member.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
        for member in family:
            with suppress(psutil.Error):
                member.kill()
    process.wait()
