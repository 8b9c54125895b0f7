"""What Obsidian's own settings say about a vault."""

import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from mdmem.files.state import read_json

FOLDER = ".obsidian"


def settings_of(root: Path, name: str) -> dict[str, Any]:
    """Return one of its files, such as `app.json`, or nothing. Do not change the result."""
    try:
        status = os.stat(file := f"{root}/{FOLDER}/{name}")
        return _read(file, (status.st_mtime_ns, status.st_size))
    except OSError:
        return {}


@lru_cache(maxsize=32)
def _read(file: str, version: object) -> dict[str, Any]:
    return read_json(Path(file))


def excluded_files(root: Path) -> tuple[re.Pattern[str], ...]:
    """Return its "Excluded files" and its folders of templates, as patterns to search paths for.

    Obsidian takes `/.../` as a regular expression, and anything else as the start of a path.
    """
    filters = settings_of(root, "app.json").get("userIgnoreFilters")
    entries = (
        [each.strip() for each in filters if isinstance(each, str)]
        if isinstance(filters, list)
        else []
    )
    for name, key in (
        ("templates.json", "folder"),
        ("plugins/templater-obsidian/data.json", "templates_folder"),
    ):
        folder = settings_of(root, name).get(key)
        if isinstance(folder, str) and folder.strip("/"):
            entries.append(folder.strip("/") + "/")
    patterns = []
    for entry in filter(None, entries):
        is_regex = len(entry) > 2 and entry[0] == entry[-1] == "/"
        with suppress(re.error):  # Obsidian, too, passes over one that it cannot read.
            patterns.append(re.compile(entry[1:-1] if is_regex else f"^{re.escape(entry)}", re.I))
    return tuple(patterns)
