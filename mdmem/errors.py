"""The one exception root. Anything else that escapes is a bug."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

OWNERS_TERMINAL = "ask the user to run it in a terminal of their own"


class MdmemError(Exception):
    """A failure with a stable `code`, a `message` that names the cause, and a next step."""

    def __init__(self, code: str, message: str, hint: str = "") -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}; {self.hint}" if self.hint else self.message

    def to_json(self) -> dict[str, str]:
        return {"code": self.code, "message": self.message, "hint": self.hint}


def invalid(message: str, hint: str = "") -> MdmemError:
    return MdmemError("invalid", message, hint)


def forbidden(action: str, hint: str = "ask the user to") -> MdmemError:
    return MdmemError("forbidden", f"agents may not {action}", hint)


def require_positive(name: str, number: int | None) -> None:
    if number is not None and number < 1:
        raise invalid(f"the {name} is {number}", "ask for at least 1")


def over_limit(subject: str, setting: str, limit: int) -> MdmemError:
    return MdmemError(
        "limit", f"{subject} is over the limit of {limit:,} bytes", f"shorten it or raise {setting}"
    )


def missing_extra(feature: str, extra: str) -> MdmemError:
    hint = f"in mdmem's checkout, run `pip install '.[{extra}]'` or `pipx install -f '.[{extra}]'`"
    return MdmemError("missing_extra", f"{feature} needs the extra mdmem[{extra}]", hint)


_STORAGE_HINTS = {
    errno.ENOSPC: "free some disk space, then try again",
    errno.EDQUOT: "free some disk space, then try again",
    errno.EROFS: "mount the disk for writing",
    errno.EACCES: "check its permissions",
    errno.EPERM: "check its permissions",
    errno.EBUSY: "close it there, then try again",
    errno.ENAMETOOLONG: "use a shorter name",
}


@contextmanager
def storage_errors() -> Iterator[None]:
    """Turn what the operating system refuses into an `MdmemError`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        subject = error.filename2 or error.filename
        reason = error.strerror or str(error)
        raise MdmemError(
            "storage",
            f"{subject}: {reason}" if subject else reason,
            _STORAGE_HINTS.get(error.errno or 0, "check the path and the disk"),
        ) from error
