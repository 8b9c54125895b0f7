"""The gate itself. Editors' saves, mdmem's own writes and other tools' commits all pass it."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import PurePosixPath
from typing import TypeVar

from mdmem.config.settings import VAULT_CONFIG
from mdmem.files.state import read_if_there
from mdmem.git.objects import blob_id
from mdmem.notes.copies import covering, original_of, possible_originals
from mdmem.notes.document import ENCRYPTED
from mdmem.notes.names import folders_of, is_attachment, is_note, is_safe, is_visible
from mdmem.privacy.key_files import is_key_file
from mdmem.sync.checkout import Checkout
from mdmem.sync.content import attributes, read_raw_blobs
from mdmem.sync.filters import encrypts, is_set_up
from mdmem.sync.gate import verdicts
from mdmem.sync.gate.excludes import ignore_rules, is_clutter
from mdmem.sync.gate.fingerprints import Purged
from mdmem.sync.gate.holds import Holds
from mdmem.sync.gate.leaks import Leak, find_leaks, find_personal, published
from mdmem.sync.gate.verdicts import BLOCKED, DROPPED, LOCAL, NO_FILTER, REFUSED, SECRET, Verdict
from mdmem.sync.repo import Blob

K = TypeVar("K")
Version = tuple[str, str]
"""A path and a blob id."""


def _has_keys(path: str) -> bool:
    # `secrets.md` is a note, and is judged by what it says.
    is_users = is_visible(path) and (is_note(path) or is_attachment(path))
    return not is_users and any(map(is_key_file, (path, *possible_originals(path))))


class Gate:
    """Each method returns a verdict for the files that must not be committed, and for no other."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self.holds = Holds(checkout)
        self._purged = Purged(checkout)
        self._is_local = covering(checkout.settings.sync_local)
        self._filters: dict[str, str | None] = {}

    def judge_files(self, paths: Collection[str], untracked: Collection[str]) -> dict[str, Verdict]:
        """Judge files as they are on the disk."""
        found = self.judge_paths(paths, untracked)
        return found | self.judge_contents(self._read(path for path in paths if path not in found))

    def judge_targets(self, paths: list[str], committed: Mapping[str, Blob]) -> dict[str, Verdict]:
        """Judge paths that `git status` has not listed. `committed` is what HEAD has at them."""
        untracked = [path for path in paths if path not in committed]
        found = self.judge_ignored(untracked) | self.judge_paths(paths, untracked)
        # A submodule that was never cloned has no `.git` to show where it begins.
        folders = {folder for path in untracked if is_safe(path) for folder in folders_of(path)}
        for folder in self.checkout.repo.submodules(self.checkout.repo.head(), folders):
            inside = (path for path in paths if path.startswith(f"{folder}/"))
            found |= dict.fromkeys(inside, verdicts.in_repository(folder, "submodule"))
        return found

    def judge_paths(self, paths: Collection[str], untracked: Collection[str]) -> dict[str, Verdict]:
        """Judge files by all but their text: their names, their places and any hold on them."""
        self._load_filters({each for path in paths for each in (path, original_of(path))})
        found = self.holds.verdicts(paths)
        for path in paths:
            verdict = self._by_name(path, exists=os.path.lexists(self.checkout.root / path))
            verdict = verdict or (self._by_place(path) if path in untracked else None)
            verdict = verdict or found.get(path) or self._by_filter(path) or self._by_file(path)
            if verdict:
                found[path] = verdict
        return found

    def judge_contents(self, files: Iterable[tuple[str, bytes | None]]) -> dict[str, Verdict]:
        """Judge what files hold, or are to hold."""
        found, leaks = {}, {}
        limit = self.checkout.settings.limits_sync
        for path, data in files:
            if data is None:
                continue
            refused, reason = self.holds.refused.get(path, (None, ""))
            if len(data) > limit:
                found[path] = verdicts.too_large(limit)
            elif refused and refused == blob_id(data):
                hint = f"change it, or run {verdicts.allow_command(path)} to try again"
                found[path] = Verdict(REFUSED, f"the remote refused it ({reason})", hint)
            else:
                leaks[path] = self.leaks_in(path, data)
        for path, (leak, *_) in self._unpublished(leaks).items():
            hint = f"take it out, or run {verdicts.allow_command(path)}"
            where = f"line {leak.line}" if leak.line else "its name"
            found[path] = Verdict(SECRET, f"{where} has {leak.what}", hint)
        return found

    def judge_ignored(self, paths: Collection[str]) -> dict[str, Verdict]:
        """Say why git ignores untracked files. Only the vault's own rules count as meant."""
        found = {}
        for path, (file, pattern) in ignore_rules(self.checkout.repo, paths).items():
            is_vaults = PurePosixPath(file).name == ".gitignore" and not os.path.isabs(file)
            kind = LOCAL if is_vaults or is_clutter(path) else BLOCKED
            hint = f"remove that rule, or add !{pattern} to the vault's .gitignore"
            ignored = Verdict(kind, f"git ignores it, by the rule {pattern} in {file}", hint)
            found[path] = self._by_name(path, exists=True) or ignored
        return found

    def judge_committed(self, versions: Collection[Version], pushed: str | None) -> set[Version]:
        """Return the versions in unpushed commits that must not be sent after `pushed`."""
        repo = self.checkout.repo
        # What this checkout has just read on the disk need not be read again.
        unread = sorted(each for each in versions if each not in self.checkout.screened)
        self._load_filters({path for path, _ in unread})
        found = {each for each in versions if self._by_name(each[0], exists=True)}
        for path, hold in self.holds.files.items():
            if hold.kind == DROPPED:
                texts = (hold.found and hold.found.oid, hold.checked)
                found |= {(path, oid) for oid in texts if oid and (path, oid) in versions}
        leaks = {}
        contents = read_raw_blobs(repo, [oid for _, oid in unread])
        for (path, oid), data in zip(unread, contents, strict=True):
            is_plain = data and not data.startswith(ENCRYPTED)
            is_too_large = len(data) > self.checkout.settings.limits_sync
            if is_too_large or (is_plain and encrypts(self._filters.get(path))):
                found.add((path, oid))
            leaks[path, oid] = self.leaks_in(path, data)
        if found:
            found -= {(path, blob.oid) for path, blob in repo.blobs(pushed).items()}
        return found | self._unpublished(leaks).keys()

    def local_among(self, paths: Iterable[str]) -> set[str]:
        """Return the files that are meant to stay on this machine, whatever has been allowed."""
        return {path for path in paths if self._is_local(path) or _has_keys(path)}

    def leaks_in(self, path: str, data: bytes) -> list[Leak]:
        """Return the secrets in a file that the user has not allowed."""
        if self.checkout.settings.sync_mode != "git" or encrypts(self._filters.get(path)):
            return []
        leaks = find_leaks(path, data, self._purged)
        if self.checkout.location.source.is_team:
            leaks += find_personal(path, data, self.checkout.settings.privacy_patterns)
        if not leaks:
            self.checkout.screened.add((path, blob_id(data)))
        return [leak for leak in leaks if leak.fingerprint not in self.holds.allowed_secrets]

    def _unpublished(self, leaks: Mapping[K, list[Leak]]) -> dict[K, list[Leak]]:
        known = published(self.checkout, [leak for some in leaks.values() for leak in some])
        rest = {key: [leak for leak in some if leak not in known] for key, some in leaks.items()}
        return {key: some for key, some in rest.items() if some}

    def _read(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes | None]]:
        for path in paths:
            file = self.checkout.root / path
            if os.path.isfile(file) and not os.path.islink(file):
                yield path, read_if_there(file)

    def _load_filters(self, paths: set[str]) -> None:
        unknown = {path for path in paths - self._filters.keys() if is_safe(path)}
        found = attributes(self.checkout.repo, unknown)
        self._filters |= {path: found.get(path, {}).get("filter") for path in unknown}

    def _by_name(self, path: str, *, exists: bool) -> Verdict | None:
        if path != VAULT_CONFIG and self._is_local(path):
            return verdicts.LOCAL_ONLY
        if exists and _has_keys(path) and path not in self.holds.allowed_paths:
            return verdicts.key_file(path)
        return None

    def _by_place(self, path: str) -> Verdict | None:
        if self.holds.was_ignored(path):
            return verdicts.no_longer_ignored(path)
        for folder in reversed(folders_of(path)):
            if os.path.lexists(self.checkout.root / folder / ".git"):
                return verdicts.in_repository(folder)
        return None

    def _by_filter(self, path: str) -> Verdict | None:
        # A conflict copy is guarded like the file that it is a copy of.
        original = original_of(path)
        name, wanted = self._filters.get(path), self._filters.get(original)
        if name and not is_set_up(self.checkout.repo, name):
            reason = f"it needs the git filter {name}, which is not set up here"
            hint = "run `git-crypt unlock`" if encrypts(name) else "install the filter"
            return Verdict(NO_FILTER, reason, hint)
        if wanted and not name:
            reason = f"it is a copy of {original}, but the filter {wanted} does not cover it"
            return Verdict(BLOCKED, reason, "cover it in .gitattributes, or remove it")
        return None

    def _by_file(self, path: str) -> Verdict | None:
        file = self.checkout.root / path
        limit = self.checkout.settings.limits_sync
        if not is_safe(path):
            return verdicts.UNSAFE_NAME
        if not os.path.isfile(file) or os.path.islink(file):
            return None
        if not os.access(file, os.R_OK):
            return Verdict(BLOCKED, "it cannot be read", "check its permissions")
        if encrypts(self._filters.get(path)) and (read_if_there(file) or b"").startswith(ENCRYPTED):
            return Verdict(BLOCKED, "it is still encrypted on disk", "run `git-crypt unlock`")
        try:
            return verdicts.too_large(limit) if file.stat().st_size > limit else None
        except OSError:
            return None
