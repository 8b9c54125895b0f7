"""Which vault a call is about, and what this machine knows of it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mdmem.config.dirs import AppDirs, new_device
from mdmem.config.routes import route_of
from mdmem.config.settings import INIT_RECORD, VAULT_CONFIG, Settings, load_settings, overrides_in
from mdmem.config.sources import OWN_VAULT, Source
from mdmem.errors import MdmemError
from mdmem.files.state import read_if_there, read_json, write_json, write_state
from mdmem.git.repository import find_repository, git_dir_of


class VaultLocation:
    """A vault's folder together with its local state."""

    def __init__(
        self,
        dirs: AppDirs,
        root: Path,
        source: Source = OWN_VAULT,
        personal: "VaultLocation | None" = None,
    ) -> None:
        self.dirs = dirs
        self.root = root.expanduser().resolve()
        self.state = dirs.folder_of(self.root)
        self.source = source
        self.personal = personal or self
        """For a team's vault, the user's own vault that has joined it."""

    @property
    def init_record(self) -> dict[str, Any]:
        """Return the sync mode and the confirmed remote that `init` recorded here, or nothing."""
        return read_json(self.state / INIT_RECORD)

    def save_init_record(self, mode: str, remote: str | None) -> None:
        record = {"root": str(self.root), "mode": mode, "remote": remote}
        if self.source.is_team:
            record["personal"] = str(self.personal.root)
        write_json(self.state / INIT_RECORD, record)

    @property
    def shown_remote(self) -> str:
        """Return the confirmed remote without a user's name or token, or nothing."""
        from mdmem.git.runner import without_credentials

        return without_credentials(self.init_record.get("remote") or "")

    @property
    def last_reads(self) -> Path:
        """Return the folder with the version of each note that each caller last read."""
        return self.personal.state / "last-reads"

    @property
    def notice(self) -> str:
        """Return the line that says what sync is holding, which is empty if it holds nothing."""
        return (read_if_there(self.state / "notice") or b"").decode(errors="replace")

    def save_notice(self, line: str) -> None:
        if line != self.notice:
            write_state(self.state / "notice", line.encode(), durable=False)

    @property
    def device(self) -> str:
        """Return this machine's name in the vault. It has its own if another machine shared one."""
        return (read_if_there(self.state / "device") or b"").decode() or self.dirs.device

    @property
    def device_suffix(self) -> str:
        """Return the suffix that goes in the names of files that only this machine writes."""
        return self.device[-6:]

    def take_new_device(self) -> None:
        write_state(self.state / "device", new_device().encode())

    @property
    def is_builtin_default(self) -> bool:
        """Say whether this is `~/mdmem`, which the first write creates."""
        return self.root == Path(Settings().vault_default).expanduser().resolve()

    def enclosing_vault(self) -> Path | None:
        """Return the vault that this folder is only a part of. That one's rules cover it."""
        if self.init_record:
            return None
        return next((f for f in self.root.parents if (f / VAULT_CONFIG).is_file()), None)

    def require_folder(self) -> None:
        if self.source.is_team and not self.root.is_dir():
            hint = f"run `mdmem team join {self.shown_remote}` again"
            raise MdmemError("no_vault", f"the team's folder {self.root} is gone", hint)
        if not self.root.is_dir() and (self.init_record or not self.is_builtin_default):
            raise MdmemError(
                "no_vault",
                f"there is no folder at {self.root}",
                "check the path and that its disk is mounted, or create it with `mdmem init`",
            )

    def git_dir(self, mode: str) -> Path:
        return self.state / "history.git" if mode == "history" else git_dir_of(self.root)


def find_location(
    path: str | os.PathLike[str] | None = None,
    cwd: str | os.PathLike[str] | None = None,
    project: str | None = None,
    default: VaultLocation | None = None,
    environ: Mapping[str, str] = os.environ,
) -> VaultLocation:
    """Find the vault that a call is about.

    It is `path`, a route, `MDMEM_VAULT`, the initialised vault around `cwd`, or the default.
    A `project` that is a folder brings its own route: some clients start servers in no folder.
    A server with remote clients gives the `default`, which only a route overrides.
    A team's folder stands for the vault that has joined it, so that no save goes there unasked.
    """
    found = _chosen_location(path, cwd, project, default, environ)
    personal = found.init_record.get("personal")
    return VaultLocation(found.dirs, Path(personal)) if personal else found


def _chosen_location(
    path: str | os.PathLike[str] | None,
    cwd: str | os.PathLike[str] | None,
    project: str | None,
    default: VaultLocation | None,
    environ: Mapping[str, str],
) -> VaultLocation:
    dirs = AppDirs()
    if not cwd:
        cwd = default.root.anchor if default else "."
    here = Path(cwd).expanduser().resolve()
    named = path or route_of(dirs, here)
    folder = Path(os.path.expanduser(project or ""))
    if not path and folder.is_absolute() and (own := route_of(dirs, folder.resolve())):
        if own != named and find_repository(here):
            raise MdmemError("forbidden", f"{folder} has another vault", "work in that folder")
        named = own
    if named:
        return VaultLocation(dirs, here / Path(named).expanduser())
    return default or unrouted(dirs, here, environ)


def unrouted(dirs: AppDirs, here: Path, environ: Mapping[str, str] = os.environ) -> VaultLocation:
    """Return the vault for a folder that no route matches."""
    if named := environ.get("MDMEM_VAULT"):
        return VaultLocation(dirs, here / Path(named).expanduser())
    for folder in (here, *here.parents):
        if (dirs.folder_of(folder) / INIT_RECORD).exists():
            return VaultLocation(dirs, folder)
    default = load_settings(dirs, overrides=overrides_in(environ)).vault_default
    return VaultLocation(dirs, Path(default))
