"""What a rewrite of the remote's history took out, and whether that was meant."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from mdmem.privacy.secrets import find_secrets
from mdmem.sync import messages
from mdmem.sync.content import read_blob, read_blobs
from mdmem.sync.gate.fingerprints import fingerprint
from mdmem.sync.gate.gate import Version
from mdmem.sync.gate.leaks import encoding_of
from mdmem.sync.history import Commit, log
from mdmem.sync.push.replay import versions_in
from mdmem.sync.repo import Repo

MARKER = "[purged]"
# The others are what git-filter-repo and BFG write, and what people choose in their place.
_MARKERS = re.compile(r"\[purged\]|\*\*\*REMOVED\*\*\*|[\[<]?REDACTED[\]>]?", re.I)


@dataclass
class Dropped:
    lost: set[str] = field(default_factory=set)
    """The files that lost text for no reason that can be seen."""
    notes: dict[str, str] = field(default_factory=dict)
    """The files that were purged, with their text."""
    earlier_notes: set[str] = field(default_factory=set)
    """The text of each of their versions."""
    texts: set[str] = field(default_factory=set)
    """The secrets that were taken out of files."""


def purged_names(commits: Sequence[Commit]) -> set[str]:
    """Return the fingerprints of the paths that these commits say were purged."""
    return {value for each in commits for key, value in each.trailers if key == messages.PURGED}


def find_dropped(repo: Repo, old: str, new: str, commits: Sequence[Commit]) -> Dropped:
    """Compare the remote's `old` head with its `new` one, which `commits` lead to.

    A version that the new history also has was changed afterwards, by ordinary work.
    """
    versions: dict[str, set[str]] = defaultdict(set)
    for commit in commits:
        for source, path, before, after in commit.changes:
            versions[source] |= {before.oid} if before and before.is_file else set()
            versions[path] |= {after.oid} if after and after.is_file else set()
    purged = purged_names(commits)
    dropped = Dropped()
    for source, path, before, after in repo.diff(old, new, renames=True):
        oids = versions[source] | ({after.oid} if after and after.is_file else set())
        if not before or not before.is_file or before.oid in oids:
            continue
        text = _text(read_blob(repo, source, before.oid))
        if fingerprint(source) in purged:
            dropped.notes[source] = text
            continue
        kept: set[str] = set()
        for data in read_blobs(repo, [(path, oid) for oid in sorted(oids)]):
            kept.update(_text(data).splitlines())
        if not _explain(text, kept, dropped.texts) or not oids:
            dropped.lost.add(source)
    return dropped


def add_purged_past(repo: Repo, dropped: Dropped, old: str, commits: Sequence[Commit]) -> None:
    """Add what a purge took from earlier versions. People often remove a secret before purging."""
    before, after = versions_in(log(repo, old, f"^{commits[0].id}")), versions_in(commits)
    purged = purged_names(commits)
    kept: dict[str, set[str]] = defaultdict(set)
    for path, text in _texts(repo, after - before):
        kept[path].update(text.splitlines())
    for path, text in _texts(repo, before - after):
        if fingerprint(path) in purged:
            dropped.earlier_notes.add(text)
        dropped.texts |= replaced_texts(text, kept[path])


def replaced_texts(text: str, kept: set[str]) -> set[str]:
    """Return what `text` has in the places where the `kept` lines have a marker."""
    marked = (line for line in kept if MARKER in line)
    # A line that is nothing but a marker could stand for any other.
    telling = sorted((line for line in marked if _MARKERS.sub("", line).strip()), key=len)[::-1]
    lines = (line for line in text.splitlines() if line not in kept)
    return {found for line in lines if (found := next(_replaced_in(line, telling), None))}


def _texts(repo: Repo, versions: Collection[Version]) -> Iterator[tuple[str, str]]:
    """Yield the path and the text of each version."""
    ordered = sorted(versions)
    for (path, _), data in zip(ordered, read_blobs(repo, ordered), strict=True):
        yield path, _text(data)


def _text(data: bytes) -> str:
    return data.decode(encoding_of(data), "replace")


def _explain(text: str, kept: set[str], secrets: set[str]) -> bool:
    """Add the secrets in the lines that `kept` lacks to `secrets`. Say whether each had one."""
    lines = text.splitlines()
    missing = [line for line in lines if line.strip() and line not in kept]
    marked = sorted(filter(_MARKERS.search, kept.difference(lines)), key=len, reverse=True)
    spans = find_secrets(text) if missing else []
    found = {line for start, end, _ in spans for line in text[start:end].splitlines() if line}
    explained = True
    for line in missing:
        replaced = next(_replaced_in(line, marked), None)
        own = {replaced} if replaced else {secret for secret in found if secret in line}
        secrets |= own
        explained = explained and bool(own)
    return explained


def _replaced_in(line: str, marked: Sequence[str]) -> Iterator[str]:
    """Yield the text that a marker stands for, for each marked line that `line` may have become."""
    for candidate in marked:
        first, second, *rest = _MARKERS.split(candidate)
        last = rest[-1] if rest else second
        if line.startswith(first) and line.endswith(last):
            middle = line[len(first) : len(line) - len(last)]
            yield middle.partition(second)[0] if rest and second else middle
