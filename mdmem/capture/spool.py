"""Events wait here, redacted, until they are in a note. Each is one append: a kill loses none."""

import json
import os
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from mdmem.capture.events import OTHER, PROMPT, TOOL, Event, without_injected
from mdmem.config.location import VaultLocation
from mdmem.config.routes import covers
from mdmem.config.settings import Settings
from mdmem.files.state import from_home, private_folder, short_hash
from mdmem.privacy.redaction import Redactor
from mdmem.projects.workspace import Workspace
from mdmem.results.remote import RemoteCheckout, UncommittedWork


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
    elsewhere: RemoteCheckout | None = None
    uncommitted: UncommittedWork | None = None
    """Those of a checkout on another machine, which cannot be looked at when the session ends."""


def spool_folder(location: VaultLocation) -> Path:
    return location.state / "spool"


def is_skipped(settings: Settings, name: str) -> bool:
    return any(fnmatchcase(name.lower(), each.lower()) for each in settings.capture_skip_tools)


def is_captured(settings: Settings, workspace: Workspace, agent: str) -> bool:
    if not settings.capture_enabled or settings.damage or is_skipped(settings, agent):
        return False
    return bool(workspace.place and not is_skipped_project(settings, workspace.place))


def is_skipped_project(settings: Settings, place: Path | RemoteCheckout) -> bool:
    skipped = settings.capture_skip_projects
    bare_names = (f"*/{name}" for name in skipped if "/" not in name)
    return bool(skipped and covers([*skipped, *bare_names], place))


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
    away = workspace.elsewhere
    checkout = (away.machine, away.main_root) if away else workspace.main_root
    name = short_hash(ascii((agent, session, checkout)).encode(), 16)
    return spool_folder(location) / f"{name}.jsonl"


def is_kept(settings: Settings, event: Event) -> bool:
    return event.kind != TOOL or not (event.action == OTHER or is_skipped(settings, event.tool))


def as_kept(settings: Settings, workspace: Workspace, event: Event) -> Event:
    """Return an event with its files relative to the checkout, and redacted."""
    if not workspace.elsewhere:
        files = _within(workspace, event.files)
        event = event._replace(files=files, lines=event.lines if files else ())
    return cleaned(event, Redactor(settings.privacy_patterns), settings.limits_field)


def record(
    location: VaultLocation,
    settings: Settings,
    workspace: Workspace,
    event: Event,
    *,
    agent: str,
    session: str,
    transcript: str = "",
    uncommitted: UncommittedWork | None = None,
) -> None:
    """Redact an event and append it to its session's spool file."""
    file = spool_file(location, workspace, agent, session)
    if not is_kept(settings, event):
        if file.exists():
            os.utime(file)  # The session is not idle.
        return
    branch = Redactor(settings.privacy_patterns)(workspace.branch or "") or None
    if away := workspace.elsewhere:
        root = f"{away.machine}:{away.root}"
        source = Source(agent, session, root, root, branch, "", away._replace(branch=branch))
    else:
        transcript = transcript if settings.capture_transcripts else ""
        paths = (workspace.root, workspace.main_root, transcript)
        root, main_root, transcript = map(from_home, paths)
        source = Source(agent, session, root, main_root, branch, transcript)
    entry = [source._replace(uncommitted=uncommitted), as_kept(settings, workspace, event)]
    private_folder(file.parent)
    with open(file, "ab", buffering=0) as stream:
        # Newlines on both sides keep a record that was cut short from spoiling the next.
        stream.write(f"\n{json.dumps(entry)}\n".encode())


class SpooledEvent(NamedTuple):
    source: Source
    event: Event
    end: int
    """Where the next one starts in the file."""


def _source(fields: list[Any]) -> Source:
    source = Source(*fields)
    return source._replace(
        elsewhere=source.elsewhere and RemoteCheckout(*source.elsewhere),
        uncommitted=source.uncommitted and UncommittedWork(*source.uncommitted),
    )


def read_spool(file: Path) -> list[SpooledEvent]:
    """Read each event once. Another machine sends one again if it missed the server's reply."""
    records: dict[bytes, SpooledEvent] = {}
    end = 0
    for line in file.read_bytes().split(b"\n"):
        end += len(line) + 1
        try:
            source, event = json.loads(line)
            records.setdefault(line, SpooledEvent(_source(source), Event(*event), end))
        except (ValueError, TypeError):
            continue
    return list(records.values())
