"""Which of a repository's docs a briefing names, for an agent that has no task yet."""

import posixpath
import re
from collections.abc import Set

from mdmem.access.snapshot import Snapshot
from mdmem.notes.repo_doc import DECISION

MOST_DECISIONS, MOST_GUIDES = 6, 4
_GUIDE = re.compile(r"(?i)architecture|design|contributing|develop|hacking|convention|style|test")


def docs_to_name(notes: Snapshot, docs: Set[int]) -> list[int]:
    """Return the newest decisions that hold, and the topmost guides to working on the code."""
    entries = notes.entries()

    def number(key: int) -> tuple[list[int], str]:
        path = entries[key].path
        return [int(each[:9]) for each in re.findall(r"\d+", posixpath.basename(path))[:3]], path

    def depth(key: int) -> tuple[int, str]:
        return entries[key].path.count("/"), entries[key].path

    decisions = {key for key in docs if entries[key].type == DECISION}
    guides = (k for k in docs - decisions if _GUIDE.search(posixpath.basename(entries[k].path)))
    near_top = [key for key in sorted(guides, key=depth) if depth(key)[0] < 2]
    return sorted(decisions, key=number, reverse=True)[:MOST_DECISIONS] + near_top[:MOST_GUIDES]
