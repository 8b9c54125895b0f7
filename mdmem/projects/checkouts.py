"""Where each repository was last worked in on this machine, for views with no working folder."""

import os
from contextlib import suppress

from mdmem.config.location import VaultLocation
from mdmem.files.state import from_home, read_json, write_json
from mdmem.projects.projects import Project
from mdmem.projects.workspace import Workspace

_FILE = "checkouts.json"


def record_checkout(location: VaultLocation, project: Project, workspace: Workspace) -> None:
    known = read_json(location.state / _FILE)
    folder = from_home(workspace.main_root)
    if known.get(project.folders[0]) != folder:
        with suppress(OSError):
            write_json(location.state / _FILE, known | {project.folders[0]: folder}, durable=False)


def checkout_of(location: VaultLocation, project: Project) -> str | None:
    folder = os.path.expanduser(read_json(location.state / _FILE).get(project.folders[0], ""))
    return folder if os.path.isdir(folder) else None
