"""Telling a remote that is meant for notes from an unrelated repository, such as one of code."""

import re
from collections.abc import Collection

from mdmem.config.settings import VAULT_CONFIG
from mdmem.errors import MdmemError
from mdmem.notes.names import is_attachment, is_note, is_visible

# What a host offers to put into a new repository.
_BOILERPLATE = re.compile(r"(readme|licen[cs]e|copying|\.gitignore|\.gitattributes)(\.\w+)?", re.I)
_CODE = re.compile(r"\.(py|[jt]sx?|go|rs|java|kt|[ch]|cpp|cs|rb|php|swift)$")
LEAST_SHARE_OF_NOTES = 0.9


def is_meant_for_a_vault(paths: Collection[str]) -> bool:
    """Say whether a repository with these files is a vault, or is new."""
    return VAULT_CONFIG in paths or all(map(_BOILERPLATE.fullmatch, paths))


def not_personal(what: str) -> MdmemError:
    hint = "keep your own notes and sessions elsewhere, and join it with `mdmem team join URL`"
    return MdmemError("stranger", f"{what} is a team's vault", hint)


def holds_only_notes(paths: Collection[str]) -> bool:
    own = [path for path in paths if is_visible(path) and not _BOILERPLATE.fullmatch(path)]
    notes = sum(is_note(path) or is_attachment(path) for path in own)
    return notes > LEAST_SHARE_OF_NOTES * len(own) and not any(map(_CODE.search, own))


def holds_mostly_code(paths: Collection[str]) -> bool:
    own = [path for path in paths if not path.startswith(".")]
    return sum(bool(_CODE.search(path)) for path in own) >= max(sum(map(is_note, own)), 1)
