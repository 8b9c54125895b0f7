"""Text that a caller gives as a body, and that starts with frontmatter of its own."""

from typing import Any, NamedTuple

from mdmem.notes.document import TAG_KEYS, read_tags
from mdmem.notes.header import read_header

_SET_BY_MDMEM = ("id", "agent", "session", "scope", "branch")


class OwnHeader(NamedTuple):
    keys: dict[str, Any]
    tags: tuple[str, ...]
    """These are added to the note's, and replace none."""
    reserved: dict[str, Any]
    """The keys that mdmem sets itself, and that a text cannot change."""
    text: str


def split_own_header(text: str) -> OwnHeader:
    """Take the frontmatter off a text. Frontmatter that cannot be read stays text."""
    header = read_header(text)
    if header.kind not in ("yaml", "toml") or header.problem or not header.values:
        return OwnHeader({}, (), {}, text)
    keys = dict(header.values)
    tags = read_tags([keys.pop(key) for key in list(keys) if key.lower() in TAG_KEYS])
    reserved = {key: keys.pop(key) for key in list(keys) if key.lower() in _SET_BY_MDMEM}
    return OwnHeader(keys, tags, reserved, text[len(header.source) :].lstrip("\r\n"))


def unused(key: str, value: object) -> str:
    return f"the text's own `{key}: {value}` was not used"
