"""Locks that the operating system releases when their holder dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mdmem.base.errors import MdmemError
from mdmem.base.home import private_folder

PATIENCE_SECONDS = 300.0


@contextmanager
def locked(file: Path, timeout: float = PATIENCE_SECONDS) -> Iterator[None]:
    """Hold `file` against other threads and processes. Not reentrant."""
    import filelock

    private_folder(file.parent)
    lock = filelock.FileLock(file)
    try:
        lock.acquire(timeout=timeout, poll_interval=0.005)
    except filelock.Timeout:
        raise MdmemError(
            "busy", f"another mdmem process holds the {file.stem} lock", "try again in a moment"
        ) from None
    try:
        yield
    finally:
        lock.release()
