"""What is removed from captured, imported and agent-written text before it is stored."""

import os
import re
from collections.abc import Iterable
from typing import Any

from mdmem.base.secrets import BLOCK, Secret, find_secrets, matches

REDACTED = "[redacted]"
_UNBROKEN = "".join(map(chr, range(33, 127)))
_PRIVATE_TAG = r"(?i)<(/?)private(?:\s[^<>]{0,200})?>"


def _without(text: str, secrets: Iterable[Secret]) -> str:
    kept, at = [], 0
    for start, end, _ in secrets:
        kept += [text[at:start], REDACTED] if start >= at else []
        at = max(at, end)
    return "".join([*kept, text[at:]])


def _without_private(text: str) -> str:
    """Blocks may nest, and one that is never closed runs to the end."""
    kept, depth, at = [], 0, 0
    for tag in re.finditer(_PRIVATE_TAG, text):
        kept += [] if depth else [text[at : tag.start()]]
        depth, at = max(depth + (-1 if tag[1] else 1), 0), tag.end()
    return "".join([*kept, "" if depth else text[at:]])


def _ends(text: str, most: int) -> str:
    """Its start and its end. Whole lines or words go, so that no half of a secret stays."""
    data = text.encode()
    if len(data) <= most:
        return text
    head, tail = (part.decode(errors="ignore") for part in (data[: most // 2], data[-most // 2 :]))
    head = head.rpartition("\n")[0] if "\n" in head[-500:] else head.rstrip(_UNBROKEN)
    tail = tail.partition("\n")[2] if "\n" in tail[:500] else tail.lstrip(_UNBROKEN)
    return f"{head}\n…\n{tail}"


class Redactor:
    def __init__(self, patterns: Iterable[str], homes: Iterable[str] = ()) -> None:
        self.patterns = tuple(patterns)
        folders = {home.rstrip("/\\") for home in (os.path.expanduser("~"), *homes)}
        self.homes = sorted((home for home in folders if len(home) > 3), key=len, reverse=True)

    def __call__(self, text: str, most_bytes: int | None = None) -> str:
        text = text.encode(errors="replace").decode().replace("\0", "")
        if "private" in (lowered := text.lower()):
            text = _without_private(_without(text, matches(BLOCK, text, lowered)))
        text = _ends(text, most_bytes) if most_bytes else text
        own = (
            Secret(*match.span(), "pattern")
            for pattern in self.patterns
            for match in re.finditer(pattern, text)
            if match[0]
        )
        text = _without(text, sorted([*find_secrets(text), *own]))
        for home in (home for home in self.homes if home in text):
            text = re.sub(rf"(?<![\w.~]){re.escape(home)}(?![\w-]|\.\w)", "~", text)
        return text

    def within(self, value: Any) -> Any:
        """`value`, with every text in it cleaned."""
        if isinstance(value, dict):
            return {self.within(key): self.within(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return (list if isinstance(value, list) else tuple)(map(self.within, value))
        return self(value) if isinstance(value, str) else value
