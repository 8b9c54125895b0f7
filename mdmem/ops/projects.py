"""Listing, linking, unlinking, renaming and removing projects."""

from mdmem.access.change import Change
from mdmem.access.snapshot import Snapshot
from mdmem.access.view import VaultView
from mdmem.errors import MdmemError, invalid
from mdmem.files.state import read_json, write_json
from mdmem.notes.metadata import metadata_of
from mdmem.notes.names import as_on_disk, inside, slug
from mdmem.notes.splice import set_key
from mdmem.ops.placement import new_project_folder, project_note
from mdmem.ops.remove import removal
from mdmem.projects.checkouts import checkout_of
from mdmem.projects.projects import PROJECT_NOTE, Project
from mdmem.projects.workspace import FOLDER_LINKS
from mdmem.results.changes import ChangeResult
from mdmem.results.projects import ProjectInfo


def list_projects(view: VaultView) -> list[ProjectInfo]:
    def listed(notes: Snapshot) -> list[ProjectInfo]:
        return [
            ProjectInfo(
                name=project.name,
                folders=project.folders,
                repos=project.repos,
                notes=len(notes.members(project)),
                current=project == notes.scope.project,
                checkout=checkout_of(view.location, project),
            )
            for project in notes.projects()
        ]

    return sorted(view.read(listed), key=lambda project: (project.name.lower(), project.folders))


def _named(view: VaultView, name: str) -> Project:
    project = view.as_caller(view.caller._replace(cwd=None, project=name)).scope.project
    if project is None:
        raise MdmemError("not_found", f"no project is named {name!r}", "`mdmem project` lists them")
    return project


def _with_keys(view: VaultView, path: str, **keys: object) -> Change:
    before = note = view.load(path)
    for key, value in keys.items():
        note = view.parse(path, set_key(note, key, value).encode())
    return Change(before, note)


def _repos(view: VaultView, path: str) -> list[str]:
    return list(metadata_of(view.load(path)).repos or ())


def _link_folders(view: VaultView, identities: dict[str, str | None]) -> None:
    """Record which project each working folder with no git belongs to. None unlinks one."""
    file = view.location.state / FOLDER_LINKS
    write_json(file, {folder: to for folder, to in (read_json(file) | identities).items() if to})


def link(view: VaultView, name: str | None) -> ChangeResult:
    """Link the working folder to a project, to a folder of the vault, or to a new project."""
    with view.transaction() as transaction:
        scope = view.scope
        folder = scope.workspace.folder
        if not folder or folder.is_relative_to(view.location.root):
            raise invalid("this folder is the vault", "run it in the repository or folder to link")
        title = name or scope.new_name or folder.name
        identity = scope.workspace.identity or f"folder:{slug(title)}"
        path, title = _note_to_link(view, name, title, identity)
        if view.load_if_there(path):
            repos = list(dict.fromkeys([*_repos(view, path), identity]))
            change = _with_keys(view, path, type="project", repos=repos)
        else:
            titled = name or not scope.workspace.identity
            note = project_note(
                path.removesuffix(PROJECT_NOTE), identity, title if titled else None
            )
            change = Change(None, note)
        transaction.commit("project", [change], f"Link {identity} to {path}")
        if identity.startswith("folder:"):
            _link_folders(view, {str(folder): identity})
    warnings = transaction.warnings
    if scope.project and path not in scope.project.notes:
        joined = f"it also belongs to {scope.project.name}, so the two are one until `mdmem undo`"
        warnings.insert(0, joined)
    return ChangeResult((path,), tuple(warnings))


def _note_to_link(view: VaultView, name: str | None, title: str, identity: str) -> tuple[str, str]:
    """Return the path of the project note that `name` means, and its title if it is new."""
    root = view.location.root
    own = view.scope.project
    if name:
        try:
            return _named(view, name).notes[0], title
        except MdmemError as error:
            if error.code != "not_found":
                raise
        folder = as_on_disk(root, inside(root, name))
        if folder and (root / folder).is_dir():
            return f"{folder}/{PROJECT_NOTE}", folder.rpartition("/")[2]
        if own:
            message = f"no project is named {name!r}, and this folder has {own.name}"
            raise MdmemError("not_found", message, "see `mdmem project`, or rename that one")
    if own:
        return own.notes[0], title
    return new_project_folder(view, title, identity) + PROJECT_NOTE, title


def unlink(view: VaultView, repo: str | None) -> ChangeResult:
    """Take a repository out. The folder stays a project, so that its notes do not become global."""
    with view.transaction() as transaction:
        scope = view.scope
        project = scope.projects.claiming(repo.lower()) if repo else scope.project
        if project is None:
            message = f"{repo or 'this folder'} has no project"
            raise MdmemError("not_found", message, "see `mdmem project`")
        if repo:
            gone = {repo.lower()}
        else:
            gone = {each for each in project.repos if scope.workspace.is_one_of((each,))}
        changes = [
            _with_keys(view, path, repos=[each for each in _repos(view, path) if each not in gone])
            for path in project.notes
        ]
        title = f"Unlink {', '.join(sorted(gone))} from {project.name}"
        transaction.commit("project", changes, title)
        links = read_json(view.location.state / FOLDER_LINKS)
        _link_folders(view, {folder: None for folder in links if links[folder] in gone})
    return ChangeResult(project.notes, tuple(transaction.warnings))


def names_of(view: VaultView, project: Project) -> set[str]:
    """Return a project's name, and those that it had."""
    return {project.name}.union(*(view.load(path).aliases for path in project.notes))


def rename(view: VaultView, name: str, new_name: str) -> ChangeResult:
    """Change a project's title. The folder stays, as other machines may be writing to it.

    The old name becomes an alias, since any machine's `capture.skip_projects` may hold it.
    """
    title = " ".join(new_name.split())
    if not title:
        raise invalid("the new name is empty", "give one")
    with view.transaction() as transaction:
        project = _named(view, name)
        if any(other != project and other.name == title for other in view.scope.projects.all):
            raise invalid(f"another project is named {title!r}", "choose another name")
        aliases = sorted(names_of(view, project) - {title}) or None
        changes = [_with_keys(view, path, title=title, aliases=aliases) for path in project.notes]
        transaction.commit("project", changes, f"Rename the project {project.name} to {title}")
    return ChangeResult(project.notes, tuple(transaction.warnings))


def remove(view: VaultView, name: str) -> ChangeResult:
    """Remove a project's notes, in one commit that `undo` takes back."""
    with view.transaction() as transaction:
        project = _named(view, name)
        paths = view.read(lambda notes: sorted(notes.paths()[k] for k in notes.members(project)))
        changes = [removal(view, path) for path in paths]
        transaction.commit("project", changes, f"Remove the project {project.name}")
    return ChangeResult(tuple(paths), tuple(transaction.warnings))
