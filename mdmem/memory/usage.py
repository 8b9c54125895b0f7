"""How often notes are read. Reads are logged locally, and flushed to the vault once a day."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mdmem.base.errors import MdmemError
from mdmem.base.home import private_folder, read_json, short_hash
from mdmem.base.place import Place
from mdmem.memory.context import Context
from mdmem.notes.dates import timestamp
from mdmem.notes.write import read_if_there

FOLDER = ".mdmem/usage"


class Use(NamedTuple):
    reads: int = 0
    last: str = ""

    def plus(self, other: "Use") -> "Use":
        return Use(self.reads + other.reads, max(self.last, other.last))


def use_key(uid: str | None, path: str) -> str:
    """Hashed, because the file is pushed and the name of a local-only note must not be."""
    return short_hash((uid or path).encode(), 12)


def _logs(place: Place) -> tuple[Path, Path]:
    return place.state / "reads.log", place.state / "reads.flushing"


def record_read(place: Place, key: str) -> None:
    # One short append is atomic, and a count is not worth failing a read for.
    with suppress(OSError), open(private_folder(place.state) / _logs(place)[0].name, "a") as log:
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


def usage(place: Place, *, flushed_only: bool = False) -> dict[str, Use]:
    """Summed over every machine."""
    uses: dict[str, Use] = {}
    for file in (place.root / FOLDER).glob("*.json"):
        _add_file(uses, file)
    for log in () if flushed_only else _logs(place):
        _add_log(uses, log)
    return uses


def flush_usage(context: Context) -> None:
    """Each machine writes only its own file, so these never conflict."""
    from mdmem.sync.operation import Write

    place, today = context.place, timestamp()[:10]
    log, flushing = _logs(place)
    if not (log.exists() or flushing.exists()):
        return
    path = f"{FOLDER}/{place.home.device}.json"
    if read_json(place.root / path).get("flushed") == today:
        return
    with suppress(MdmemError, OSError), context.operation() as operation:
        if operation.pause or read_json(place.root / path).get("flushed") == today:
            return
        if not flushing.exists():
            log.replace(flushing)
        uses: dict[str, Use] = {}
        _add_file(uses, place.root / path)
        _add_log(uses, flushing)
        lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(uses[key])}" for key in sorted(uses))
        data = f'{{"flushed": "{today}", "reads": {{\n{lines}\n}}}}\n'.encode()
        operation.write(
            "usage", "Record reads", [Write(path, read_if_there(place.root / path), data)]
        )
        flushing.unlink()
