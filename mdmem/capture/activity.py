"""Hooks fail silently, so each client's last event and every failure are noted here."""

import json
import time
from pathlib import Path
from typing import Any

from mdmem.config.dirs import AppDirs
from mdmem.files.state import private_folder, read_json

LARGEST_LOG_BYTES = 200_000


def log_of(dirs: AppDirs) -> Path:
    return dirs.state / "hooks.log"


def note_event(dirs: AppDirs, client: str, event: str, problem: str | None) -> None:
    """Record a client's last event, and log `problem`, which must hold nothing of the payload."""
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    last = {"client": client, "event": event, "time": now, "problem": problem}
    (private_folder(dirs.state / "last-events") / client).write_text(json.dumps(last))
    if problem:
        log = log_of(dirs)
        full = log.exists() and log.stat().st_size > LARGEST_LOG_BYTES
        with open(log, "w" if full else "a", encoding="utf-8", errors="replace") as stream:
            stream.write(f"{now} {client} {event}: {problem}\n")


def last_events(dirs: AppDirs) -> list[dict[str, Any]]:
    return list(filter(None, map(read_json, sorted((dirs.state / "last-events").glob("*")))))
