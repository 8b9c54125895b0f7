"""Events wait here, redacted, until they are in a note. Each is one append: a kill loses none."""

import json
import os
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from mdmem.capture.events import OTHER, PROMPT, TOOL, Event, without_injected
from mdmem.config.location import VaultLocation
from mdmem.config.routes import covers
from mdmem.config.settings import Settings
from mdmem.files.state import from_home, private_folder, short_hash
from mdmem.privacy.redaction import Redactor
from mdmem.projects.workspace import Workspace


class Source(NamedTuple):
    """The agent, session and checkout that an event came from.

    Folders start with `~` where they can, as the spool has no home path.
    """

    agent: str
    session: str
    root: str
    main_root: str
    branch: str | None
    transcript: str


def spool_folder(location: VaultLocation) -> Path:
    return location.state / "spool"


def is_skipped(settings: Settings, name: str) -> bool:
    return any(fnmatchcase(name.lower(), each.lower()) for each in settings.capture_skip_tools)


def is_captured(settings: Settings, workspace: Workspace, agent: str) -> bool:
    if not settings.capture_enabled or settings.damage or is_skipped(settings, agent):
        return False
    return bool(workspace.root and not is_skipped_project(settings, workspace.root))


def is_skipped_project(settings: Settings, folder: Path) -> bool:
    skipped = settings.capture_skip_projects
    bare_names = (f"*/{name}" for name in skipped if "/" not in name)
    return bool(skipped and covers([*skipped, *bare_names], folder))


def cleaned(event: Event, redact: Redactor, most: int | None) -> Event:
    return event._replace(
        text=redact(without_injected(event.text), most, is_prompt=event.kind == PROMPT).strip(),
        output=redact(without_injected(event.output), most),
        files=tuple(redact(file, most) for file in event.files[:200]),
    )


def _within(workspace: Workspace, names: tuple[str, ...]) -> tuple[str, ...]:
    """Make file names relative to the repository. Those outside it are no part of the project."""
    assert workspace.root and workspace.folder
    files = (Path(os.path.realpath(workspace.folder / name.replace("\0", ""))) for name in names)
    return tuple(
        f.relative_to(workspace.root).as_posix() for f in files if f.is_relative_to(workspace.root)
    )


def spool_file(location: VaultLocation, workspace: Workspace, agent: str, session: str) -> Path:
    name = short_hash(ascii((agent, session, workspace.main_root)).encode(), 16)
    return spool_folder(location) / f"{name}.jsonl"


def record(
    location: VaultLocation,
    settings: Settings,
    workspace: Workspace,
    event: Event,
    *,
    agent: str,
    session: str,
    transcript: str,
) -> None:
    """Redact an event and append it to its session's spool file."""
    file = spool_file(location, workspace, agent, session)
    if event.kind == TOOL and (event.action == OTHER or is_skipped(settings, event.tool)):
        if file.exists():
            os.utime(file)  # The session is not idle.
        return
    files = _within(workspace, event.files)
    event = event._replace(files=files, lines=event.lines if files else ())
    redact = Redactor(settings.privacy_patterns)
    event = cleaned(event, redact, settings.limits_field)
    branch = None
    if workspace.repository:
        branch = redact(workspace.repository.branch or "") or None
    if not settings.capture_transcripts:
        transcript = ""
    root, main_root, transcript = map(from_home, (workspace.root, workspace.main_root, transcript))
    # Newlines on both sides keep a record that was cut short from spoiling the next.
    line = f"\n{json.dumps([Source(agent, session, root, main_root, branch, transcript), event])}\n"
    private_folder(file.parent)
    with open(file, "ab", buffering=0) as stream:
        stream.write(line.encode())


class SpooledEvent(NamedTuple):
    source: Source
    event: Event
    end: int
    """Where the next one starts in the file."""


def read_spool(file: Path) -> list[SpooledEvent]:
    records = []
    end = 0
    for line in file.read_bytes().split(b"\n"):
        end += len(line) + 1
        try:
            source, event = json.loads(line)
            records.append(SpooledEvent(Source(*source), Event(*event), end))
        except (ValueError, TypeError):
            continue
    return records
