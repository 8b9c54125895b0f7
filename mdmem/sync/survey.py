"""Going over the disk, to find each file of which the last commit does not have this version."""

import os
import unicodedata
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from mdmem.git.runner import split_z
from mdmem.notes.copies import covering
from mdmem.notes.names import is_visible
from mdmem.sync import unfinished
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import read_blobs
from mdmem.sync.disk_changes import disk_changes
from mdmem.sync.gate import verdicts
from mdmem.sync.gate.excludes import is_clutter
from mdmem.sync.gate.gate import Gate
from mdmem.sync.gate.holds import on_disk
from mdmem.sync.gate.notice import last_verdicts
from mdmem.sync.gate.verdicts import BLOCKED, KEY_FILE, LOCAL, Verdict
from mdmem.sync.repo import SUBMODULE, SYMLINK

_IN_SESSION = Verdict(LOCAL, "a session is still writing it", "it is committed every half hour")
_UNSEEN = Verdict(BLOCKED, "git does not list it", "see what `git status` and `git add` say of it")


@dataclass
class Survey:
    waiting: set[str] = field(default_factory=set)
    """The files that the next sync commits."""
    stuck: dict[str, Verdict] = field(default_factory=dict)
    """Those that it will not. A path that ends in / is a whole folder."""
    local: dict[str, Verdict] = field(default_factory=dict)
    """Those that are meant to stay on this machine."""


def survey(checkout: Checkout, notes: Collection[str] = ()) -> Survey:
    """Survey the disk without changing anything. Each of `notes` is accounted for."""
    gate = Gate(checkout)
    withheld = checkout.load_state("withheld")
    with ThreadPoolExecutor(1) as pool:  # Each waits for git to go over every file.
        listing = pool.submit(disk_changes, checkout, refresh=False, ignored=True)
        tracked, unwatched = _tracked(checkout, withheld)
        changed = listing.result()
    in_the_way = [path for path in withheld if on_disk(checkout, path) is not None]
    found = {path: verdicts.not_written(withheld[path]) for path in in_the_way}
    found |= changed.blocked | gate.judge_files({*changed.paths, *in_the_way}, changed.untracked)
    found |= gate.holds.verdicts(withheld)
    found |= _ignored(gate, changed.ignored)
    found = unwatched | found
    # Only a sync finds out that git refuses a file, or that a removal is half of a held move.
    for path, verdict in last_verdicts(checkout).items():
        if path in changed.paths and verdict.kind == BLOCKED:
            found.setdefault(path, verdict)
    drafts = unfinished.held_back(checkout)
    found |= dict.fromkeys(drafts.keys() & changed.paths - found.keys(), _IN_SESSION)
    folders = tuple(path for path in found if path.endswith("/"))
    for path in set(notes) - tracked - changed.paths - found.keys():
        composed = unicodedata.normalize("NFC", path)  # That is how git lists it on macOS.
        is_listed = composed in tracked or composed in changed.paths or composed in found
        if not (is_listed or path.startswith(folders) or is_clutter(path)):
            found[path] = _UNSEEN

    result = Survey(changed.paths - found.keys())
    is_local = covering(checkout.settings.sync_local)
    for path, verdict in found.items():
        if is_local(path) or is_local(f"{path}/"):
            result.local[path] = verdicts.LOCAL_ONLY
        elif verdict.kind in (LOCAL, KEY_FILE):
            result.local[path] = verdict
        else:
            result.stuck[path] = verdict
    return result


def _ignored(gate: Gate, entries: list[str]) -> dict[str, Verdict]:
    """Judge what git ignores. Clutter and programs' own files are not worth naming."""
    root = gate.checkout.root
    paths = [path for path in entries if not is_clutter(path) and path != ".mdmem/shelf/"]
    found: dict[str, Verdict] = {}
    for path, verdict in gate.judge_ignored(paths).items():
        if verdict.kind == KEY_FILE and path.endswith("/"):
            files = (file for file in (root / path).rglob("*") if file.is_file())
            names = [file.relative_to(root).as_posix() for file in files]
            found |= {name: verdicts.key_file(name) for name in names}
        elif verdict.kind == KEY_FILE or is_visible(path):
            found[path] = verdict
    return found


def _tracked(checkout: Checkout, withheld: Collection[str]) -> tuple[set[str], dict[str, Verdict]]:
    """Return the paths in git's index, and those of which `git status` would show no change."""
    root = checkout.root
    tracked, found, flagged = set(), {}, []
    for line in split_z(checkout.git.run("ls-files", "-z", "-v", "--stage")):
        description, _, path = line.partition("\t")
        tracked.add(path)
        if description.startswith("H 100"):  # An ordinary file.
            continue
        flag, mode, oid, _ = description.split()
        if mode == SUBMODULE:
            if os.path.isdir(root / path) and os.listdir(root / path):
                found[f"{path}/"] = verdicts.in_repository(path, "submodule")
        elif mode == SYMLINK:
            if is_visible(path) and _leads_out(checkout, path):
                reason = "it is a symbolic link, and what it leads to is not synced"
                found[path] = Verdict(BLOCKED, reason, "move that here, or add it to sync.local")
        elif flag != "H" and path not in withheld and os.path.isfile(root / path):
            flagged.append((path, oid))
    for (path, _), data in zip(flagged, read_blobs(checkout.repo, flagged), strict=True):
        if data != on_disk(checkout, path):
            hint = "run `git update-index --no-assume-unchanged` or `--no-skip-worktree` on it"
            found[path] = Verdict(BLOCKED, "git was told not to look at it for changes", hint)
    return tracked, found


def _leads_out(checkout: Checkout, path: str) -> bool:
    file = checkout.root / path
    return file.is_symlink() and file.exists() and not file.resolve().is_relative_to(checkout.root)
