"""Which folders of the vault are projects. Every other note is global."""

import posixpath
import re
from dataclasses import dataclass

from mdmem.config.sources import REPO_DOCS
from mdmem.files.state import short_hash
from mdmem.index.store import Store
from mdmem.notes.names import without_suffix
from mdmem.projects.workspace import Workspace

PROJECT_NOTE = "project.md"
GLOBAL_FOLDER = "global/"
_GENERATED = re.compile(r"(?:.*/)?projects/[^/]+-[0-9a-f]{6}/")


@dataclass(frozen=True)
class Project:
    """Folders that claim one repository are one project. Each folder ends in `/`."""

    name: str
    folders: tuple[str, ...]
    repos: tuple[str, ...]
    notes: tuple[str, ...]
    """The notes that make those folders a project."""


SEALED = Project("", (), (), ())
"""The owner of a folder whose project note is unreadable or gone. No agent sees into it."""


def _folder(path: str) -> str:
    return posixpath.join(posixpath.dirname(path), "")


def names_repos(text: str) -> bool:
    """Say whether a note's text has the key `repos`, as when its header has lost a fence."""
    return bool(re.search(r"(?m)^repos:", text))


def _text_of(store: Store, note: int) -> str:
    return "\n".join(store.catalog.column("SELECT text FROM passages WHERE note = ?", note))


def folder_suffix(identity: str) -> str:
    """Return how the name of a repository's generated folder ends, on every machine."""
    return f"-{short_hash(identity.encode(), 6)}"


def generated_folder_of(path: str) -> str | None:
    found = _GENERATED.match(path)
    return found[0] if found else None


class Projects:
    def __init__(self, store: Store) -> None:
        self.all: list[Project] = []
        self.members: dict[Project, set[int]] = {}
        self._owners: dict[str, Project | None] = {}
        self._has_projects = store.source != REPO_DOCS
        if self._has_projects:
            self._read(store)

    def _read(self, store: Store) -> None:
        paths = store.paths()
        metadata = store.metadata()
        damaged = set(store.catalog.column("SELECT path FROM files WHERE problem IS NOT NULL"))
        claims = {key: each.repos for key, each in metadata.items() if each.repos is not None}
        entries = store.catalog.entries(claims)
        for key, entry in sorted(entries.items(), key=lambda item: item[1].path):
            if entry.path not in damaged:
                self._add(entry.path, entry.title, claims[key])
        owners = {folder: project for project in self.all for folder in project.folders}
        # Whatever went wrong with a project's note, its folder must not become global.
        doubtful = {_folder(paths[key]) for key in claims}
        sql = "SELECT path FROM notes JOIN facets ON id = note WHERE kind = '=repos'"
        doubtful |= {_folder(path) for path in damaged.intersection(store.catalog.column(sql))}
        named = store.by_path("project notes", lambda path: path.endswith("/" + PROJECT_NOTE))
        doubtful |= {
            _folder(paths[key])
            for key in named
            if paths[key] in damaged or names_repos(_text_of(store, key))
        }
        self._owners = {**dict.fromkeys(doubtful, SEALED), **owners}
        owned = store.by_path("owners", self.owner, frozenset(self._owners.items()))
        for key, project in owned.items():
            self.members.setdefault(project, set()).add(key)

    def _add(self, path: str, title: str, repos: tuple[str, ...]) -> None:
        folder = _folder(path)
        name = title
        if folder and title == without_suffix(posixpath.basename(path)):  # It has no title.
            name = re.sub(r"-[0-9a-f]{6}$", "", posixpath.basename(folder[:-1]))
        same = [p for p in self.all if folder in p.folders or set(p.repos) & set(repos)]
        parts = [*same, Project(name, (folder,), repos, (path,))]
        folders, repos, notes = (
            tuple(dict.fromkeys(item for part in parts for item in getattr(part, field)))
            for field in ("folders", "repos", "notes")
        )
        self.all = [
            *(p for p in self.all if p not in same),
            Project(parts[0].name, folders, repos, notes),
        ]

    def owner(self, path: str) -> Project | None:
        """Return the nearest project above `path`, or None for a global note."""
        folder = path[: path.rfind("/") + 1]
        if self._has_projects and folder not in self._owners:
            above = self.owner(folder[:-1]) if folder else None
            self._owners[folder] = SEALED if _GENERATED.fullmatch(folder) else above
        return self._owners.get(folder)

    def claiming(self, identity: str | None) -> Project | None:
        return next((project for project in self.all if identity in project.repos), None)

    def of(self, workspace: Workspace) -> Project | None:
        by_root = (project for project in self.all if workspace.is_one_of(project.repos))
        return self.claiming(workspace.identity) or next(by_root, None)


def projects_in(store: Store) -> Projects:
    return store.cached("projects", lambda: Projects(store))
