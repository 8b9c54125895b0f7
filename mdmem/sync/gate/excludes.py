"""Keeping clutter, key files and `sync.local` out of `git status`, for other git tools too."""

import os
import re
from collections.abc import Collection

from mdmem.config.settings import VAULT_CONFIG, Settings
from mdmem.files.patterns import matcher
from mdmem.files.state import read_if_there, write_state
from mdmem.git.runner import join_z, split_z
from mdmem.privacy.key_files import KEY_FILES
from mdmem.sync.repo import Repo

# What editors and systems leave beside notes.
_CLUTTER_PATHS = (
    *("**/.obsidian*/workspace*", "**/.obsidian*/cache", ".trash/", "/.mdmem/shelf/"),
    *("**/logseq/bak/", "**/logseq/version-files/", "**/logseq/.recycle/"),
)
# These are files only. A folder of such a name may hold notes.
_CLUTTER_NAMES = (
    *(".DS_Store", "._*", "Thumbs.db", "desktop.ini", ".*.icloud", ".*.sw?", ".#*", "\\#*#"),
    *("*~", "*.tmp", "*.crswap", "*___jb_???___", ".goutputstream-*", "4913"),
)
_BEGIN, _END = "# mdmem begins: it rewrites these lines", "# mdmem ends"


def _own_patterns() -> list[str]:
    in_dot_paths = [each for each in KEY_FILES if each.removeprefix("**/").startswith(".")]
    # One that ends in * can match a note, so it is left to the gate.
    key_names = [each for each in KEY_FILES if each not in in_dot_paths and each[-1] != "*"]
    files_only = [line for name in (*key_names, *_CLUTTER_NAMES) for line in (name, f"!{name}/")]
    return [*files_only, *in_dot_paths, *_CLUTTER_PATHS]


def write_excludes(repo: Repo, settings: Settings) -> None:
    """Write the patterns to git's `info/exclude`, which adds no file to the vault."""
    folder = repo.git.git_dir
    if common := read_if_there(folder / "commondir"):
        folder /= os.fsdecode(common).strip()
    file = folder / "info" / "exclude"
    present = os.fsdecode(read_if_there(file) or b"")
    users_lines = re.sub(f"{_BEGIN}.*?{_END}\n?", "", present, flags=re.S)
    lines = [_BEGIN, *_own_patterns(), *settings.sync_local, "!/.mdmem/", f"!/{VAULT_CONFIG}", _END]
    wanted = "\n".join([*lines, users_lines])
    if wanted != present:
        write_state(file, os.fsencode(wanted))


def is_clutter(path: str) -> bool:
    return matcher(_CLUTTER_PATHS)(path) or matcher(_CLUTTER_NAMES)(path.rpartition("/")[2])


def ignore_rules(repo: Repo, paths: Collection[str]) -> dict[str, tuple[str, str]]:
    """Return the file and the pattern that make git ignore each path, for those that it does."""
    if not paths:
        return {}
    output = repo.git.run(
        *("check-ignore", "--no-index", "--verbose", "-z", "--stdin"),
        stdin=join_z([f"./{path}" for path in paths]),
        ok=(0, 1),
        env={"GIT_LITERAL_PATHSPECS": "0"},
    )
    fields = iter(split_z(output))
    return {
        path.removeprefix("./"): (file, pattern)
        for file, _, pattern, path in zip(fields, fields, fields, fields, strict=True)
        if not pattern.startswith("!")
    }
