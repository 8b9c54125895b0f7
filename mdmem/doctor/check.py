"""The result of one check."""

from typing import NamedTuple

OK, WARNING, FAILED = "ok", "warning", "failed"


class Check(NamedTuple):
    name: str
    state: str
    detail: str
    fix: str = ""
