"""Whether the code that a note is about has changed enough to put the note in doubt.

Content is compared, not commits: agents save before they commit, and squash merges drop commits.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mdmem.anchors.anchors import (
    SUBSTANTIAL_SHARE,
    Anchor,
    Fingerprints,
    Found,
    is_glob,
    locate,
    parse_anchor,
    parse_fingerprints,
)
from mdmem.anchors.checkout import fingerprints_in, inside, lines_of, read_file, split_code, stamp
from mdmem.anchors.fingerprints import fingerprint
from mdmem.git.repository import Repository
from mdmem.notes.metadata import Metadata
from mdmem.projects.moves import changed_since, holds, moved_file
from mdmem.projects.questions import question
from mdmem.projects.workspace import Workspace
from mdmem.results.projects import StaleFile

if TYPE_CHECKING:
    from mdmem.projects.scope import Scope

MOST_FILES = 100
# Fewer lines than this, in another file, may be there by chance.
LEAST_MOVED_LINES = 2
TIES = ("files", "hashes", "anchors", "inferred_anchors", "commit", "repo")
_OID = re.compile(r"[0-9a-f]{7,64}")


def is_about_here(scope: Scope, path: str, metadata: Metadata) -> bool:
    in_project = scope.project is not None and scope.projects.owner(path) == scope.project
    return scope.workspace.is_one_of((metadata.repo,)) if metadata.repo else in_project


def is_record(metadata: Metadata) -> bool:
    """Say whether it only lists what a session touched, and so makes no claim about the files."""
    has_claim = metadata.hashes or metadata.commit or metadata.repo
    return metadata.auto or bool(metadata.agent and not has_claim)


def ties_of(metadata: Metadata) -> dict[str, Any]:
    """Return the fields that tie a note to code, which is all that a checkout is told of it."""
    return {key: getattr(metadata, key) for key in TIES}


def parts_of(metadata: Metadata, *, inferred: bool = True) -> dict[Anchor, Fingerprints]:
    """Return the lines and symbols that a note is about, with their fingerprints if it has any.

    One that was typed into `files` has none.
    """
    typed = (name for name in metadata.files if name not in (metadata.hashes or ()))
    named = dict.fromkeys(typed, "") | (metadata.anchors or {})
    if inferred:
        named |= metadata.inferred_anchors or {}
    files = {parse_anchor(name).file for name in metadata.files}
    parts = {parse_anchor(name): parse_fingerprints(marks) for name, marks in named.items()}
    return {part: marks for part, marks in parts.items() if part.is_part and part.file in files}


class Place(NamedTuple):
    """The file in which an anchor's lines are now."""

    file: str
    found: Found


def _place_in(repository: Repository, name: str, part: Anchor, marks: Fingerprints) -> Place:
    return Place(name, locate(part, marks, lines_of(inside(repository.root, name))))


@lru_cache(maxsize=1024)
def _moved_part(
    repository: Repository, commit: str | None, part: Anchor, marks: Fingerprints, stamps: object
) -> Place | None:
    """Look for lines in every changed file. That is slow, so only new `stamps` repeat it."""

    def has_most(name: str) -> bool:
        there = fingerprints_in(inside(repository.root, name))
        return name != part.file and len(there.intersection(marks.own)) > len(marks.own) / 2

    names = filter(has_most, changed_since(repository, commit))
    places = (_place_in(repository, name, part, Fingerprints(marks.own)) for name in names)
    moved = (place for place in places if place.found.is_mostly_there)
    return min(moved, key=lambda place: place.found.lost, default=None)


class TiedCode:
    """The code that one note is tied to, as it is in a checkout now."""

    def __init__(self, repository: Repository, metadata: Metadata) -> None:
        self.repository = repository
        self.metadata = metadata
        self.commit = metadata.commit if _OID.fullmatch(metadata.commit or "") else None
        self.parts = parts_of(metadata)

    @property
    def whole_files(self) -> list[str]:
        """The names in `files` of which the note has no part in particular."""
        parted = {part.file for part in self.parts} | set(map(str, self.parts))
        return [name for name in self.metadata.files[:MOST_FILES] if name not in parted]

    def present_name(self, name: str) -> str | None:
        """Return what a file is called now, or None if it is gone."""
        file = inside(self.repository.root, name)
        if is_glob(name) or file is None or file.exists():
            return name
        return moved_file(self.repository, name, self._blob_of(name), self.commit)

    def place_of(self, part: Anchor) -> Place:
        """Follow lines or a symbol within their file, or to the one that they were moved to."""
        marks = self.parts[part]
        place = _place_in(self.repository, self.present_name(part.file) or part.file, part, marks)
        found = place.found
        stays = found.span if part.symbol else found.is_mostly_there
        if stays or found.total < (1 if part.symbol else LEAST_MOVED_LINES):
            return place
        files = (inside(self.repository.root, place.file), self.repository.git_dir / "index")
        stamps = tuple(map(stamp, files))
        return _moved_part(self.repository, self.commit, part, marks, stamps) or place

    def stale(self) -> Iterator[StaleFile]:
        for part in self.parts:
            place = self.place_of(part)
            if place.found.is_rewritten:
                moved_to = place.file if place.file != part.file else None
                yield StaleFile(str(part), "changed" if place.found.span else "gone", moved_to)
        for name in self.whole_files:
            if stale := self._stale_file(name):
                yield stale

    def _stale_file(self, name: str) -> StaleFile | None:
        never_existed = self.metadata.repo and name not in (self.metadata.hashes or ())
        present = self.present_name(name)
        if present is None:
            return None if never_existed else StaleFile(name, "gone")
        file = inside(self.repository.root, present)
        if not file or not file.is_file() or not (blob := self._blob_of(name)) or holds(file, blob):
            return None
        change = _change(self.repository, blob, self.commit, name, file, stamp(file))
        if change and not change.is_substantial:
            return None
        amount = (change.added, change.removed) if change else (None, None)
        if present != name:
            return StaleFile(name, "moved", present, *amount)
        return StaleFile(name, "changed", None, *amount)

    def _blob_of(self, name: str) -> str:
        blob = (self.metadata.hashes or {}).get(name, "")
        return blob if _OID.fullmatch(blob) else _blob_at(self.repository, self.commit, name)


def stale_files(scope: Scope, path: str, metadata: Metadata) -> list[StaleFile]:
    """Return the note's files, lines and symbols that have been rewritten or are gone.

    Nothing can be said outside the repository that the note is about.
    """
    if not metadata.files or is_record(metadata) or not scope.workspace.is_repository:
        return []
    if not is_about_here(scope, path, metadata):
        return []
    return stale_code(scope.workspace, ties_of(metadata))


@question(placeholder=[])
def stale_code(workspace: Workspace, ties: dict[str, Any]) -> list[StaleFile]:
    assert workspace.repository
    try:
        return list(TiedCode(workspace.repository, Metadata(**ties)).stale())
    except OSError:  # A file that cannot be read says nothing, and must not stop a briefing.
        return []


@question(placeholder=False)
def is_committed_since(workspace: Workspace, commit: str | None, files: Sequence[str]) -> bool:
    """Say whether the edits that an automatic handoff is about have been committed."""
    repository = workspace.repository
    if not repository or not files or not _OID.fullmatch(commit or ""):
        return False
    later = repository.ask("rev-list", "-1", f"{commit}..HEAD", "--", *files)
    return bool(later) and not repository.uncommitted(*files)


@lru_cache(maxsize=1024)
def _blob_at(repository: Repository, commit: str | None, name: str) -> str:
    if not commit:
        return ""
    return repository.ask("rev-parse", "-q", "--verify", f"{commit}:{name}").decode().strip()


class _Change(NamedTuple):
    """Counts of lines. White space, blank lines and bare brackets are not counted."""

    before: int
    added: int
    removed: int

    @property
    def is_substantial(self) -> bool:
        has_doubled = self.added >= self.before
        return has_doubled or self.removed >= self.before * SUBSTANTIAL_SHARE


def _counted(data: bytes) -> Counter[str]:
    return Counter(filter(None, map(fingerprint, split_code(data))))


@lru_cache(maxsize=1024)
def _change(
    repository: Repository, blob: str, commit: str | None, name: str, file: Path, version: object
) -> _Change | None:
    """Compare the file with its old text, or return None if that is unknown or is no text."""
    old = repository.ask("cat-file", "blob", blob)
    if not old and commit:
        # That version was never committed. The next one that was is nearest, and else the last.
        later = repository.ask("rev-list", f"{commit}..HEAD", "--", name).decode().split()
        old = repository.ask("cat-file", "blob", f"{later[-1] if later else commit}:{name}")
    if not old or b"\0" in old:
        return None
    before, after = _counted(old), _counted(read_file(file))
    return _Change(max(before.total(), 1), (after - before).total(), (before - after).total())
