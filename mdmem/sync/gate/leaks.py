"""Finding text that must not leave this machine: secrets of known formats, and purged text."""

import codecs
import os
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mdmem.config.choices import FINGERPRINT_KEYS
from mdmem.errors import MdmemError
from mdmem.notes.document import parse_note
from mdmem.notes.metadata import TRANSCRIPT_OF
from mdmem.notes.names import is_attachment, is_note, is_visible
from mdmem.privacy.private_blocks import find_private_blocks
from mdmem.privacy.secrets import find_secrets
from mdmem.privacy.tokens import find_tokens
from mdmem.sync.checkout import Checkout
from mdmem.sync.gate.fingerprints import Purged, fingerprint
from mdmem.sync.history import MOST_NAMED_PATHS

_not_found: dict[Path, tuple[bytes, str]] = {}
PURGED_TEXT = "text that was purged"
_RECORDS = ("session", "log", "conversation")
# mdmem writes these, and `token.py: 5f3a…` under `hashes` only looks like a secret.
_ID_KEYS = (*FINGERPRINT_KEYS, "id", "session", "commit", "commits", "repo", "repos")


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
    in_name = [Leak(0, f"a secret ({kind})", path[a:b]) for a, b, kind in find_tokens(path)]
    return in_name + _on_lines(text, found)


def find_personal(path: str, data: bytes, patterns: Collection[str]) -> list[Leak]:
    """Return what may go to the user's own remote, but not to a team's."""
    text = as_text(path, data)
    note = parse_note(path, data) if is_note(path) else None
    secrets = (
        find_tokens(text) if is_attachment(path) or not is_visible(path) else find_secrets(text)
    )
    ids = repr([note.get(key) for key in _ID_KEYS]) if note else ""
    found = [(a, b, f"a secret ({kind})") for a, b, kind in secrets if text[a:b] not in ids]
    blocks = find_private_blocks(text, is_prompt=bool(note))
    found += [(start, end, "a <private> block") for start, end, _ in blocks]
    matches = (match for pattern in patterns for match in re.finditer(pattern, text) if match[0])
    found += [(*match.span(), "a match of privacy.patterns") for match in matches]
    leaks = _on_lines(text, found)
    in_name = (match[0] for pattern in patterns if (match := re.search(pattern, path)))
    leaks += [Leak(0, "a match of privacy.patterns", each) for each in in_name if each]
    if note and note.private:
        leaks.insert(0, Leak(1, "the mark of a private note", text))
    if note and (note.flag("auto") or note.key(TRANSCRIPT_OF) or any(map(note.has_type, _RECORDS))):
        leaks.insert(0, Leak(1, "the mark of a session, a log or a chat", text))
    return leaks


def _on_lines(text: str, found: list[tuple[int, int, str]]) -> list[Leak]:
    leaks = []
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
    patterns = "".join(f"{line}\n" for line in sorted(set().union(*lines.values()))).encode()
    matching = os.fsdecode(_lines_with(checkout, commit, patterns))
    if any(leak.line == 0 for leak in leaks):
        matching += "\n".join(checkout.repo.blobs(commit))
    return {leak for leak in leaks if all(line in matching for line in lines[leak])}


def _lines_with(checkout: Checkout, commit: str, patterns: bytes) -> bytes:
    """A held file is judged again and again, so search only what is new since a miss."""
    paths: list[str] = []
    last_patterns, last_commit = _not_found.get(checkout.root, (b"", ""))
    if last_patterns == patterns:
        with suppress(MdmemError):  # A purge may have taken that commit away.
            changes = [] if last_commit == commit else checkout.repo.diff(last_commit, commit)
            if not changes:
                return b""
            paths = [each.path for each in changes] if len(changes) <= MOST_NAMED_PATHS else []
    options = ("--fixed-strings", "--no-line-number", "--no-column", "-I", "-h", "-f", "-")
    output = checkout.git.run("grep", *options, commit, "--", *paths, stdin=patterns, ok=(0, 1))
    if not output:
        _not_found[checkout.root] = patterns, commit
    return output
