"""What a repository's doc is: a decision record or not, whether it holds, and its code.

Its frontmatter was not written for mdmem, so no key of it makes a directive, a pin or a project.
"""

import posixpath
import re

from mdmem.notes.document import Document, scalars
from mdmem.notes.metadata import Metadata
from mdmem.notes.names import is_note

DOC, DECISION, PROPOSAL = "doc", "decision", "proposal"
MOST_FILES = 100
OPENING_CHARACTERS = 3000
_RECORDS = re.compile(r"(?i)(^|/)(adrs?|[\w-]*decisions?([-_](records?|log))?)/|(^|/)adr[-_ ]?\d")
_NO_RECORD = re.compile(r"(?i)readme|index|_index|toc|.*template.*")
_NUMBERED = re.compile(r"\d{3,}[-_ ]")
# A heading, a label or a table's cell, and the lines that follow it.
_STATUS = re.compile(
    r"(?im)^#+[ \t]*status:?[ \t]*\r?\n((?:(?!#).*\n?){1,12})"
    r"|^status\r?\n[-=]{3,}\s+(.+)"
    r"|^[-*+|>#_ \t]*status[*_ \t]*[:|](.+)"
)
# adr-tools spells it with a c.
_ENDED = re.compile(
    r"(?im)^[\W_]*(?:accepted[\W_]+)?(super[sc]eded|rejected|deprecated)\b(?! in part)"
)
_UNDECIDED = re.compile(r"(?i)[\W_]*(proposed|draft)\b(?!.*\baccepted)", re.S)
_GENERATED = re.compile(
    r"(?i)<!--[^>]{0,300}?(do not (edit|modify)|auto-?generated|automatically generated"
    r"|(code|file (is|was)) generated)"
)
_TABLE_OF_CONTENTS = re.compile(r"(?i)toc\b|table of contents|all-contributors")
_QUOTED_FILE = re.compile(
    r"`(?:\./)?((?:[\w.@-]+/)*[\w.@-]+(?:\.[A-Za-z]\w{0,7}|/))(?:[:#][\w-]+)?`"
)


def is_generated(note: Document) -> bool:
    """Say whether it opens with a generator's warning about the whole file."""
    found = re.match(r"(?s)\s*(<!--.{0,500}?-->)", note.body)
    comment = found[1] if found else ""
    return bool(_GENERATED.match(comment)) and not _TABLE_OF_CONTENTS.search(comment)


def _status_text(note: Document) -> str:
    found = _STATUS.search(note.body[:OPENING_CHARACTERS])
    in_body = found[found.lastindex or 0] if found else ""
    return "\n".join(scalars(note.get("status"))) or in_body


def type_of(note: Document) -> str:
    is_record = _RECORDS.search(note.own_path) or (
        _NUMBERED.match(note.name) and _status_text(note)
    )
    if not is_record or _NO_RECORD.fullmatch(note.name):
        return DOC
    return PROPOSAL if _UNDECIDED.match(_status_text(note)) else DECISION


def doc_metadata(note: Document) -> Metadata:
    ended = _ENDED.search(_status_text(note)) if type_of(note) != DOC else None
    status = ended and ended[1].lower().replace("superceded", "superseded")
    return Metadata(files=_named_files(note), status=status)


def _named_files(note: Document) -> tuple[str, ...]:
    """Return the files and folders that it quotes as code, or links to."""
    folder = posixpath.dirname(note.own_path)
    linked = (
        posixpath.normpath(posixpath.join(folder, link.target)).lstrip("/")
        for link in note.structure.links
        if link.is_path and not is_note(link.target)
    )
    names = dict.fromkeys([*_QUOTED_FILE.findall(note.body), *linked])
    return tuple(names)[:MOST_FILES]
