"""How often notes are read. Reads are logged locally, and flushed to the vault once a day."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mdmem.access.backend import Backend
from mdmem.config.location import VaultLocation
from mdmem.errors import MdmemError
from mdmem.files.state import private_folder, read_if_there, read_json, short_hash
from mdmem.notes.dates import timestamp

FOLDER = ".mdmem/usage"


class Use(NamedTuple):
    reads: int = 0
    last: str = ""

    def plus(self, other: "Use") -> "Use":
        return Use(self.reads + other.reads, max(self.last, other.last))


def use_key(uid: str | None, path: str) -> str:
    """Return a note's key.

    It is hashed, because the file is pushed and the name of a local-only note must not be."""
    return short_hash((uid or path).encode(), 12)


def _logs(location: VaultLocation) -> tuple[Path, Path]:
    return location.state / "reads.log", location.state / "reads.flushing"


def record_read(location: VaultLocation, key: str) -> None:
    # One short append is atomic, and a count is not worth failing a read for.
    with (
        suppress(OSError),
        open(private_folder(location.state) / _logs(location)[0].name, "a") as log,
    ):
        log.write(f"{key} {timestamp()}\n")


def _add(uses: dict[str, Use], key: str, use: Use) -> None:
    uses[key] = uses.get(key, Use()).plus(use)


def _add_log(uses: dict[str, Use], log: Path) -> None:
    for line in (read_if_there(log) or b"").decode(errors="replace").splitlines():
        key, _, when = line.partition(" ")
        _add(uses, key, Use(1, when))


def _add_file(uses: dict[str, Use], file: Path) -> None:
    reads = read_json(file).get("reads")
    for key, value in reads.items() if isinstance(reads, dict) else ():
        match value:
            case [int(count), str(last)] if count > 0:
                _add(uses, key, Use(count, last))


def usage(location: VaultLocation, *, flushed_only: bool = False) -> dict[str, Use]:
    """Return the reads of each note, summed over every machine."""
    uses: dict[str, Use] = {}
    for file in (location.root / FOLDER).glob("*.json"):
        _add_file(uses, file)
    for log in () if flushed_only else _logs(location):
        _add_log(uses, log)
    return uses


def flush_usage(backend: Backend) -> None:
    """Add the logged reads to this machine's own file in the vault, which cannot conflict."""
    from mdmem.sync.writer import Write

    location, today = backend.location, timestamp()[:10]
    log, flushing = _logs(location)
    if not (log.exists() or flushing.exists()):
        return
    path = f"{FOLDER}/{location.device}.json"
    if read_json(location.root / path).get("flushed") == today:
        return
    with suppress(MdmemError, OSError), backend.writer(None) as writer:
        if writer.pause or read_json(location.root / path).get("flushed") == today:
            return
        if not flushing.exists():
            log.replace(flushing)
        uses: dict[str, Use] = {}
        _add_file(uses, location.root / path)
        _add_log(uses, flushing)
        lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(uses[key])}" for key in sorted(uses))
        data = f'{{"flushed": "{today}", "reads": {{\n{lines}\n}}}}\n'.encode()
        writer.write(
            "usage", "Record reads", [Write(path, read_if_there(location.root / path), data)]
        )
        flushing.unlink()
