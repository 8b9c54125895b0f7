"""What sharing some notes changes: in the team's vault, and in the user's own."""

import posixpath
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import PurePosixPath

from mdmem.access.change import Change
from mdmem.access.combined_view import with_sources
from mdmem.access.delivery import sharer_of
from mdmem.access.snapshot import Snapshot
from mdmem.access.source_views import TeamView
from mdmem.access.team_policy import check_shareable
from mdmem.access.view import VaultView
from mdmem.config.sources import OWN_VAULT, REPO_DOCS, Source
from mdmem.errors import MdmemError, invalid, over_limit
from mdmem.files.patterns import fold
from mdmem.files.state import read_if_there, short_hash
from mdmem.merge.values import LOSERS_KEY
from mdmem.notes.copies import covering
from mdmem.notes.document import Document, parse_note, scalars
from mdmem.notes.links import EMBED, Link
from mdmem.notes.metadata import SESSION_NOTE, metadata_of
from mdmem.notes.names import (
    as_on_disk,
    inside,
    is_attachment,
    is_portable,
    is_visible,
    without_suffix,
)
from mdmem.notes.splice import set_key
from mdmem.ops.attachments import Attachments
from mdmem.ops.link_repair import spelled_for, with_targets
from mdmem.ops.placement import free_path, new_project_folder, project_note
from mdmem.ops.relations import link_to
from mdmem.privacy.key_files import is_key_file
from mdmem.projects.caller import EVERY_PROJECT, Caller
from mdmem.projects.projects import GLOBAL_FOLDER, Project
from mdmem.search.graph import beside

# They tell of the user's sessions and machines, or of steps that sharing completes.
_PERSONAL_KEYS = (
    *("session", SESSION_NOTE, "machine", "lines_written"),
    *("proposed", "share_with", "superseded_by"),
)


def _refusal(message: str, hint: str) -> MdmemError:
    return MdmemError("private", message, hint)


def _id_for(note: Document) -> str:
    """Return an id for a note that has none. It is the same in a preview and in what is sent."""
    return "sh" + short_hash(f"{note.path}\n{note.body}".encode(), 10)


def _with_keys(note: Document, **keys: object) -> Document:
    for key, value in keys.items():
        if value is not None or note.key(key):
            note = parse_note(note.path, set_key(note, key, value).encode())
    return note


class SharePlan:
    def __init__(self, view: VaultView, team: TeamView, notes: Sequence[Document]) -> None:
        self._view, self._team = view, team
        self._sources = with_sources(view, wait=False)
        everywhere = view.settings.but(agents_cross_project=True)
        self._agent = view.as_caller(Caller("agent", project=EVERY_PROJECT), everywhere)
        self._files = Attachments(view)
        self.notes = list(notes)
        self.targets: dict[str, str] = {}
        """The path that each note gets in the team's vault."""
        self.projects: dict[str, Document] = {}
        """The notes that start a project there, by its repository."""
        self.new_files: dict[str, bytes] = {}
        """The files that the team does not have yet, by their paths there."""
        self.contents: dict[str, bytes] = {}
        """Every file that the notes link to, by its path here."""
        self.attached: dict[str, str] = {}
        """The path that each of those has in the team's vault."""
        self.warnings: list[str] = []
        self._replaced: dict[str, list[str]] = {}
        for note in self.notes:
            self._check(note)
            self.targets[note.path] = self._target(note)
        self._sources.catch_up()
        self.shared = self._sources.read(lambda notes: [self._shared(notes, n) for n in self.notes])

    # What may go

    def _check(self, note: Document) -> None:
        metadata = metadata_of(note)
        if not note.is_text:
            raise invalid(f"{note.path} is not UTF-8 text", "save it that way first")
        if metadata.repos is not None:
            raise invalid(f"{note.path} only makes its folder a project", "share the notes in it")
        if self._is_hidden_or_local(note.path) or not self._agent.load_if_there(note.path):
            message = f"{note.path} is private, hidden from agents, or local to this machine"
            raise _refusal(message, "copy what the team should know into another note")
        check_shareable(note.path, note.raw, b"", self._team.settings.privacy_patterns)

    def _is_hidden_or_local(self, path: str) -> bool:
        is_local = covering(self._view.settings.sync_local)
        return is_local(path) or self._agent.policy.hides_path(path)

    # Where it goes

    def _target(self, note: Document) -> str:
        """Return a path that tells nothing of the user's own folders."""
        team = self._team
        uid = note.id or _id_for(note)
        twins = map(team.load, team.read(lambda notes: _paths(notes, notes.having("id", uid))))
        if same := next((each for each in twins if each.title == note.title), None):
            return same.path  # An earlier share of it was cut short, or its copy was restored.
        project = self._view.scope.projects.owner(note.path)
        folder = posixpath.join(team.settings.notes_root, GLOBAL_FOLDER)
        path = (self._folder_of(project) if project else folder) + posixpath.basename(note.path)
        if not is_portable(path):
            raise invalid(f"not every system can hold the name {note.path}", "rename it first")
        taken = [*self.targets.values(), posixpath.join(posixpath.dirname(path), "project.md")]
        return free_path(team, path, *taken)

    def _folder_of(self, project: Project) -> str:
        """A project may join several repositories, and the team learns of only one."""
        claimed = map(self._team.scope.projects.claiming, project.repos)
        if known := next(filter(None, claimed), None):
            return known.folders[0]
        here = self._view.scope.workspace.identity
        identity = here if here and here in project.repos else next(iter(project.repos), None)
        if not identity:
            raise invalid(f"the project {project.name} has no repository", "link it to one")
        name = project.name if identity.startswith("root:") else identity.rpartition("/")[2]
        folder = new_project_folder(self._team, name.removeprefix("folder:"), identity)
        self.projects[identity] = project_note(folder, identity)
        return folder

    # What the team gets

    def _shared(self, notes: Snapshot, note: Document) -> Document:
        note = _with_keys(note, **dict.fromkeys(_PERSONAL_KEYS))
        # A value that lost a clash is in no other file, so it goes along, as its key does.
        losers = note.get(LOSERS_KEY)
        if isinstance(losers, dict) and not losers.keys().isdisjoint(_PERSONAL_KEYS):
            kept = {key: value for key, value in losers.items() if key not in _PERSONAL_KEYS}
            note = _with_keys(note, **{LOSERS_KEY: kept or None})
        if metadata_of(note).scope == "session":
            note = _with_keys(note, scope=None)
        note = self._without_personal_predecessors(notes, note)
        targets = ((link, self._for_team(notes, note, link)) for link in note.links)
        changed = [(link, spelled_for(note, link, new)) for link, new in targets if new]
        shared = parse_note(self.targets[note.path], with_targets(note, changed))
        person = sharer_of(self._team)
        is_anothers = shared.key("shared_by") or scalars(shared.get("author")) not in ([], [person])
        keys = {"shared_by" if is_anothers else "author": person}
        if shared.title != note.title:
            keys["title"] = note.title
        if not shared.id:
            keys["id"] = _id_for(note)
        return _with_keys(shared, **keys)

    def _without_personal_predecessors(self, notes: Snapshot, note: Document) -> Document:
        """A team's note cannot supersede a personal one, so that one is marked in its place."""
        kept = []
        for written, ref in zip(
            scalars(note.get("supersedes")), metadata_of(note).supersedes, strict=True
        ):
            found = notes.graph().resolve(note.path, ref)
            path = notes.paths()[found.note] if found else None
            if path and (
                path in self.targets
                or self._sources.part_of(path)[0].source in self._common_sources
            ):
                kept.append(written)
            elif path and self._sources.part_of(path)[0].source == OWN_VAULT:
                self._replaced.setdefault(path, []).append(self._ref_to(note.path))
        is_same = kept == scalars(note.get("supersedes"))
        return note if is_same else _with_keys(note, supersedes=kept or None)

    @property
    def _common_sources(self) -> tuple[Source, Source]:
        """The sources that teammates have too."""
        return self._team.source, REPO_DOCS

    def _ref_to(self, path: str) -> str:
        return self._team.source.prefix + self.targets[path]

    def _for_team(self, notes: Snapshot, note: Document, link: Link) -> str | None:
        """Return the new target of a link in a shared note, if it needs one."""
        found = notes.graph().resolve(note.path, link.target, None, link.is_path)
        if not found:
            file = self._files.find(note.path, link.target)
            if not file or not (self._view.root / file).is_file():
                return None
            # A name such as `config.json` more likely means the code's file than one of the vault.
            if not is_attachment(file) and file != beside(note.path, link.target):
                self.warnings.append(f"{file} stays; link it by its path to have it go along")
                return None
            return self._link(note, link, self._attached(note, file))
        path = notes.paths()[found.note]
        part, own_path = self._sources.part_of(path)
        if path in self.targets or part.source == self._team.source:
            return self._link(note, link, self.targets.get(path, own_path))
        if part.source == REPO_DOCS:
            return None
        if link.kind == EMBED:
            message = f"{note.path} embeds {path}, which would stay behind"
            raise _refusal(message, "share both at once, or take the embed out")
        if part.source == OWN_VAULT and (
            self._is_hidden_or_local(path) or not self._agent.load_if_there(path)
        ):
            raise _refusal(f"{note.path} names the private note {path}", "take that link out")
        self.warnings.append(f"{note.path} links to {path}; the team sees only that link's text")
        return None

    def _link(self, note: Document, link: Link, path: str) -> str:
        if link.is_path:
            return posixpath.relpath(f"/{path}", f"/{posixpath.dirname(self.targets[note.path])}")
        return path if link.target.endswith(posixpath.splitext(path)[1]) else without_suffix(path)

    def _attached(self, note: Document, file: str) -> str:
        """Add a file to what goes, and return its path in the team's vault."""
        root, settings = self._view.root, self._team.settings
        if (
            not is_visible(inside(root, file))
            or self._is_hidden_or_local(file)
            or is_key_file(file)
        ):
            message = f"{note.path} has the attachment {file}, which is hidden, local or a key"
            raise _refusal(message, "take that link out, or copy the file elsewhere")
        if (root / file).stat().st_size > settings.limits_sync:
            raise over_limit(file, "limits.sync", settings.limits_sync)
        data = self.contents[file] = (root / file).read_bytes()
        check_shareable(file, data, b"", settings.privacy_patterns)
        folder = posixpath.join(posixpath.dirname(self.targets[note.path]), "attachments")
        for path in _numbered(f"{folder}/{posixpath.basename(file)}"):
            planned = {fold(name): each for name, each in self.new_files.items()}.get(fold(path))
            there = planned or read_if_there(self._team.root / as_on_disk(self._team.root, path))
            if there is None:
                self.new_files[path] = data
            if there in (None, data):
                break
        self.attached[file] = path
        return path

    # What changes in the user's own vault

    def own_changes(self) -> list[Change]:
        """Return the removals, and the repairs of the links to the notes that go."""
        self._sources.catch_up()

        def repairs(notes: Snapshot) -> list[Change]:
            graph, paths = notes.graph(), notes.paths()
            keys = filter(None, map(notes.id_of, self.targets))
            linking = {paths[edge.source] for key in keys for edge in graph.backlinks(key)}
            own = (p for p in {*linking, *self._replaced} if p not in self.targets)
            loaded = filter(None, map(self._view.load_if_there, sorted(own)))
            return [Change(note, self._repaired(notes, note)) for note in loaded if note.is_text]

        changes = [each for each in self._sources.read(repairs) if each.after != each.before]
        return [*(Change(note, None) for note in self.notes), *changes]

    def _repaired(self, notes: Snapshot, note: Document) -> Document:
        targets = []
        for link in note.links:
            found = notes.graph().resolve(note.path, link.target, None, link.is_path)
            path = notes.paths()[found.note] if found else ""
            # A bare path in frontmatter could not hold the prefix, and is found without it.
            if path in self.targets and (link.is_path or note.text[: link.start].endswith("[[")):
                ref = self._ref_to(path)
                new = ref if link.is_path else link_to(ref)[2:-2]
                targets.append((link, spelled_for(note, link, new)))
        repaired = parse_note(note.path, with_targets(note, targets))
        if newer := self._replaced.get(note.path):
            links = [*scalars(repaired.get("superseded_by")), *map(link_to, newer)]
            return _with_keys(repaired, superseded_by=links)
        return repaired


def _paths(notes: Snapshot, keys: set[int]) -> list[str]:
    return sorted(notes.paths()[key] for key in keys)


def _numbered(path: str) -> Iterator[str]:
    file = PurePosixPath(path)
    yield path
    yield from (str(file.with_stem(f"{file.stem}-{number}")) for number in count(2))
