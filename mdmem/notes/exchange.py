"""Renames that never overwrite: a file that they displace is always kept."""

import ctypes
import errno
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

_AT_FDCWD = -100
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EPERM)


@cache
def _system_call() -> Callable[[bytes, bytes, bool], int] | None:
    """Return the system's call that exchanges two files or renames without replacing, if any.

    It is `renameat2` on Linux and `renamex_np` on macOS.
    """
    if sys.platform == "win32":
        return None
    libc = ctypes.CDLL(None, use_errno=True)
    if hasattr(libc, "renameat2"):
        return lambda a, b, swap: int(libc.renameat2(_AT_FDCWD, a, _AT_FDCWD, b, 2 if swap else 1))
    if hasattr(libc, "renamex_np"):
        return lambda a, b, swap: int(libc.renamex_np(a, b, 2 if swap else 4))
    return None


def _rename(source: Path, target: Path, *, swap: bool) -> bool:
    call = _system_call()
    if call is None:
        return False
    if call(os.fsencode(source), os.fsencode(target), swap) == 0:
        return True
    code = ctypes.get_errno()
    if code in _UNSUPPORTED:
        return False
    raise OSError(code, os.strerror(code), str(target))


def exchange(source: Path, target: Path) -> bool:
    """Swap two files in one step. Return False where the system or the file system cannot."""
    return _rename(source, target, swap=True)


def rename_without_replacing(source: Path, target: Path) -> None:
    """Move `source` to `target`, raising `FileExistsError` if that name is taken."""
    if _rename(source, target, swap=False):
        return
    if sys.platform != "win32":
        try:
            os.link(source, target)
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
            # FAT has no links either, which leaves only a look just before the rename.
            if os.path.lexists(target):
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), target) from None
        else:
            os.unlink(source)
            return
    os.rename(source, target)
