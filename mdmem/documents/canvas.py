"""The text of a canvas, in the JSON Canvas format that Obsidian writes."""

import json
from collections.abc import Iterator
from typing import Any

from mdmem.errors import invalid
from mdmem.notes.prose import contained


def read_canvas(data: bytes) -> str:
    """Return its cards from the top down, and then the labels of its arrows."""
    try:
        canvas = json.loads(data) if data.strip() else {}
        nodes = sorted(canvas.get("nodes") or (), key=lambda n: (n.get("y", 0), n.get("x", 0)))
        parts = [text for each in (*nodes, *(canvas.get("edges") or ())) for text in _texts(each)]
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise invalid("it is damaged, or no canvas", "open it in its editor") from None
    return "\n\n".join(parts)


def _texts(item: dict[str, Any]) -> Iterator[str]:
    for key in ("label", "text", "url"):
        if item.get(key):
            yield contained(item[key], below=1)
    if item.get("file"):
        yield f"![[{item['file']}]]"
