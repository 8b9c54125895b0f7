"""Values as text for a person to read."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def safe(text: object) -> str:
    """Replace control characters, so that text from agents or machines cannot drive a terminal."""
    return _CONTROL.sub("\ufffd", str(text))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
