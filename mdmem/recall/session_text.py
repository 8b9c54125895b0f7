"""Reading a session's note: how the session ended, and which failures it fixed.

They are read from the text, so what its owner has corrected or cut stays so.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

FIXED = "Fixed "
_TURN = re.compile(r"(?m)^## \d\d:\d\d\b.*")
_WORK = re.compile(r"- (?:Read `|Edited `|Fixed `|Committed `|`|The user: |Other commands)|  - `")
_FIX = re.compile(rf"(?m)^- ({FIXED}`.*)((?:\n  - `.*)+)")


class RecordedFix(NamedTuple):
    what: str
    errors: list[str]
    conclusion: str


def _conclusion(turn: str) -> str:
    """Return what the agent said at the end of a turn, on one line."""
    lines = (line for line in turn.splitlines() if not _WORK.match(line))
    return " ".join(" ".join(x for x in lines if not x.startswith((">", "#", "```"))).split())


def outcome(body: str) -> str:
    """Return the conclusion of the last turn that edited a file, or else of the last with any."""
    turns = [turn for turn in _TURN.split(body) if _conclusion(turn)]
    edited = [turn for turn in turns if "\n- Edited `" in turn]
    return _conclusion((edited or turns or [""])[-1])


def recorded_fixes(body: str) -> Iterator[RecordedFix]:
    for turn in _TURN.split(body.replace("\r\n", "\n")):
        for what, errors in _FIX.findall(turn):
            lines = [
                line.removeprefix("  - ").strip("`").strip() for line in errors.split("\n")[1:]
            ]
            yield RecordedFix(what, lines, _conclusion(turn))
