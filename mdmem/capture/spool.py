"""Events wait here, redacted, until they are in a note. Each is one append: a kill loses none."""

import json
import os
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from mdmem.base.home import from_home, private_folder, short_hash
from mdmem.base.place import Place
from mdmem.base.redaction import Redactor
from mdmem.base.routes import covers
from mdmem.base.settings import Settings
from mdmem.base.workplace import Workplace
from mdmem.capture.events import OTHER, TOOL, Event, without_injected


class Source(NamedTuple):
    """Whose event it is. Folders start with `~` where they can, as the spool has no home path."""

    agent: str
    session: str
    root: str
    main_root: str
    branch: str | None
    transcript: str


def spool_folder(place: Place) -> Path:
    return place.state / "spool"


def is_skipped(settings: Settings, name: str) -> bool:
    return any(fnmatchcase(name.lower(), each.lower()) for each in settings.capture_skip_tools)


def is_captured(settings: Settings, work: Workplace, agent: str) -> bool:
    if not settings.capture_enabled or settings.damage or is_skipped(settings, agent):
        return False
    return bool(work.root and not is_skipped_project(settings, work.root))


def is_skipped_project(settings: Settings, folder: Path) -> bool:
    skipped = settings.capture_skip_projects
    bare_names = (f"*/{name}" for name in skipped if "/" not in name)
    return bool(skipped and covers([*skipped, *bare_names], folder))


def cleaned(event: Event, redact: Redactor, most: int | None) -> Event:
    return event._replace(
        text=redact(without_injected(event.text), most).strip(),
        output=redact(without_injected(event.output), most),
        files=tuple(redact(file, most) for file in event.files[:200]),
    )


def _within(work: Workplace, names: tuple[str, ...]) -> tuple[str, ...]:
    """As the repository names them. Files outside it are no part of the project."""
    assert work.root and work.folder
    files = (Path(os.path.realpath(work.folder / name.replace("\0", ""))) for name in names)
    return tuple(f.relative_to(work.root).as_posix() for f in files if f.is_relative_to(work.root))


def record(
    place: Place,
    settings: Settings,
    work: Workplace,
    event: Event,
    *,
    agent: str,
    session: str,
    transcript: str,
) -> None:
    file = (
        spool_folder(place)
        / f"{short_hash(ascii((agent, session, work.main_root)).encode(), 16)}.jsonl"
    )
    if event.kind == TOOL and (event.action == OTHER or is_skipped(settings, event.tool)):
        if file.exists():
            os.utime(file)  # The session is not idle.
        return
    event = event._replace(files=_within(work, event.files))
    redact = Redactor(settings.privacy_patterns)
    event = cleaned(event, redact, settings.limits_field)
    branch = redact(work.repository.branch or "") or None if work.repository else None
    transcript = transcript if settings.capture_transcripts else ""
    root, main_root, transcript = map(from_home, (work.root, work.main_root, transcript))
    # Newlines on both sides keep a record that was cut short from spoiling the next.
    line = f"\n{json.dumps([Source(agent, session, root, main_root, branch, transcript), event])}\n"
    private_folder(file.parent)
    with open(file, "ab", buffering=0) as stream:
        stream.write(line.encode())


class Record(NamedTuple):
    source: Source
    event: Event
    end: int
    """Where the next one starts in the file."""


def read_spool(file: Path) -> list[Record]:
    records, end = [], 0
    for line in file.read_bytes().split(b"\n"):
        end += len(line) + 1
        try:
            source, event = json.loads(line)
            records.append(Record(Source(*source), Event(*event), end))
        except (ValueError, TypeError):
            continue
    return records
