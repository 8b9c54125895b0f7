"""What each session has been told, so that nothing is said twice."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from mdmem.access.view import VaultView
from mdmem.errors import MdmemError
from mdmem.files.locks import locked
from mdmem.files.state import read_json, short_hash, write_json
from mdmem.notes.dates import timestamp
from mdmem.projects.questions import require_answers
from mdmem.results.sessions import Injected

KEPT_SECONDS = 14 * 86400


@dataclass
class Told:
    texts: list[str] = field(default_factory=list)
    seen: list[str] = field(default_factory=list)
    """The paths of the notes in the agent's context. A subagent's have its id before them."""
    scores: dict[str, float] = field(default_factory=dict)
    """How well each note matches the latest prompt, by its path."""
    sessions: int = 0
    """How many past sessions have been named since that prompt."""
    team_heads: dict[str, str] = field(default_factory=dict)
    """The commit of each team's vault up to which it knows of changes."""


def _folder(view: VaultView) -> Path:
    return view.location.state / "injected"


def _file(view: VaultView) -> Path:
    return _folder(view) / short_hash(ascii((view.agent, view.caller.session)).encode())


def _where(view: VaultView) -> str | None:
    workspace = view.scope.workspace
    root = workspace.elsewhere.root if workspace.elsewhere else workspace.root
    return short_hash(os.fsencode(root)) if root else None


def told_so_far(view: VaultView) -> Told:
    record = read_json(_file(view))
    return Told(**{key: record[key] for key in vars(Told()) if key in record})


@contextmanager
def telling(view: VaultView, by: float | None) -> Iterator[Told]:
    """Yield the session's record, to add to. Tools run side by side, so one hook has it at a time.

    Nothing is recorded if the hook stopped waiting at the time `by`.
    """
    require_answers(view.caller.questions)
    with locked(view.location.state / "injected.lock"):
        told = told_so_far(view)
        yield told
        if not by or time.time() <= by:
            about = {"agent": view.agent, "session": view.caller.session, "time": timestamp()}
            record = {**about, "where": _where(view), **vars(told)}
            write_json(_file(view), record, durable=False)


def forget_old_sessions(view: VaultView) -> None:
    for file in _folder(view).glob("*"):
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > KEPT_SECONDS:
                file.unlink()


def last_injected(view: VaultView) -> Injected:
    """Return what was injected into the latest session; in a repository, the latest there."""
    files = sorted(_folder(view).glob("[!.]*"), key=os.path.getmtime, reverse=True)
    where = _where(view)
    for record in map(read_json, files):
        if record and where in (None, record["where"]):
            text = "\n".join(filter(None, record["texts"]))
            return Injected(text, record["agent"], record["session"], record["time"])
    raise MdmemError(
        "not_found", "no session here has been briefed", "`mdmem doctor` checks the hooks"
    )
