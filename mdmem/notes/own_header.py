"""Text that a caller gives as a body, and that starts with frontmatter of its own."""

from typing import Any

from mdmem.notes.header import read_header


def split_own_header(text: str) -> tuple[dict[str, Any], str]:
    """Return its keys and the rest. Frontmatter that cannot be read stays text."""
    header = read_header(text)
    if header.kind not in ("yaml", "toml") or header.problem or not header.values:
        return {}, text
    return dict(header.values), text[len(header.source) :].lstrip("\r\n")
