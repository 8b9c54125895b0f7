"""Where each repository was last worked in on this machine, for views that stand in no folder."""

import os
from contextlib import suppress

from mdmem.base.home import from_home, read_json, write_json
from mdmem.base.place import Place
from mdmem.base.workplace import Workplace
from mdmem.memory.projects import Project

_FILE = "checkouts.json"


def note_checkout(place: Place, project: Project, work: Workplace) -> None:
    known, folder = read_json(place.state / _FILE), from_home(work.main_root)
    if known.get(project.folders[0]) != folder:
        with suppress(OSError):
            write_json(place.state / _FILE, known | {project.folders[0]: folder}, durable=False)


def checkout_of(place: Place, project: Project) -> str | None:
    folder = os.path.expanduser(read_json(place.state / _FILE).get(project.folders[0], ""))
    return folder if os.path.isdir(folder) else None
