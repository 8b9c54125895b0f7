"""glibc gives each thread a heap and keeps what is freed, which doubles a daemon's size."""

import ctypes
import sys
from typing import Any

_M_ARENA_MAX = -8
_LIBC: Any = ctypes.CDLL(None) if sys.platform == "linux" else None


def keep_small() -> None:
    """Limit the process to two heaps. Call this before any thread starts."""
    if hasattr(_LIBC, "mallopt"):
        _LIBC.mallopt(_M_ARENA_MAX, 2)


def give_back() -> None:
    """Return freed memory to the operating system."""
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.malloc_trim(0)
