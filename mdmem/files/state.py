"""Reading and writing the files that mdmem keeps for itself."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from mdmem.files.in_use import when_free


def from_home(path: object) -> str:
    """Return the path with `~` for the home folder, whose name is not to be stored."""
    home = os.path.expanduser("~").rstrip(os.sep)
    text = str(path)
    return "~" + text[len(home) :] if text.startswith(home + os.sep) else text


def short_hash(data: bytes, length: int = 10) -> str:
    return hashlib.sha256(data).hexdigest()[:length]


def private_folder(path: Path) -> Path:
    """Create `path`, and its missing parents, for this user alone: indexes hold notes' text."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def write_state(file: Path, data: bytes, *, durable: bool = True, private: bool = False) -> None:
    """Replace a file of mdmem's own atomically. Notes go through `notes.write` instead."""
    temporary = private_folder(file.parent) / f".{file.name}.{os.urandom(4).hex()}"
    try:
        with open(temporary, "xb") as stream:
            with suppress(FileNotFoundError):
                temporary.chmod(0o600 if private else file.stat().st_mode & 0o777)
            stream.write(data)
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        when_free(file, lambda: os.replace(temporary, file))
    finally:
        with suppress(FileNotFoundError):
            temporary.unlink()


def write_json(file: Path, value: object, *, durable: bool = True, private: bool = False) -> None:
    write_state(file, json.dumps(value).encode(), durable=durable, private=private)


def read_json(file: Path) -> dict[str, Any]:
    """Return the object in `file`, or an empty one when the file is missing or damaged."""
    try:
        value = json.loads(when_free(file, file.read_bytes))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def read_if_there(file: Path) -> bytes | None:
    try:
        return when_free(file, file.read_bytes)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    except PermissionError:
        if os.path.isdir(file):  # That is what Windows says of a folder.
            return None
        raise
