"""What this machine is holding back, what arrived and looks like an accident, and what is allowed.

It is state: a hold ends when the user says so or its file returns, never because a count changed.
"""

import time
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from mdmem.files.state import read_if_there
from mdmem.git.objects import blob_id
from mdmem.merge.files import merge_file
from mdmem.notes.names import folders_of, through_link
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import read_blobs
from mdmem.sync.gate.verdicts import DROPPED, EMPTIED, LINKED, REMOVED, ROLLED_BACK, SECRET, Verdict
from mdmem.sync.history import log
from mdmem.sync.repo import MOST_ARGUMENTS, Blob, BlobChange, Repo

PUT_BACK = "hold"
"""The operation that returns what was committed of a held change."""
_STATE = "holds"
REASONS = {
    REMOVED: "it is one of many files that vanished together",
    EMPTIED: "it is one of many files that were emptied together",
    ROLLED_BACK: "it is one of many files that went back to an old version",
    LINKED: "it was moved away, and a symbolic link is in its place",
    DROPPED: "the remote's history was purged or rewritten, and lacks some of its text",
}
_MASS_HINT = "`mdmem holds revert` takes that back, and `mdmem holds allow` syncs it"
_DROPPED_HINT = "`mdmem holds allow` sends the text again, and `mdmem holds revert` drops it here"


class Hold(NamedTuple):
    """A suspect change to one file. A version of None is no file."""

    kind: str
    since: float
    base: Blob | None
    """The version before the change, which reverting goes back to."""
    found: Blob | None
    """The version after it."""
    checked: str | None = None
    """The id of the bytes on disk when they were last found not to undo the change."""

    @property
    def verdict(self) -> Verdict:
        hint = _DROPPED_HINT if self.kind == DROPPED else _MASS_HINT
        return Verdict(self.kind, REASONS[self.kind], hint)


def holds_for(change: BlobChange, kind: str) -> dict[str, Hold]:
    """Return the holds that cover a change. A move has one at each end."""
    now = time.time()
    if change.source == change.path:
        return {change.path: Hold(kind, now, change.old, change.new)}
    return {
        change.source: Hold(kind, now, change.old, None),
        change.path: Hold(kind, now, None, change.new),
    }


def _read_holds(stored: dict[str, Any]) -> dict[str, Hold]:
    return {
        path: Hold(kind, since, base and Blob(*base), found and Blob(*found), checked)
        for path, (kind, since, base, found, checked) in stored.items()
    }


class Holds:
    """Load and save it within one hold of the write lock."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        state = checkout.load_state(_STATE)
        self.files = _read_holds(state.get("files", {}))
        """The changes on this disk that are not committed."""
        self.arrived = _read_holds(state.get("arrived", {}))
        """The changes that came from the remote, and were applied."""
        self.refused: dict[str, list[str]] = state.get("refused", {})
        """For each file that the host refused, the id of its bytes and the host's reason."""
        self.ignored: set[str] = set(state.get("ignored", ()))
        """The files and folders that git ignored when a change to a `.gitignore` arrived."""
        self.allowed_paths: set[str] = set(state.get("allowed_paths", ()))
        self.allowed_secrets: set[str] = set(state.get("allowed_secrets", ()))
        """Their fingerprints."""
        self._saved = self._state()

    def _state(self) -> dict[str, Any]:
        return {
            "files": dict(self.files),
            "arrived": dict(self.arrived),
            "refused": dict(self.refused),
            "ignored": sorted(self.ignored),
            "allowed_paths": sorted(self.allowed_paths),
            "allowed_secrets": sorted(self.allowed_secrets),
        }

    def save(self) -> None:
        if (state := self._state()) != self._saved:
            self._checkout.save_state(_STATE, state)
            self._saved = state

    def was_ignored(self, path: str) -> set[str]:
        """Return the entries of `ignored` that cover a path."""
        if not self.ignored:
            return set()
        return self.ignored & {path, *(f"{folder}/" for folder in folders_of(path))}

    def verdicts(self, paths: Iterable[str]) -> dict[str, Verdict]:
        """Return the hold on each path. A file whose commit would displace a held one is held."""
        if not self.files:
            return {}
        above = {folder: hold for path, hold in self.files.items() for folder in folders_of(path)}
        found = {}
        for path in paths:
            holds = (self.files.get(path), above.get(path), *map(self.files.get, folders_of(path)))
            if hold := next(filter(None, holds), None):
                found[path] = hold.verdict
        return found

    def end_returned(self, uncommitted: Container[str] | None = None) -> None:
        """End each hold that has nothing left to revert, or whose file is as it was committed."""
        if uncommitted is not None:
            self.files = {path: hold for path, hold in self.files.items() if path in uncommitted}
        for holds in (self.files, self.arrived):
            changed = {}
            for path, hold in holds.items():
                checked = _id_on_disk(self._checkout, path)
                if checked != hold.checked:
                    changed[path] = hold._replace(checked=checked)
            holds.update(changed)
            for path, data, wanted in reversions(self._checkout, changed):
                if data == wanted and not (self._checkout.root / path).is_symlink():
                    del holds[path]
        self.save()


def on_disk(checkout: Checkout, path: str) -> bytes | None:
    """Return a file's bytes. What lies behind a symbolic link is not in the vault."""
    file = checkout.root / path
    try:
        data = read_if_there(file)
    except PermissionError:
        return None
    is_behind_link = data is not None and (file.is_symlink() or through_link(checkout.root, path))
    return None if is_behind_link else data


def _id_on_disk(checkout: Checkout, path: str) -> str:
    data = on_disk(checkout, path)
    return "" if data is None else blob_id(data)


def reversions(
    checkout: Checkout, holds: Mapping[str, Hold]
) -> Iterator[tuple[str, bytes | None, bytes | None]]:
    """Yield each path, its file, and that without the held change. What was typed since stays."""
    if not holds:
        return
    repo = checkout.repo
    blobs = [blob for hold in holds.values() for blob in (hold.base, hold.found) if blob]
    ids = {path: _id_on_disk(checkout, path) for path in holds}
    known = {blob.oid for blob in blobs}
    stored = repo.sizes({*known, *filter(None, ids.values())})
    others = stored.keys() - known
    old = _old_versions(repo, {path: oid for path, oid in ids.items() if oid in others})
    # A purge rewrites versions. The one that is committed now then stands in for the base.
    purged = [path for path, hold in holds.items() if hold.base and hold.base.oid not in stored]
    committed = repo.blobs(repo.head(), purged)
    versions = {}
    for path, hold in holds.items():
        base = committed.get(path) if path in purged else hold.base
        has_found = hold.found and hold.found.is_file and hold.found.oid in stored
        versions[path] = (base, hold.found if has_found else None)
    wanted = [(path, blob.oid) for path, pair in versions.items() for blob in pair if blob]
    contents = read_blobs(repo, wanted)
    for path, pair in versions.items():
        before, found = (next(contents) if blob else None for blob in pair)
        data = on_disk(checkout, path)
        is_whole = path in old or holds[path].kind == SECRET
        if before is None or data is None or not data.strip() or is_whole:
            yield path, data, before
        else:
            merged = merge_file(path, found if found and found.strip() else None, data, before)
            yield path, data, merged.data if merged else before


def _old_versions(repo: Repo, ids: Mapping[str, str]) -> set[str]:
    """Return the paths whose blob is one that was replaced, so that it holds nothing new."""
    if not ids:
        return set()
    few = tuple(ids) if len(ids) <= MOST_ARGUMENTS else ()
    commits = (each for each in log(repo, "--no-merges", "HEAD", paths=few) if each.op != PUT_BACK)
    changes = (change for commit in commits for change in commit.changes)
    return {path for _, path, old, _ in changes if old and old.oid == ids.get(path)}
