"""The notes behind a place in code: those tied to it, and the sessions that wrote its lines.

`docs/benchmarks.md` has the measurement behind the weights.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from mdmem.access.snapshot import Snapshot
from mdmem.anchors.anchors import (
    Anchor,
    glob_matches,
    is_glob,
    locate,
    parse_anchor,
    parse_fingerprints,
)
from mdmem.anchors.checkout import fingerprints_in, inside
from mdmem.anchors.commits import CodeChange, CommitIndex
from mdmem.anchors.fingerprints import DISTINCT_CHARACTERS, fingerprint, thinned
from mdmem.anchors.symbols import Span
from mdmem.config.sources import REPO_DOCS, slot_of
from mdmem.notes.metadata import Metadata
from mdmem.projects.focus import Focus
from mdmem.projects.moves import staged_source
from mdmem.projects.staleness import LEAST_MOVED_LINES, parts_of

# A note that someone tied to the code comes before any session, and the closer tie first.
ON_LINES, ON_FILE, ON_FOLDER = 5.0, 4.0, 3.0
ELSEWHERE_IN_FILE = 0.2
# Only a decision that gives the file's whole path is worth telling an agent of unasked.
DOC_ON_FILE, DOC_ON_ENDING, DOC_ON_FOLDER, DECISION_FACTOR = 0.5, 0.2, 0.1, 4
CHANGED_LINE_WEIGHT = 3.0
NEIGHBOUR_WEIGHT = 0.4
LINES_WEIGHT = 2.5
# One line of many already says much, so a share counts by its root.
SHARE_POWER = 0.3
FILE_WEIGHT = 1.0
MOST_LINES = 400
MOST_OTHER_FILES = 3
# Commits soon after a session are of its work. So is the first within a week.
SOON_SECONDS = 1200
LATEST_SECONDS = 7 * 86400


class Reason(NamedTuple):
    score: float
    text: str


def _sessions_in(notes: Snapshot) -> frozenset[int]:
    return notes.cached("sessions", lambda: frozenset(notes.of_type("session")))


def oldest_tie(notes: Snapshot) -> str | None:
    """Return the date of the project's oldest note on code. Earlier commits can have none."""

    def find() -> str | None:
        metadata, entries = notes.metadata(), notes.entries()
        members = notes.of_this_project()
        tied = (key for key in members if key in metadata and metadata[key].files)
        return min(
            (entries[key].date[:10] + "T00:00:00Z" for key in tied),
            default=None,
        )

    return notes.cached(("oldest tie", notes.scope.project), find)


class CodeNotes:
    """It finds the notes behind one `Focus`, among all that the caller may see."""

    def __init__(self, notes: Snapshot, commits: CommitIndex | None, focus: Focus) -> None:
        self.notes = notes
        self.commits = commits
        self.focus = focus
        self.names = [focus.file]
        """The file's name, and those that it had before."""
        if commits:
            self.names += staged_source(commits.repository, focus.file)
            self.names += commits.earlier_names(self.names[-1])
        self.sessions = _sessions_in(notes)

    def reasons(self) -> dict[int, Reason]:
        found = self._session_reasons() | self._doc_reasons()
        for key in self._maybe_tied():
            if reason := self._tie_of(key, self.notes.metadata_of(key)):
                found[key] = reason
        return found

    def _having(self, names: Iterable[str]) -> set[int]:
        return {key for name in names for key in self.notes.having("=files", name)}

    # The repository's docs

    def _doc_reasons(self) -> dict[int, Reason]:
        """Return the docs that name the file. Most only mention it, so decisions lead."""
        file = self.focus.file
        endings = [file[at + 1 :] for at, letter in enumerate(file) if letter == "/"]
        named = [
            *((f"{each}/", DOC_ON_FOLDER, f"names {each}/") for each in sorted(self._folders)),
            *((name, DOC_ON_ENDING, f"names {name}") for name in endings),
            *((name, DOC_ON_FILE, "names this file") for name in self.names),
        ]
        found = {}
        for name, weight, text in named:
            for key in self.notes.having("names file", name):
                is_decision = self.notes.entries_of([key])[key].type == "decision"
                if is_decision or weight > DOC_ON_FOLDER:
                    found[key] = Reason(weight * (DECISION_FACTOR if is_decision else 1), text)
        return found

    # Notes that someone has tied to code

    @cached_property
    def _marks(self) -> list[str]:
        return [fingerprint(line) for line in self.focus.lines]

    @cached_property
    def _folders(self) -> set[str]:
        """The folders above the file, and the earlier names of any that was renamed."""
        root = self.notes.scope.workspace.root
        own, *earlier = (
            {name[:at] for at, letter in enumerate(name) if letter == "/"} for name in self.names
        )
        return own.union(
            each for folders in earlier for each in folders if root and not (root / each).exists()
        )

    def _maybe_tied(self) -> set[int]:
        """Return the notes that name the file or a folder of it, or have one of its lines."""
        folders = self._folders
        keys = self._having([*self.names, ".", *folders, *(f"{each}/" for each in folders)])
        by_mark, irregular = self.notes.cached("anchors", lambda: _irregular_ties(self.notes))
        for name, naming in irregular.items():
            if name == self.focus.file or (is_glob(name) and glob_matches(name, self.focus.file)):
                keys |= naming
        if by_mark:
            counts = Counter(key for mark in set(self._marks) for key in by_mark.get(mark, ()))
            keys |= {key for key, count in counts.items() if count >= LEAST_MOVED_LINES}
        return keys - self.sessions

    def _tie_of(self, key: int, metadata: Metadata) -> Reason | None:
        focus = self.focus
        is_here = self.notes.is_about_here(key)
        reasons = list(self._parts_in_focus(metadata)) if is_here else []
        parted = {part.file for part in parts_of(metadata, inferred=False)}
        is_global = self.notes.project_of(key) is None
        for name in (each for each in metadata.files if each not in parted):
            if is_glob(name):
                # A global note on `*.sql` is about every project.
                is_general = is_global and "/" not in name.removeprefix("**/")
                if (is_here or is_general) and glob_matches(name, focus.file):
                    reasons.append(Reason(ON_FOLDER, f"is about {name}"))
            elif is_here and name in self.names:
                reasons.append(Reason(ON_FILE, "is about this file"))
            elif is_here and (name == "." or name.rstrip("/") in self._folders):
                reasons.append(Reason(ON_FOLDER, f"is about {name.rstrip('/')}/"))
        return max(reasons, default=None)

    def _parts_in_focus(self, metadata: Metadata) -> Iterator[Reason]:
        focus = self.focus
        replaced = set(map(fingerprint, focus.replaced))
        for part, marks in parts_of(metadata).items():
            found = locate(part, marks, focus.lines)
            is_own_file = part.file in self.names
            if not is_own_file and not (found.is_mostly_there and self._has_left(part, marks.own)):
                continue
            span = found.span
            is_in_focus = span and (not focus.spans or any(map(span.overlaps, focus.spans)))
            if is_in_focus or replaced.intersection(marks.own):
                lines = _lines(span) if span else "these lines"
                yield Reason(ON_LINES, f"is about {part.symbol or lines}")
            elif not span:
                yield Reason(ON_FOLDER, f"was about {part}")
            else:
                yield Reason(ELSEWHERE_IN_FILE, f"is about {_lines(span)}")

    def _has_left(self, part: Anchor, marks: Sequence[str]) -> bool:
        """Say whether lines were moved out of a file, and not only copied."""
        root = self.notes.scope.workspace.root
        if not root:
            return not self.notes.scope.workspace.elsewhere
        return len(fingerprints_in(inside(root, part.file)).intersection(marks)) < len(marks) / 2

    # Sessions

    def _session_reasons(self) -> dict[int, Reason]:
        on_file = set(filter(self.notes.is_about_here, self._having(self.names) & self.sessions))
        shares = self._line_shares(on_file)
        found = {}
        for key in on_file | shares.keys():
            score = LINES_WEIGHT * shares.get(key, 0) ** SHARE_POWER
            if key in on_file:
                # Little follows from a file that every session edits, or a session of many files.
                others = len(on_file) + len(self.notes.metadata_of(key).files) - 2
                score += FILE_WEIGHT / math.log2(others + 2)
            text = "worked on these lines" if key in shares else "edited this file"
            found[key] = Reason(score, text)
        return found

    def _weights(self) -> dict[str, float]:
        """Return the weight of each line in focus. One that the file repeats says less."""
        focus = self.focus
        shown = [line for span in focus.spans for line in span.of(focus.lines)]
        repeats = Counter(self._marks)
        weights: dict[str, float] = {}
        for lines, weight in (
            (thinned(shown if focus.spans else focus.lines, MOST_LINES), 1.0),
            (focus.replaced[:MOST_LINES], CHANGED_LINE_WEIGHT),
        ):
            marks = (fingerprint(line, DISTINCT_CHARACTERS) for line in lines)
            weights |= {mark: weight / max(repeats[mark], 1) for mark in marks if mark}
        return weights

    def _line_shares(self, on_file: set[int]) -> dict[int, float]:
        """Return the share of the lines in focus that each session wrote, or worked beside."""
        if not self.sessions:
            return {}
        weights = self._weights()
        touched: dict[int, dict[str, float]] = defaultdict(dict)
        if self.commits:
            for key, mark, weight in self._through_commits(self.commits, weights):
                touched[key][mark] = max(touched[key].get(mark, 0), weight)
        for key in on_file:
            for mark in weights.keys() & (self.notes.metadata_of(key).lines_written or "").split():
                touched[key][mark] = 1.0
        total = sum(weights.values())
        return {
            key: sum(weights[mark] * weight for mark, weight in marks.items()) / total
            for key, marks in touched.items()
        }

    def _through_commits(
        self, commits: CommitIndex, weights: Mapping[str, float]
    ) -> Iterator[tuple[int, str, float]]:
        """Yield a session, a line that one of its commits has, and how much that says."""
        rows = commits.changes_with(weights)
        files_with: dict[str, set[str]] = defaultdict(set)
        for mark, _, change in rows:
            files_with[mark].add(change.file)
        # Lines that only one other file has had were moved from there.
        sources = Counter(
            min(others)
            for files in files_with.values()
            if len(others := files - {*self.names}) == 1
        )
        moved = [name for name, count in sources.most_common(MOST_OTHER_FILES) if count > 2]
        owners: dict[CodeChange, list[int]] = {}
        for name in (*self.names, *moved):
            owners |= self._sessions_of(commits.changes_of(name), name)
        for mark, is_added, change in rows:
            for key in owners.get(change, ()):
                yield key, mark, 1.0 if is_added else NEIGHBOUR_WEIGHT

    def _sessions_of(self, changes: list[CodeChange], name: str) -> dict[CodeChange, list[int]]:
        """Tell each of a file's changes by the session that made its commit, or else by time."""
        keys = filter(self.notes.is_about_here, self._having([name]) & self.sessions)
        entries = self.notes.entries()
        times = [change.time for change in changes]
        by_time: dict[CodeChange, list[int]] = defaultdict(list)
        made: dict[str, int] = {}
        for key in keys:
            made |= {commit[:7]: key for commit in self.notes.metadata_of(key).commits}
            start, end = map(_seconds, (entries[key].date, entries[key].updated))
            first, after = bisect_left(times, min(start, end)), bisect_left(times, end)
            last = bisect_right(times, end + SOON_SECONDS)
            if first == last and after < len(times) and times[after] < end + LATEST_SECONDS:
                last += 1
            for change in changes[first:last]:
                by_time[change].append(key)
        return by_time | {c: [made[c.commit[:7]]] for c in changes if c.commit[:7] in made}


def _lines(span: Span) -> str:
    return f"line {span.first}" if span.first == span.last else f"lines {span.first}-{span.last}"


def _seconds(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


def _irregular_ties(notes: Snapshot) -> tuple[dict[str, set[int]], dict[str, set[int]]]:
    """Return the notes by each fingerprint of their anchors, and by each glob or typed anchor."""
    by_mark: dict[str, set[int]] = defaultdict(set)
    by_name: dict[str, set[int]] = defaultdict(set)
    sessions = _sessions_in(notes)
    for key, metadata in notes.metadata().items():
        if not metadata.files or key in sessions or slot_of(key) == REPO_DOCS.slot:
            continue
        for marks in ((metadata.anchors or {}) | (metadata.inferred_anchors or {})).values():
            for mark in parse_fingerprints(marks).own:
                by_mark[mark].add(key)
        for name in metadata.files:
            if is_glob(name) or ":" in name or "#" in name:
                by_name[parse_anchor(name).file].add(key)
    return by_mark, by_name
