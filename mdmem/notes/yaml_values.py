"""YAML values that stay as they were typed: `no`, `1.10`, `01234` and `12:30` are text."""

import re
from typing import Any

MAX_DEPTH = 32
TOO_DEEP = f"it nests deeper than {MAX_DEPTH} levels"
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
# Nested mappings are other tools' configuration, and those tools read YAML 1.1.
_NESTED_WORDS = _WORDS | {"yes": True, "no": False, "on": True, "off": False}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]+")


class UnreadableYaml(ValueError):
    def __init__(self, reason: str, line: int) -> None:
        super().__init__(reason)
        self.line = line


def plain_value(text: str, *, nested: bool = False) -> Any:
    """Interpret unquoted `text`. It is a number only if it would be written back the same."""
    words = _NESTED_WORDS if nested else _WORDS
    if text.lower() in words:
        return words[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text) and repr(float(text)) == text:
        return float(text)
    return text


def as_text(value: object) -> str:
    """Format a scalar as a person would type it."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return "" if value is None else str(value)
