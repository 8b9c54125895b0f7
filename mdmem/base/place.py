"""Which vault a call is about, and what this machine knows of it."""

import os
from pathlib import Path
from typing import Any

from mdmem.base.errors import MdmemError
from mdmem.base.home import Home, read_json, write_json
from mdmem.base.repository import find_repository, git_dir_of
from mdmem.base.routes import route_of
from mdmem.base.settings import ENROLMENT, Settings, load_settings


class Place:
    """A vault's folder together with its local state."""

    def __init__(self, home: Home, root: Path) -> None:
        self.home = home
        self.root = root.expanduser().resolve()
        self.state = home.folder_of(self.root)

    @property
    def enrolment(self) -> dict[str, Any]:
        """What `init` recorded here: the sync mode and the confirmed remote. Else empty."""
        return read_json(self.state / ENROLMENT)

    def enrol(self, mode: str, remote: str | None) -> None:
        write_json(self.state / ENROLMENT, {"root": str(self.root), "mode": mode, "remote": remote})

    @property
    def is_builtin_default(self) -> bool:
        """Whether this is `~/mdmem`, which the first write creates."""
        return self.root == Path(Settings().vault_default).expanduser().resolve()

    def require_folder(self) -> None:
        if not self.root.is_dir() and (self.enrolment or not self.is_builtin_default):
            raise MdmemError(
                "no_vault",
                f"there is no folder at {self.root}",
                "check the path and that its disk is mounted, or create it with `mdmem init`",
            )

    def git_dir(self, mode: str) -> Path:
        return self.state / "history.git" if mode == "history" else git_dir_of(self.root)


def find_place(
    path: str | os.PathLike[str] | None = None,
    cwd: str | os.PathLike[str] | None = None,
    project: str | None = None,
    default: Place | None = None,
) -> Place:
    """`path`, a route, `MDMEM_VAULT`, the initialised vault around `cwd`, or the default.

    A `project` that is a folder brings its own route: some clients start servers in no folder.
    A server that is asked from afar gives the `default`, which only a route overrides.
    """
    home = Home()
    here = Path(cwd or (default.root.anchor if default else ".")).expanduser().resolve()
    named = path or route_of(home, here)
    folder = Path(os.path.expanduser(project or ""))
    if not path and folder.is_absolute() and (own := route_of(home, folder.resolve())):
        if own != named and find_repository(here):
            raise MdmemError("forbidden", f"{folder} has another vault", "work in that folder")
        named = own
    return (
        Place(home, here / Path(named).expanduser()) if named else default or unrouted(home, here)
    )


def unrouted(home: Home, here: Path) -> Place:
    """The vault for a folder that no route matches."""
    if named := os.environ.get("MDMEM_VAULT"):
        return Place(home, here / Path(named).expanduser())
    for folder in (here, *here.parents):
        if (home.folder_of(folder) / ENROLMENT).exists():
            return Place(home, folder)
    return Place(home, Path(load_settings(home).vault_default))
