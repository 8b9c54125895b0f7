"""Windows refuses to replace or rename a file while any program has it open."""

import errno
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
PATIENCE_SECONDS, PAUSE_SECONDS = 3.0, 0.005


def when_free(file: Path, work: Callable[[], T]) -> T:
    """Do `work` on `file`, waiting a while for a reader, an indexer or a scanner to let go."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return work()
        except PermissionError as error:
            # It gives the same error for opening a folder.
            if sys.platform != "win32" or file.is_dir():
                raise
            if time.monotonic() > deadline:
                reason = "another program has it open, or it is read-only"
                raise OSError(errno.EBUSY, reason, str(file)) from error
        time.sleep(PAUSE_SECONDS)
