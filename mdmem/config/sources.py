"""Where a note comes from: the user's vault, a team's vault, or the repository's docs."""

import os
import re
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

PERSONAL, REPO = "personal", "repo"
EVERY_TEAM = "team"
VAULTS = (PERSONAL, EVERY_TEAM)
"""The sources of lists of recent work. A checkout dates all its docs at once."""
# Two letters at least, so that no drive of Windows is taken for a source.
NAME = r"[a-z][a-z0-9-]{1,31}"
ID_BITS = 40
_TAKE_NO_REF = "holds|undo|trash|history|init|purge|config|restore"


class Source(NamedTuple):
    name: str
    slot: int
    """Its index numbers its notes from `first_id`, so that no two sources share an id."""

    @property
    def first_id(self) -> int:
        return self.slot << ID_BITS

    @property
    def is_team(self) -> bool:
        return self.name not in (PERSONAL, REPO)

    @property
    def prefix(self) -> str:
        return "" if self.name == PERSONAL else f"{self.name}:"

    def goes_by(self, name: str) -> bool:
        return name == self.name or (name == EVERY_TEAM and self.is_team)

    def worded(self, advice: str) -> str:
        """Return a next step in a team's vault, with `--team` in the commands that need it."""
        return re.sub(rf"`mdmem (?={_TAKE_NO_REF})", f"`mdmem --team {self.name} ", advice)

    def patterns_among(self, patterns: tuple[str, ...]) -> tuple[str, ...]:
        """Return the patterns that have this source's prefix, without it."""
        found = (re.fullmatch(rf"(!?){self.prefix}(.*)", each, re.I) for each in patterns)
        return tuple(match[1] + (match[2] or "*") for match in found if match)


OWN_VAULT, REPO_DOCS = Source(PERSONAL, 0), Source(REPO, 1)


def slot_of(key: int) -> int:
    """Return the slot of the source that a note's or a passage's id is from."""
    return key >> ID_BITS


def split_source(ref: str) -> tuple[str | None, str]:
    """Split `acme:global/x.md` into the name and the rest. A title such as `Fix: x` has none."""
    found = re.fullmatch(rf"({NAME}):(?!\s|//)(.*)", ref, re.S)
    return (found[1], found[2]) if found else (None, ref)


def source_of(path: str, names: Container[str], vault: Path) -> tuple[str | None, str]:
    """Split a path at one of these names, unless the user's own vault has that very file."""
    name, rest = split_source(path)
    if name is None or name not in names or os.path.isfile(vault / path):
        return None, path
    return name, rest
