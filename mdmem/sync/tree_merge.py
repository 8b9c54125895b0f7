"""Merging two commits without touching the working tree."""

import re
from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from typing import NamedTuple

from mdmem.files.patterns import fold
from mdmem.merge.files import Merged, merge_file
from mdmem.merge.kinds import DELETE_EDIT, TWO_FILES, TWO_PLACES
from mdmem.notes.copies import copy_name
from mdmem.notes.document import parse_note
from mdmem.notes.names import is_note, is_safe
from mdmem.sync.content import read_blobs, store_blob
from mdmem.sync.messages import Mark
from mdmem.sync.repo import Blob, Repo


class Version(NamedTuple):
    path: str
    blob: Blob


class Clash(NamedTuple):
    """A clash is something that a merge kept twice. A side is None where it deleted the file."""

    mark: Mark
    base: Version | None
    sides: tuple[Version | None, Version | None]


@dataclass
class TreeMerge:
    edits: dict[str, Blob | None] = field(default_factory=dict)
    """What turns the first commit's tree into the merged one."""
    clashes: list[Clash] = field(default_factory=list)
    merged: list[str] = field(default_factory=list)
    """The paths that both sides changed."""


class Settled(NamedTuple):
    """What a merge needs to know of the conflicts that its sides have settled."""

    paths: tuple[set[str], set[str]] = (set(), set())
    """The files that each side settled by a command, which may have left them unchanged."""
    disputed: Container[str] = ()
    """Those that both settled, differently."""
    reopened_base: Callable[[str, bytes, bytes, bytes], bytes | None] = lambda *versions: None
    """Given a path, its base and its sides, the base as it was before its conflicts."""


def common_base(repo: Repo, a: str, b: str, bases: list[str] | None = None) -> str | None:
    """Return one base for two commits. Several are merged, as picking one undoes deletions."""
    bases = repo.merge_bases(a, b) if bases is None else bases
    base = next(iter(bases), None)
    for other in bases[1:]:
        assert base
        merge = merge_trees(repo, common_base(repo, base, other), base, other)
        base = repo.commit([base, other], merge.edits, "Merge base\n", when=86400)
    return base


class _Side:
    """What one side did: the fate of each file of the base that it changed, and its new files."""

    def __init__(self, repo: Repo, base: str | None, commit: str | None, settled: set[str]) -> None:
        self.before: dict[str, Version] = {}
        self.fate: dict[str, Version | None] = {}
        self.added: dict[str, Version] = {}
        for source, path, old, new in repo.diff(base, commit, renames=True):
            if old:
                self.before[source] = Version(source, old)
                self.fate[source] = new and Version(path, new)
            elif new:
                self.added[path] = Version(path, new)
        # Choosing to keep a file counts as a change to it.
        for path, blob in repo.blobs(base, settled - self.before.keys()).items():
            self.before[path] = self.fate[path] = Version(path, blob)

    @property
    def versions(self) -> dict[str, Blob]:
        return dict([*filter(None, self.fate.values()), *self.added.values()])


def merge_trees(
    repo: Repo,
    base: str | None,
    a: str,
    b: str | None,
    is_hidden: Callable[[str], bool] = lambda path: False,
    settled: Settled | None = None,
) -> TreeMerge:
    """Merge `b` into `a`. Of two places that a note was moved to, one that `is_hidden` wins."""
    settled = settled or Settled()
    sides = (_Side(repo, base, a, settled.paths[0]), _Side(repo, base, b, settled.paths[1]))
    return _Merger(repo, sides, is_hidden, settled).run()


class _Claim(NamedTuple):
    version: Version
    side: int


class _Merger:
    def __init__(
        self,
        repo: Repo,
        sides: tuple[_Side, _Side],
        is_hidden: Callable[[str], bool],
        settled: Settled,
    ) -> None:
        self.repo = repo
        self.sides = sides
        self.is_hidden = is_hidden
        self.settled = settled
        self.result = TreeMerge()
        self.claims: dict[str, list[_Claim]] = defaultdict(list)
        self.tree: dict[str, Blob] = {}

    def run(self) -> TreeMerge:
        a, b = self.sides
        shared = a.fate.keys() & b.fate.keys()
        for number, side in enumerate(self.sides):
            self._follow_ids(side, shared)
            alone = (fate for source, fate in side.fate.items() if source not in shared)
            for version in (*filter(None, alone), *side.added.values()):
                self.claims[version.path].append(_Claim(version, number))
        for source in sorted(shared):
            self._changed_by_both(a.before[source], a.fate[source], b.fate[source])
        for path, claims in sorted(self.claims.items()):
            first, *others = sorted(claims)
            blob = first.version.blob
            for other in others:
                pair = (first.version._replace(blob=blob), other.version)
                blob = self._merge(path, None, pair if first.side <= other.side else pair[::-1])
            self.tree[path] = blob
        self._part_twins()
        held = {path: v.blob for path, v in b.before.items() if path not in a.fate} | a.versions
        wanted: dict[str, Blob | None] = {**dict.fromkeys(held), **self.tree}
        self.result.edits = {path: blob for path, blob in wanted.items() if blob != held.get(path)}
        return self.result

    def _read(self, *versions: Version) -> list[bytes]:
        return list(read_blobs(self.repo, [(path, blob.oid) for path, blob in versions]))

    def _follow_ids(self, side: _Side, shared: set[str]) -> None:
        """Correct git's guess at renames, which goes by likeness, with the ids that notes have."""

        def ids(versions: list[Version]) -> dict[str, str | None]:
            notes = [v for v in versions if is_note(v.path) and v.blob.is_file and is_safe(v.path)]
            texts = zip(notes, self._read(*notes), strict=True)
            return {v.path: parse_note(v.path, data).id for v, data in texts}

        moved = sorted(s for s in shared if not (fate := side.fate[s]) or fate.path != s)
        old = {path: uid for path, uid in ids([side.before[s] for s in moved]).items() if uid}
        if not old:
            return
        renamed = {fate.path: (s, fate) for s, fate in side.fate.items() if fate and fate.path != s}
        new = ids([*side.added.values(), *(fate for _, fate in renamed.values())])
        for path, (source, version) in renamed.items():
            uid = new.get(path)
            if uid and uid != old.get(source) and (source in old or uid in old.values()):
                side.fate[source], side.added[path] = None, version
        for source, uid in old.items():
            heirs = [path for path in sorted(side.added) if new.get(path) == uid]
            if heirs and side.fate[source] is None:
                side.fate[source] = side.added.pop(heirs[0])

    def _changed_by_both(self, base: Version, a: Version | None, b: Version | None) -> None:
        if a and b:
            moved_to = {a.path, b.path}
            if base.path not in self.settled.disputed:
                moved_to -= {base.path}
            hidden = set(filter(self.is_hidden, moved_to))
            path = min(hidden or moved_to, default=base.path)
            if hidden and hidden != moved_to:
                self.result.clashes.append(Clash(Mark(TWO_PLACES, path), base, (a, b)))
            merged = Version(path, self._merge(path, base, (a, b)))
            self.claims[path].append(_Claim(merged, 0))
        elif survivor := a or b:
            self.claims[survivor.path].append(_Claim(survivor, 0 if a else 1))
            self.result.merged.append(survivor.path)
            self.result.clashes.append(Clash(Mark(DELETE_EDIT, survivor.path), base, (a, b)))

    def _merge(self, path: str, base: Version | None, sides: tuple[Version, Version]) -> Blob:
        a, b = (side.blob for side in sides)
        if a == b:
            return a
        self.result.merged.append(path)
        if base and base.blob in (a, b) and base.path not in self.settled.disputed:
            return b if base.blob == a else a
        if a.is_file and b.is_file and is_safe(path):
            old = base if base and base.blob.is_file else None
            old, merged = self._merge_contents(path, old, sides)
            if merged:
                if merged.clash:
                    self.result.clashes.append(Clash(Mark(merged.clash, path), old, sides))
                mode = b.mode if old and a.mode == old.blob.mode else a.mode
                return store_blob(
                    self.repo, path, merged.data, mode if old else min(a.mode, b.mode)
                )
        keeps, copied = sorted((a, b))
        self._copy(path, path, copied, base, sides)
        return keeps

    def _merge_contents(
        self, path: str, base: Version | None, sides: tuple[Version, Version]
    ) -> tuple[Version | None, Merged | None]:
        """Return the base that the two files were merged against, and the result."""
        one, other, *old = self._read(*sides, *filter(None, [base]))
        if base is None:
            return None, merge_file(path, None, one, other)
        disputed = base.path in self.settled.disputed
        reopened = self.settled.reopened_base(base.path, old[0], one, other)
        if reopened is not None:
            merged = merge_file(path, reopened, one, other)
            if disputed or (merged and merged.clash):
                blob = store_blob(self.repo, base.path, reopened, base.blob.mode)
                return Version(base.path, blob), merged
        if disputed:
            return None, merge_file(path, None, one, other)
        return base, merge_file(path, old[0], one, other)

    def _copy(
        self,
        keeper: str,
        path: str,
        blob: Blob,
        base: Version | None,
        sides: tuple[Version, Version],
    ) -> None:
        copy = copy_name(path, blob.oid)
        self.tree[copy] = blob
        self.result.clashes.append(Clash(Mark(TWO_FILES, keeper, copy), base, sides))

    def _part_twins(self) -> None:
        """Rename a file that would clash, on some system, with a path from the other side."""
        known = [side.versions for side in self.sides]
        rivals: dict[str, list[str]] = defaultdict(list)
        for path in sorted(self.tree):
            for folder in re.finditer("/", path):
                rivals[fold(path[: folder.start()])].append(path)
        for path in sorted(self.tree):
            name = fold(path)
            # Twins that one machine holds together were made on purpose.
            apart = (
                r for r in rivals[name] if not any(r in side and path in side for side in known)
            )
            if (keeper := next((r for r in apart if r in self.tree), None)) is None:
                rivals[name].append(path)
                continue
            pair = (Version(keeper, self.tree[keeper]), Version(path, self.tree.pop(path)))
            self._copy(keeper, path, pair[1].blob, None, pair if keeper in known[0] else pair[::-1])
