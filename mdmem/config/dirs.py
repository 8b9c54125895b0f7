"""The folders that mdmem uses on this machine, outside any vault."""

import os
import re
from pathlib import Path

from mdmem.files.locks import locked
from mdmem.files.state import short_hash, write_state


class AppDirs:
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
        """Return the folder that holds the index, locks and log of the vault at `root`."""
        name = re.sub(r"[^A-Za-z0-9]+", "-", root.name)[:24].strip("-") or "vault"
        return self.state / "vaults" / f"{name}-{short_hash(os.fsencode(root))}"

    @property
    def device(self) -> str:
        """Return this machine's name in commits: its host name and a random suffix, chosen once."""
        file = self.state / "device"
        if not file.exists():
            with locked(self.state / "device.lock"):
                if not file.exists():
                    write_state(file, new_device().encode())
        return file.read_text("utf-8").strip()


def new_device() -> str:
    import platform

    host = re.sub(r"[^a-z0-9]+", "-", platform.node().partition(".")[0].lower())
    return f"{host.strip('-')[:24] or 'device'}-{os.urandom(3).hex()}"


def templates_folder() -> Path:
    """Return the templates' folder: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent.parent
    bundled = package / "templates"
    return bundled if bundled.is_dir() else package.parent / "templates"
