"""Finding text that must not leave this machine: secrets of known formats, and purged text."""

import codecs
import os
from collections.abc import Collection
from typing import NamedTuple

from mdmem.notes.names import is_note
from mdmem.privacy.tokens import find_tokens
from mdmem.sync.checkout import Checkout
from mdmem.sync.gate.fingerprints import Purged, fingerprint

PURGED_TEXT = "text that was purged"


class Leak(NamedTuple):
    line: int
    """It is 0 for the file's name."""
    what: str
    text: str

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.text.replace("\r", ""))


def encoding_of(data: bytes) -> str:
    """Return the codec that keeps a file's byte order mark. Windows' shell writes UTF-16."""
    marks = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
    return marks.get(data[:2], "utf-8")


def as_text(path: str, data: bytes) -> str:
    """Return a file's text, or nothing for a binary file. A note is never that."""
    encoding = encoding_of(data)
    is_binary = encoding == "utf-8" and b"\0" in data[:8000] and not is_note(path)
    return "" if is_binary else data.decode(encoding, "replace")


def find_leaks(path: str, data: bytes, purged: Purged) -> list[Leak]:
    text = as_text(path, data)
    found = [(start, end, f"a secret ({kind})") for start, end, kind in find_tokens(text)]
    found += [(start, end, PURGED_TEXT) for start, end in purged.spans_in(text)]
    leaks = [Leak(0, f"a secret ({kind})", path[a:b]) for a, b, kind in find_tokens(path)]
    line, counted = 1, 0
    for start, end, what in sorted(found):
        line, counted = line + text.count("\n", counted, start), start
        leaks.append(Leak(line, what, text[start:end]))
    return leaks


def published(checkout: Checkout, leaks: Collection[Leak]) -> set[Leak]:
    """Return those that the remote's files have already. Holding them would protect nothing."""
    commit = checkout.published() if leaks else None
    if not commit:
        return set()
    # A search goes by lines, so a private key is known by having all of its lines there.
    lines = {leak: {line.strip() for line in leak.text.splitlines()} - {""} for leak in leaks}
    patterns = "".join(f"{line}\n" for line in set().union(*lines.values())).encode()
    options = ("--fixed-strings", "--no-line-number", "--no-column", "-I", "-h", "-f", "-")
    output = checkout.git.run("grep", *options, commit, "--", stdin=patterns, ok=(0, 1))
    matching = os.fsdecode(output)
    if any(leak.line == 0 for leak in leaks):
        matching += "\n".join(checkout.repo.blobs(commit))
    return {leak for leak in leaks if all(line in matching for line in lines[leak])}
