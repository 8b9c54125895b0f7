"""Notes arrive from other machines and from agents, and must not be able to drive a terminal."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def safe(text: object) -> str:
    return _CONTROL.sub("\ufffd", str(text))
