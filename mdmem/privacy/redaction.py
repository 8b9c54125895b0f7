"""What is removed from captured, imported and agent-written text before it is stored."""

import os
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from mdmem.privacy import private_blocks
from mdmem.privacy.secrets import find_secrets
from mdmem.privacy.tokens import BLOCK, Secret, matches

REDACTED = "[redacted]"
HOME, OWN_PATTERN = "home path", "match of privacy.patterns"
LONGEST_LINE = 2000
_REPLACEMENTS = {private_blocks.KIND: "", HOME: "~"}
_UNBROKEN = "".join(map(chr, range(33, 127)))


def shortened(text: str, most: int) -> str:
    """Shorten `text` to about `most` bytes by cutting out its middle.

    Whole lines or words go, so that no half of a secret stays.
    """
    data = text.encode()
    if len(data) <= most:
        return text
    head, tail = (part.decode(errors="ignore") for part in (data[: most // 2], data[-most // 2 :]))
    head = head.rpartition("\n")[0] if "\n" in head[-500:] else head.rstrip(_UNBROKEN)
    tail = tail.partition("\n")[2] if "\n" in tail[:500] else tail.lstrip(_UNBROKEN)
    return f"{head}\n…\n{tail}"


class Redactor:
    """A function that removes secrets, private blocks and home folders' names from text.

    What `known` holds is left, since the note has that already and it is its owner's.
    """

    def __init__(self, patterns: Iterable[str], homes: Iterable[str] = (), known: str = "") -> None:
        self.patterns = tuple(patterns)
        folders = {home.rstrip("/\\") for home in (os.path.expanduser("~"), *homes)}
        self.homes = sorted((home for home in folders if len(home) > 3), key=len, reverse=True)
        self.known = known.replace("\r\n", "\n")
        self.removed: dict[str, int] = {}
        """How many of each kind it has removed so far."""

    def __call__(self, text: str, most_bytes: int | None = None, *, is_prompt: bool = False) -> str:
        text = text.encode(errors="replace").decode().replace("\0", "")
        lowered = text.lower()
        if "private" in lowered:  # These can be long, so they go before the middle is cut out.
            blocks = private_blocks.find_private_blocks(text, is_prompt=is_prompt)
            text = self._without(text, [*blocks, *matches(BLOCK, text, lowered)])
        if most_bytes:
            text = shortened(text, most_bytes)
        own = (
            Secret(*match.span(), OWN_PATTERN)
            for pattern in self.patterns
            for match in re.finditer(pattern, text)
            if match[0]
        )
        text = self._without(text, [*find_secrets(text), *own])
        for home in (each for each in self.homes if each in text):
            paths = re.finditer(rf"(?<![\w.~]){re.escape(home)}(?![\w-]|\.\w)", text)
            text = self._without(text, [Secret(*path.span(), HOME) for path in paths])
        return text

    def _without(self, text: str, secrets: Iterable[Secret]) -> str:
        kept = []
        at = 0
        for start, end, kind in sorted(secrets):
            if self.known and self._is_known(text, Secret(start, end, kind)):
                continue
            if start >= at:
                kept += [text[at:start], _REPLACEMENTS.get(kind, REDACTED)]
                self.removed[kind] = self.removed.get(kind, 0) + 1
            at = max(at, end)
        return "".join([*kept, text[at:]])

    @cached_property
    def _known_lines(self) -> set[str]:
        return {line.strip() for line in self.known.splitlines()}

    @cached_property
    def _known_secrets(self) -> set[str]:
        return {self.known[each.start : each.end] for each in find_secrets(self.known)}

    def _is_known(self, text: str, secret: Secret) -> bool:
        value = text[secret.start : secret.end].replace("\r\n", "\n")
        if secret.kind == private_blocks.KIND:  # With a line of the owner's, it is their block.
            inner = (line.strip() for line in value.splitlines()[1:-1])
            return value in self.known or not self._known_lines.isdisjoint(filter(None, inner))
        if secret.kind in (HOME, OWN_PATTERN) or "\n" in value:
            return value in self.known
        # A word that the note has in a sentence is still a new secret after `PASSWORD=`.
        start = text[max(secret.start - LONGEST_LINE, 0) : secret.start].rpartition("\n")[2]
        end = text[secret.end : secret.end + LONGEST_LINE].partition("\n")[0]
        return value in self._known_secrets or (start + value + end).strip() in self._known_lines

    def within(self, value: Any) -> Any:
        """Return `value` with every string in it redacted."""
        if isinstance(value, dict):
            return {self.within(key): self._under(key, item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.within(item) for item in value]
        if isinstance(value, tuple):
            return tuple(self.within(item) for item in value)
        return self(value) if isinstance(value, str) else value

    def _under(self, key: object, value: Any) -> Any:
        """Redact a value together with its key, which may be all that shows it to be a secret."""
        label = f"{key}: "
        if not isinstance(value, str):
            return self.within(value)
        named = [each for each in find_secrets(label + value) if each.start >= len(label)]
        return self(self._without(label + value, named).removeprefix(label))

    @property
    def warnings(self) -> list[str]:
        """One line that says what was removed, if anything was."""
        parts = [f"{kind} ({count:,})" for kind, count in self.removed.items()]
        return [f"removed from the text: {', '.join(parts)}"] if parts else []
