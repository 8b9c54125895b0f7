"""Debian 12 has Python 3.11.2, where a possessive repeat of a group can match too much."""

import re

from machines import CHECKOUT

# What an f-string puts in may be a group too.
POSSESSIVE_GROUP = re.compile(r"(?:(?<!\\)\)|\{[A-Z_a-z]+\})(?:[*+?]|\{+[\d,]+\}+)\+(?!,)")


def test_groups_are_made_atomic_instead():
    """Write `(?>(?:ab)*)` for `(?:ab)*+`. Python mended this in 3.11.5."""
    assert POSSESSIVE_GROUP.search("(?:ab){1,5}+")
    files = CHECKOUT.glob("mdmem/**/*.py")
    assert not [file for file in files if POSSESSIVE_GROUP.search(file.read_text("utf-8"))]
