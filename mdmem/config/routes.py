"""Routes send a folder or a repository to another vault, or to none."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from mdmem.config.dirs import AppDirs
from mdmem.config.settings import ROUTES, read_settings_file
from mdmem.errors import MdmemError
from mdmem.files.patterns import fold
from mdmem.git.repository import find_repository
from mdmem.results.remote import RemoteCheckout

OFF = "off"


def route_of(dirs: AppDirs, place: Path | RemoteCheckout) -> Path | None:
    """Return the vault of the first route that matches. One that says `off` is an error."""
    own = read_settings_file(dirs.config_file)
    if any(key.startswith((f"{ROUTES}.", f"{ROUTES}s")) for key in own):
        raise MdmemError(
            "settings", f"a route in {dirs.config_file} is mistyped", f"start it with [[{ROUTES}]]"
        )
    routes = own.get(ROUTES, [])
    if not routes:
        return None
    for route in routes if isinstance(routes, list) else [routes]:
        table = route if isinstance(route, dict) else {}
        patterns = table.get("match")
        vault = table.get("vault")
        if isinstance(patterns, str):
            patterns = [patterns]
        if not isinstance(patterns, list) or not isinstance(vault, str):
            raise MdmemError(
                "settings", f"a route in {dirs.config_file} lacks match or vault", "add it"
            )
        if covers(patterns, place):
            if vault == OFF:
                folder = place if isinstance(place, Path) else place.folder
                raise MdmemError(
                    OFF, f"memory is off in {folder}", f"a route in {dirs.config_file} says so"
                )
            return Path.home() / Path(vault).expanduser()
    return None


def covers(patterns: Iterable[object], place: Path | RemoteCheckout) -> bool:
    """Say whether a pattern names this folder, one above it, or its repository."""
    globs = [_glob(str(pattern)) for pattern in patterns]
    return any(fnmatchcase(fold(name) + "/", glob) for name in _names(place) for glob in globs)


def _names(place: Path | RemoteCheckout) -> list[str]:
    """A worktree goes where its repository does, wherever it lies."""
    if isinstance(place, RemoteCheckout):
        home = Path.home().resolve().as_posix()
        folders = filter(None, (place.folder, place.main_root))
        return [*(re.sub("^~", lambda _: home, each) for each in folders), place.remote or ""]
    names = [place.as_posix()]
    if repository := find_repository(place):
        names += [repository.common_dir.parent.as_posix(), repository.remote or ""]
    return names


def _glob(pattern: str) -> str:
    """Return a glob that covers what the pattern names and everything below."""
    path = Path(pattern).expanduser()
    spelled = path.resolve().as_posix() if path.is_absolute() else pattern
    return fold(spelled.removesuffix("/**").rstrip("/")) + "/*"
