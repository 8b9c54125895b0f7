"""Routes send a folder or a repository to another vault, or to none."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from mdmem.base.errors import MdmemError
from mdmem.base.home import Home
from mdmem.base.patterns import fold
from mdmem.base.repository import find_repository
from mdmem.base.settings import ROUTES, read_settings_file

OFF = "off"


def route_of(home: Home, folder: Path) -> Path | None:
    """The vault of the first route that matches. One that says `off` is an error."""
    own = read_settings_file(home.config_file)
    if any(key.startswith((f"{ROUTES}.", f"{ROUTES}s")) for key in own):
        raise MdmemError(
            "settings", f"a route in {home.config_file} is mistyped", f"start it with [[{ROUTES}]]"
        )
    routes = own.get(ROUTES, [])
    if not routes:
        return None
    for route in routes if isinstance(routes, list) else [routes]:
        patterns, vault = (
            route.get(key) if isinstance(route, dict) else None for key in ("match", "vault")
        )
        patterns = [patterns] if isinstance(patterns, str) else patterns
        if not isinstance(patterns, list) or not isinstance(vault, str):
            raise MdmemError(
                "settings", f"a route in {home.config_file} lacks match or vault", "add it"
            )
        if covers(patterns, folder):
            if vault == OFF:
                raise MdmemError(
                    OFF, f"memory is off in {folder}", f"a route in {home.config_file} says so"
                )
            return Path.home() / Path(vault).expanduser()
    return None


def covers(patterns: Iterable[object], folder: Path) -> bool:
    """Whether a pattern names this folder, one above it, or its repository."""
    names = [folder.as_posix()]
    if repository := find_repository(folder):
        # A worktree goes where its repository does, wherever it lies.
        names += [repository.common_dir.parent.as_posix(), repository.remote or ""]
    globs = [_glob(str(pattern)) for pattern in patterns]
    return any(fnmatchcase(fold(name) + "/", glob) for glob in globs for name in names)


def _glob(pattern: str) -> str:
    """A pattern covers what it names and everything below."""
    path = Path(pattern).expanduser()
    spelled = path.resolve().as_posix() if path.is_absolute() else pattern
    return fold(spelled.removesuffix("/**").rstrip("/")) + "/*"
