"""File events from the system. Whatever keeps some of them from coming is an error."""

import platform
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

import watchfiles

from mdmem.notes.names import displayable

QUIET_MILLISECONDS = 30
LONGEST_BURST_MILLISECONDS = 400
TICK_MILLISECONDS = 500
Events = set[tuple[watchfiles.Change, str]]


def file_events(
    folders: Iterable[Path], stopping: threading.Event, *, recursive: bool = False
) -> Iterator[Events]:
    """Yield each burst of events, and an empty one for each quiet tick."""
    return watchfiles.watch(
        # It cannot take a name that is not UTF-8, and no note in such a folder is indexed.
        *(folder for folder in folders if displayable(str(folder)) == str(folder)),
        watch_filter=None,
        debounce=LONGEST_BURST_MILLISECONDS,
        step=QUIET_MILLISECONDS,
        stop_event=stopping,
        rust_timeout=TICK_MILLISECONDS,
        yield_on_timeout=True,
        recursive=recursive,
        # Its own polling, which it would choose on WSL, misses a second save within a second.
        force_polling=False,
        # With this it would ignore every error, a full table of watches too.
        ignore_permission_denied=False,
    )


def is_on_windows_drive(folder: Path) -> bool:
    """Say whether this is WSL and a drive of Windows, whose programs' saves send no event."""
    if "microsoft" not in platform.release().lower():
        return False
    import psutil

    mounts = [m for m in psutil.disk_partitions(all=True) if folder.is_relative_to(m.mountpoint)]
    nearest = max(mounts, key=lambda each: len(each.mountpoint), default=None)
    return bool(nearest and nearest.fstype in ("9p", "drvfs", "virtiofs"))
