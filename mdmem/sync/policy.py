"""Which files are not committed, and which are not written to this disk."""

import os
import re
import sys
from collections.abc import Collection
from pathlib import Path

from mdmem.base.git import join_z, split_z
from mdmem.base.home import write_state
from mdmem.base.patterns import fold, matcher
from mdmem.base.settings import VAULT_CONFIG, Settings
from mdmem.notes.document import ENCRYPTED
from mdmem.notes.names import is_portable, original_of
from mdmem.notes.write import read_if_there
from mdmem.sync.content import attributes
from mdmem.sync.filters import encrypts, is_set_up
from mdmem.sync.repo import SYMLINK, Blob, Repo

LOCAL_ONLY = "it matches sync.local"
NO_FILTER = "it needs the git filter"
# The spellings that Windows and macOS take for `.git`.
_DOT_GIT = re.compile(r"(\.git|git~1)[. ]*(:.*)?")
_INVISIBLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")

# What editors and systems leave beside notes, and files that hold keys.
_CLUTTER = """
**/.obsidian/workspace*
**/.obsidian/cache
**/.obsidian/plugins/*/data.json
**/logseq/bak/
**/logseq/version-files/
**/logseq/.recycle/
/.mdmem/shelf/
.trash/
.env
.env.*
.DS_Store
._*
Thumbs.db
desktop.ini
.*.icloud
.*.sw?
.#*
\\#*#
*~
*.tmp
*.crswap
*___jb_???___
.goutputstream-*
4913
"""
_BEGIN, _END = "# mdmem begins: it rewrites these lines", "# mdmem ends"


def write_excludes(repo: Repo, settings: Settings) -> None:
    """Keep clutter and `sync.local` out of `git status`, without adding a file to the vault."""
    folder = repo.git.git_dir
    if common := read_if_there(folder / "commondir"):
        folder /= os.fsdecode(common).strip()
    file = folder / "info" / "exclude"
    held = os.fsdecode(read_if_there(file) or b"")
    own = re.sub(f"{_BEGIN}.*?{_END}\n?", "", held, flags=re.S)
    local = "".join(f"{pattern}\n" for pattern in settings.sync_local)
    wanted = f"{_BEGIN}{_CLUTTER}{local}!/.mdmem/\n!/{VAULT_CONFIG}\n{_END}\n{own}"
    if wanted != held:
        write_state(file, os.fsencode(wanted))


def uncommittable(repo: Repo, settings: Settings, paths: Collection[str]) -> dict[str, str]:
    """Why each of these files must stay out of git, for those that must."""
    # A conflict copy is guarded like the file that it is a copy of.
    originals = {path: original_of(path) for path in paths if is_safe(path)}
    found = attributes(repo, {*originals, *originals.values()})
    is_local = matcher(settings.sync_local)
    reasons = {path: "its name is not safe" for path in paths if path not in originals}
    for path, original in originals.items():
        file = repo.git.work_tree / path
        name, wanted = (found.get(each, {}).get("filter") for each in (path, original))
        if path != VAULT_CONFIG and (is_local(path) or is_local(original)):
            reasons[path] = LOCAL_ONLY
        elif name and not is_set_up(repo, name):
            reasons[path] = f"{NO_FILTER} {name}, which is not set up here"
        elif wanted and not name:
            reasons[path] = f"it is a copy of {original}, but the filter {wanted} does not cover it"
        elif os.path.isfile(file) and not os.path.islink(file):
            if not os.access(file, os.R_OK):
                reasons[path] = "it cannot be read"
            elif encrypts(name) and (read_if_there(file) or b"").startswith(ENCRYPTED):
                reasons[path] = "it is still encrypted on disk; run `git-crypt unlock`"
            elif _size(file) > settings.limits_sync:
                reasons[path] = (
                    f"it is over the limit of {settings.limits_sync:,} bytes (limits.sync)"
                )
    return reasons


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except OSError:
        return 0


def ignored(repo: Repo, paths: Collection[str]) -> set[str]:
    if not paths:
        return set()
    output = repo.git.run(
        *("check-ignore", "--no-index", "-z", "--stdin"),
        stdin=join_z([f"./{path}" for path in paths]),
        ok=(0, 1),
        env={"GIT_LITERAL_PATHSPECS": "0"},
    )
    return {path.removeprefix("./") for path in split_z(output)}


def is_clutter(path: str) -> bool:
    return matcher(tuple(_CLUTTER.split()))(path)


def is_safe(path: str) -> bool:
    """Whether writing it stays inside the vault and outside git's own files."""
    parts = re.split(r"[/\\]", fold(_INVISIBLE.sub("", path)))
    if parts[:2] == [".mdmem", "shelf"]:
        return False
    return not any(part in ("", ".", "..") or _DOT_GIT.fullmatch(part) for part in parts)


def unwritable(path: str, blob: Blob) -> str | None:
    """Why something that a commit holds is not written to this disk."""
    if not is_safe(path):
        return "its name is not safe"
    if not blob.is_file:
        return "it is a symbolic link" if blob.mode == SYMLINK else "it is a submodule"
    if sys.platform == "win32" and not is_portable(path):
        return "Windows does not allow its name"
    return None
