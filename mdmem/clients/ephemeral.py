"""Antigravity's model sees injected text for one request only, so a turn's text is repeated."""

import time
from contextlib import suppress
from pathlib import Path

from mdmem.config.dirs import AppDirs
from mdmem.files.locks import locked
from mdmem.files.state import read_json, short_hash, write_json

KEPT_SECONDS = 86400
MOST_BYTES = 16_000


def _file(dirs: AppDirs, session: str) -> Path:
    return dirs.state / "turns" / f"{short_hash(session.encode())}.json"


def start_turn(dirs: AppDirs, session: str) -> None:
    own = _file(dirs, session)
    for file in own.parent.glob("*.json"):
        with suppress(OSError):
            if file == own or time.time() - file.stat().st_mtime > KEPT_SECONDS:
                file.unlink()


def text_of_turn(dirs: AppDirs, session: str, new: str) -> str:
    """Add `new` to what the turn has been told, and return all of that."""
    file = _file(dirs, session)
    with locked(file.with_name("turns.lock")):
        texts: list[str] = read_json(file).get("texts", [])
        if new:
            texts.append(new)
            while len("\n".join(texts).encode()) > MOST_BYTES and len(texts) > 2:
                del texts[1]  # The briefing stays.
            write_json(file, {"texts": texts}, durable=False)
    return "\n".join(texts)
