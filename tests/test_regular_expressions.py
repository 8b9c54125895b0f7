"""Debian 12 has Python 3.11.2, where a possessive repeat of a group can match too much."""

import re

from machines import CHECKOUT

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+(?!,)")


def test_groups_are_made_atomic_instead():
    """Write `(?>(?:ab)*)` for `(?:ab)*+`. Python mended this in 3.11.5."""
    assert POSSESSIVE_GROUP.search("(?:ab){1,5}+")
    files = CHECKOUT.glob("mdmem/**/*.py")
    assert not [file for file in files if POSSESSIVE_GROUP.search(file.read_text("utf-8"))]
