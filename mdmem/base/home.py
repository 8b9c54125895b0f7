"""Local state: what mdmem keeps on this machine, outside any vault."""

import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any


class Home:
    """The platform's user folders, or all of them under `MDMEM_HOME`."""

    def __init__(self) -> None:
        if override := os.environ.get("MDMEM_HOME"):
            self.state = Path(override).expanduser().absolute()
            self.config_file = self.state / "config.toml"
        else:
            import platformdirs

            self.state = platformdirs.user_state_path("mdmem", appauthor=False)
            self.config_file = platformdirs.user_config_path("mdmem", False) / "config.toml"

    @property
    def model_cache(self) -> Path:
        if override := os.environ.get("MDMEM_MODEL_CACHE"):
            return Path(override).expanduser().absolute()
        import platformdirs

        return platformdirs.user_cache_path("mdmem", appauthor=False) / "models"

    def folder_of(self, root: Path) -> Path:
        """Where the index, locks and log of the vault at `root` live."""
        name = re.sub(r"[^A-Za-z0-9]+", "-", root.name)[:24].strip("-") or "vault"
        return self.state / "vaults" / f"{name}-{short_hash(os.fsencode(root))}"

    @property
    def device(self) -> str:
        """This machine's name in commits: its host name and a random suffix, chosen once."""
        from mdmem.base.locks import locked

        file = self.state / "device"
        if not file.exists():
            import platform

            with locked(self.state / "device.lock"):
                if not file.exists():
                    host = re.sub(r"[^a-z0-9]+", "-", platform.node().partition(".")[0].lower())
                    name = f"{host.strip('-')[:24] or 'device'}-{os.urandom(3).hex()}"
                    write_state(file, name.encode())
        return file.read_text("utf-8").strip()

    @property
    def device_suffix(self) -> str:
        """In the names of files that only this machine writes."""
        return self.device[-6:]


def from_home(path: object) -> str:
    """With `~` for the home folder, whose name is not to be stored."""
    home, text = os.path.expanduser("~").rstrip(os.sep), str(path)
    return "~" + text[len(home) :] if text.startswith(home + os.sep) else text


def short_hash(data: bytes, length: int = 10) -> str:
    return hashlib.sha256(data).hexdigest()[:length]


def private_folder(path: Path) -> Path:
    """Create `path`, and its missing parents, for this user alone: indexes hold notes' text."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def write_state(file: Path, data: bytes, *, durable: bool = True) -> None:
    """Replace a file of mdmem's own atomically. Notes go through `notes.write` instead."""
    temporary = private_folder(file.parent) / f".{file.name}.{os.urandom(4).hex()}"
    try:
        with open(temporary, "xb") as stream:
            with suppress(FileNotFoundError):
                temporary.chmod(file.stat().st_mode & 0o777)
            stream.write(data)
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        os.replace(temporary, file)
    finally:
        with suppress(FileNotFoundError):
            temporary.unlink()


def write_json(file: Path, value: object, *, durable: bool = True) -> None:
    write_state(file, json.dumps(value).encode(), durable=durable)


def read_json(file: Path) -> dict[str, Any]:
    """The object in `file`; empty when it is missing or damaged."""
    try:
        value = json.loads(file.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def templates_folder() -> Path:
    """The bundled templates: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent.parent
    bundled = package / "templates"
    return bundled if bundled.is_dir() else package.parent / "templates"
