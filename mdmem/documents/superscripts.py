"""Superscripts and subscripts as plain text, so that 10⁶ does not become 106."""

import re

_PLAIN = "0123456789+-−–=()"
_RAISED = str.maketrans(_PLAIN, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans(_PLAIN, "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎")
# An ordinal's ending, a note's mark in brackets and a sign such as ® read the same on the line.
_SAME_ON_THE_LINE = re.compile(r"st|nd|rd|th|\[.*\]|\W*")


def script(text: str, *, raised: bool) -> str:
    """Write `text` in raised or lowered characters if it has them, else after `^` or `_`."""
    core = text.strip()
    if core and all(char in _PLAIN for char in core):
        return text.translate(_RAISED if raised else _LOWERED)
    if _SAME_ON_THE_LINE.fullmatch(core):
        return text
    return text.replace(core, ("^" if raised else "_") + f"({core})")
