"""Commit messages. Their trailers are part of the vault format."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mdmem.notes.names import displayable, is_note
from mdmem.sync.repo import BlobChange

OP, DEVICE, AGENT = "Mdmem-Op", "Mdmem-Device", "Mdmem-Agent"
CONFLICT, RESOLVED, UNDOES = "Mdmem-Conflict", "Mdmem-Resolved", "Mdmem-Undoes"
PURGED, PAIR = "Mdmem-Purged", "Mdmem-Pair"

SUBJECT_WIDTH = 72
_QUOTED = r'("(?:[^"\\]|\\.)*")'
_MARK = re.compile(rf"(\S+) {_QUOTED}(?: {_QUOTED})?")


class Mark(NamedTuple):
    """The value of a conflict or a resolution trailer: a word, a path, and perhaps a detail."""

    word: str
    path: str
    detail: str | None = None

    def __str__(self) -> str:
        quoted = (_quote(text) for text in (self.path, self.detail) if text is not None)
        return " ".join((self.word, *quoted))


def _quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def read_mark(value: str) -> Mark | None:
    match = _MARK.fullmatch(value.strip())
    try:
        return match and Mark(match[1], json.loads(match[2]), match[3] and json.loads(match[3]))
    except ValueError:
        return None


def one_line(text: str) -> str:
    return "".join(c if c.isprintable() else " " for c in displayable(text)).strip()


def subject(verb: str, paths: Sequence[str]) -> str:
    """Return the verb and as many of the paths as fit, notes first."""
    names = sorted(paths, key=lambda path: (not is_note(path), path))
    shown = names[:1]
    for name in names[1:]:
        if len(verb) + len(", ".join([*shown, name])) > SUBJECT_WIDTH - len(" and 99 more"):
            break
        shown.append(name)
    more = f" and {len(names) - len(shown)} more" if len(names) > len(shown) else ""
    return f"{verb} {', '.join(shown)}{more}"


def describe(changes: Sequence[BlobChange]) -> str:
    """Return a subject that says what a commit does to its files."""

    def verb(change: BlobChange) -> str:
        if change.source != change.path:
            return "Move"
        if not change.old:
            return "Add"
        return "Edit" if change.new else "Remove"

    verbs = set(map(verb, changes))
    if verbs == {"Move"} and len(changes) == 1:
        return f"Move {changes[0].source} to {changes[0].path}"
    return subject(verbs.pop() if len(verbs) == 1 else "Update", [c.path for c in changes])


def message(title: str, trailers: Iterable[tuple[str, object]]) -> str:
    lines = (f"{key}: {one_line(str(value))}\n" for key, value in trailers if value)
    return f"{one_line(title)}\n\n{''.join(lines)}"


def read_trailers(body: str) -> list[tuple[str, str]]:
    return re.findall(r"^(Mdmem-\w+): (.*)$", body, re.M)
