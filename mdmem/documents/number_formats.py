"""The text that a spreadsheet shows for a number."""

import re
from decimal import Decimal
from functools import lru_cache
from importlib import import_module

ISO_DATE, ISO_TIME = "yyyy-mm-dd", "hh:mm:ss"
# The file gives these built-in formats by number alone, and each computer shows them in its own
# way. ISO order is the one that nobody misreads. Those from 27 on are East Asian.
REGIONAL_FORMATS = {
    **dict.fromkeys([14, *range(27, 32), *range(34, 37), *range(50, 59)], ISO_DATE),
    22: f"{ISO_DATE} hh:mm",
    32: "hh:mm",
    33: ISO_TIME,
}
_SIGNIFICANT_DIGITS = 15
_LITERAL = r'"[^"]*"|\[[^]]*]|[\\_*].'


def _general(value: float) -> str:
    """Format a number with all its digits. A narrow column would cut an id to `1.23457E+11`."""
    if isinstance(value, int):
        return str(value)
    text = f"{value:.{_SIGNIFICANT_DIGITS}G}"
    return format(Decimal(text), "f") if 1e-9 <= abs(value) < 1e21 else text


@lru_cache(maxsize=1024)
def _with_literal_dots(code: str) -> str:
    """Escape the dots of a date such as `dd.mm.yyyy`, which xlfmt would leave out."""
    if not re.search("(?i)[dmyh]", re.sub(_LITERAL, "", code)):
        return code
    return re.sub(rf"({_LITERAL})|\.(?![0#?])", lambda match: match[1] or r"\.", code)


def format_number(value: float, code: str, *, date1904: bool = False) -> str:
    """Return `value` as the number format `code` shows it, or in full if the format cannot."""
    if code.lower() in ("general", "@", ""):
        return _general(value)
    if code == ISO_DATE and 0 < value < 1:
        code = ISO_TIME
    try:
        text = str(import_module("xlfmt").format_value(value, _with_literal_dots(code), date1904))
    except (ArithmeticError, ValueError):
        return _general(value)
    # A row of hashes stands for a date that is out of range.
    return _general(value) if set(text) == {"#"} else text
