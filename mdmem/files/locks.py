"""Locks that the operating system releases when their holder dies."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mdmem.errors import MdmemError
from mdmem.files.state import private_folder

PATIENCE_SECONDS = 300.0


@contextmanager
def locked(file: Path, timeout: float = PATIENCE_SECONDS) -> Iterator[None]:
    """Lock `file` against other threads and processes. The lock is not reentrant."""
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


def is_locked(file: Path) -> bool:
    try:
        with locked(file, timeout=0):
            return False
    except MdmemError:
        return True
