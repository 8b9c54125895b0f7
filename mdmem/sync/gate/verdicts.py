"""Why a file is not committed, and what to do about it."""

import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple

# A change of one of these kinds waits until the user allows or reverts it.
REMOVED, EMPTIED, ROLLED_BACK, LINKED = "removed", "emptied", "rolled-back", "linked"
DROPPED, SECRET, REFUSED, UNIGNORED = "dropped", "secret", "refused", "unignored"
MASS_KINDS = (REMOVED, EMPTIED, ROLLED_BACK, LINKED)
HELD_KINDS = (*MASS_KINDS, DROPPED, SECRET, REFUSED, UNIGNORED)
# A file of one of these kinds is meant to stay on this machine.
LOCAL, KEY_FILE = "local", "key-file"
# These end when their cause does.
BLOCKED, NO_FILTER, SAVING = "blocked", "no-filter", "saving"


class Verdict(NamedTuple):
    kind: str
    reason: str
    hint: str


LOCAL_ONLY = Verdict(LOCAL, "it matches sync.local", "take it out of that setting to sync it")
STILL_SAVING = Verdict(SAVING, "it is still being saved", "the next sync commits it")
UNSAFE_NAME = Verdict(BLOCKED, "its name is not safe", "rename it")
EVICTED = Verdict(BLOCKED, "iCloud has evicted it", "download it again")


def allow_command(path: str) -> str:
    return f"`mdmem holds allow {shlex.quote('./' + path if path.startswith('-') else path)}`"


def key_file(path: str) -> Verdict:
    reason = "its name is that of a file of keys or passwords"
    return Verdict(KEY_FILE, reason, f"move it out of the vault, or run {allow_command(path)}")


def no_longer_ignored(path: str) -> Verdict:
    reason = "a .gitignore kept it on this machine, and that has changed"
    folder = path.rpartition("/")[0]
    return Verdict(UNIGNORED, reason, f"put the rule back, or run {allow_command(folder or path)}")


def in_repository(folder: str, kind: str = "git repository") -> Verdict:
    hint = "commit and push it there, and add the folder to sync.local"
    return Verdict(BLOCKED, f"{folder}/ is a {kind} of its own", hint)


def moved_to_held(target: str, verdict: Verdict) -> Verdict:
    return Verdict(BLOCKED, f"it was moved to {target}, which is held", verdict.hint)


def not_written(withheld: Mapping[str, Any]) -> Verdict:
    """Word the record of a path at which the branch holds something that this disk does not."""
    return Verdict(BLOCKED, withheld["reason"], "mdmem writes it once that no longer holds")


def too_large(limit: int) -> Verdict:
    reason = f"it is over the limit of {limit:,} bytes (limits.sync)"
    return Verdict(BLOCKED, reason, "raise the limit, or add the file to sync.local")
