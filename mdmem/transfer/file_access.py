"""Which files an agent may have mdmem read or write."""

import os
from pathlib import Path

from mdmem.access.view import VaultView
from mdmem.errors import MdmemError
from mdmem.privacy.key_files import is_key_file
from mdmem.projects.workspace import Workspace


def _folders(view: VaultView) -> list[Path]:
    """Return the folders that an agent may use.

    Naming a folder as `project` opens it only if it has a project already.
    """
    scope = view.scope
    own = Workspace(view.location, view.caller.cwd)
    roots = [own.root, scope.workspace.root if scope.project else None]
    allowed = (Path(each).expanduser() for each in view.settings.agents_folders)
    return [folder.resolve() for folder in (*roots, *allowed) if folder and folder.is_absolute()]


def located(view: VaultView, name: str) -> Path:
    """Resolve `name` from the caller's folder, following links. The file need not exist."""
    if view.caller.elsewhere:
        hint = "give a URL, or read the file and save its text"
        raise MdmemError("forbidden", "the server cannot read your machine's files", hint)
    given = Path(view.scope.workspace.folder or ".", os.path.expanduser(name.replace("\0", "")))
    path = Path(os.path.realpath(given))
    if not view.agent:
        return path
    dirs = view.location.dirs
    folder = next((each for each in _folders(view) if path.is_relative_to(each)), None)
    if not folder:
        hint = "the user can allow a folder with `mdmem config set agents.folders PATH --add`"
        raise MdmemError("forbidden", f"{name} is outside this project", hint)
    # Vaults have their own rules on who sees what.
    app_folders = (dirs.state.resolve(), dirs.config_file.parent.resolve())
    in_vault = any(
        each == view.location.root or dirs.folder_of(each).is_dir()
        for each in (path, *path.parents)
    )
    if (
        is_key_file(path.relative_to(folder).as_posix())
        or is_key_file(given.name)
        or in_vault
        or any(map(path.is_relative_to, app_folders))
    ):
        raise MdmemError("forbidden", f"{name} may hold secrets", "agents may not use it")
    return path


def readable(view: VaultView, name: str) -> Path:
    path = located(view, name)
    if not path.is_file() and not path.is_dir():
        raise MdmemError("not_found", f"there is no file or folder {name}", "check the path")
    return path
