"""The protections that this machine has seen in a vault's settings, kept until its user lifts them.

The vault's file can be emptied, deleted or rolled back from anywhere. That must not show a diary
to agents, or push it.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mdmem.files.state import read_json, write_json

Patterns = dict[str, tuple[str, ...]]
_FILE = "protections.json"


def has_record(state: Path) -> bool:
    return (state / _FILE).exists()


def seen_protections(state: Path) -> Patterns:
    return {key: tuple(patterns) for key, patterns in read_json(state / _FILE).items()}


def keep_protections(state: Path, seen: Patterns, present: Mapping[str, Any]) -> Patterns:
    """Record the patterns that are `present` now, and return the `seen` ones that are not."""
    union = {
        key: tuple(dict.fromkeys((*seen.get(key, ()), *present.get(key, ()))))
        for key in {*seen, *present}
    }
    if union != seen or (union and not has_record(state)):
        with suppress(OSError):  # A full disk must not stop a search. The next call tries again.
            write_json(state / _FILE, union)
    missing = {
        key: [each for each in seen[key] if each not in present.get(key, ())] for key in seen
    }
    return {key: tuple(patterns) for key, patterns in missing.items() if patterns}


def lift_protections(state: Path, key: str, present: tuple[str, ...]) -> None:
    """Forget what was seen of a setting, but for the patterns that are `present` in the vault."""
    write_json(state / _FILE, seen_protections(state) | {key: present})
