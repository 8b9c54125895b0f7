"""Antigravity's model sees injected text for one request only, so a turn's text is repeated."""

import time
from contextlib import suppress

from mdmem.config.dirs import AppDirs
from mdmem.files.locks import locked
from mdmem.files.state import read_json, short_hash, write_json

KEPT_SECONDS = 86400
MOST_BYTES = 16_000


def text_of_turn(dirs: AppDirs, session: str, new: str, *, is_first: bool) -> str:
    """Add `new` to what the turn has been told, and return all of that."""
    folder = dirs.state / "turns"
    file = folder / f"{short_hash(session.encode())}.json"
    with locked(folder / "turns.lock"):
        texts: list[str] = [] if is_first else read_json(file).get("texts", [])
        if new or is_first:
            texts.append(new)
            while len("\n".join(texts).encode()) > MOST_BYTES and len(texts) > 2:
                del texts[1]  # The briefing stays.
            write_json(file, {"texts": texts}, durable=False)
    for each in folder.glob("*.json") if is_first else ():
        with suppress(OSError):
            if time.time() - each.stat().st_mtime > KEPT_SECONDS:
                each.unlink()
    return "\n".join(filter(None, texts))
