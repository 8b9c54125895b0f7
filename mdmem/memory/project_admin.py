"""Listing, linking, unlinking, renaming and removing projects."""

from dataclasses import dataclass

from mdmem.base.errors import MdmemError, invalid
from mdmem.base.home import read_json, write_json
from mdmem.base.workplace import FOLDER_LINKS
from mdmem.memory.checkouts import checkout_of
from mdmem.memory.context import Context
from mdmem.memory.editing import Changed
from mdmem.memory.placing import new_project_folder, project_note
from mdmem.memory.projects import PROJECT_NOTE, Project
from mdmem.notes.marks import marks_of
from mdmem.notes.names import as_on_disk, inside, slug
from mdmem.notes.splice import set_key
from mdmem.notes.write import read_if_there
from mdmem.sync.operation import Write


@dataclass(frozen=True)
class ProjectInfo:
    name: str
    folders: tuple[str, ...]
    repos: tuple[str, ...]
    notes: int
    current: bool
    checkout: str | None
    """Where it was last worked in on this machine."""


def list_projects(context: Context) -> list[ProjectInfo]:
    scope = context.scope
    reachable = [p for p in scope.projects.all if not context.agent or not scope.withholds(p)]
    return [
        ProjectInfo(
            p.name,
            p.folders,
            p.repos,
            len(scope.projects.members.get(p, ())),
            p == scope.project,
            checkout_of(context.place, p),
        )
        for p in sorted(reachable, key=lambda project: (project.name.lower(), project.folders))
    ]


def _named(context: Context, name: str) -> Project:
    project = context.calling_as(cwd=None, project=name).scope.project
    if project is None:
        raise MdmemError("not_found", f"no project is named {name!r}", "`mdmem project` lists them")
    return project


def _with_keys(context: Context, path: str, **keys: object) -> Write:
    before = note = context.load(path)
    for key, value in keys.items():
        note = context.parse(path, set_key(note, key, value).encode())
    return Write(path, before.raw, note.raw)


def _repos(context: Context, path: str) -> list[str]:
    return list(marks_of(context.load(path)).repos or ())


def _folder_links(context: Context, **changes: str | None) -> None:
    file = context.place.state / FOLDER_LINKS
    write_json(file, {folder: to for folder, to in (read_json(file) | changes).items() if to})


def link(context: Context, name: str | None) -> Changed:
    """Tie the working folder to a project, to a folder of the vault, or to a new project."""
    root = context.place.root
    with context.operation() as operation:
        scope, work = context.scope, context.scope.work
        if not work.folder or work.folder.is_relative_to(root):
            raise invalid("this folder is the vault", "run it in the repository or folder to link")
        title = name or scope.new_name or work.folder.name
        identity = work.identity or f"folder:{slug(title)}"
        try:
            path = (
                _named(context, name).notes[0] if name else scope.project and scope.project.notes[0]
            )
        except MdmemError as error:
            if error.code != "not_found":
                raise
            path = None
        if not path:
            folder = as_on_disk(root, inside(root, name)) if name else ""
            adopted = folder and (root / folder).is_dir()
            if scope.project and not adopted:
                message = f"no project is named {name!r}, and this folder has {scope.project.name}"
                raise MdmemError("not_found", message, "see `mdmem project`, or rename that one")
            path = (
                f"{folder}/" if adopted else new_project_folder(context, title, identity)
            ) + PROJECT_NOTE
            title = folder.rpartition("/")[2] if adopted else title
        if read_if_there(root / path) is None:
            write = Write(
                path, None, project_note(identity, title if name or not work.identity else None)
            )
        else:
            write = _with_keys(
                context,
                path,
                type="project",
                repos=list(dict.fromkeys([*_repos(context, path), identity])),
            )
        operation.write("project", f"Link {identity} to {path}", [write])
        if identity.startswith("folder:"):
            _folder_links(context, **{str(work.folder): identity})
    joined = scope.project and path not in scope.project.notes
    told = (
        [f"it also belongs to {scope.project.name}, so the two are one until `mdmem undo`"]
        if joined and scope.project
        else []
    )
    return Changed((path,), (*told, *operation.warnings))


def unlink(context: Context, repo: str | None) -> Changed:
    """The project keeps its notes, and stays a project, so that they do not become global."""
    with context.operation() as operation:
        scope = context.scope
        project = scope.projects.claiming(repo.lower()) if repo else scope.project
        if project is None:
            raise MdmemError(
                "not_found", f"{repo or 'this folder'} has no project", "see `mdmem project`"
            )
        gone = {repo.lower()} if repo else {r for r in project.repos if scope.work.is_one_of((r,))}
        kept = {path: [r for r in _repos(context, path) if r not in gone] for path in project.notes}
        writes = [_with_keys(context, path, repos=repos) for path, repos in kept.items()]
        operation.write("project", f"Unlink {', '.join(sorted(gone))} from {project.name}", writes)
        links = read_json(context.place.state / FOLDER_LINKS)
        _folder_links(context, **{folder: None for folder in links if links[folder] in gone})
    return Changed(project.notes, tuple(operation.warnings))


def names_of(context: Context, project: Project) -> set[str]:
    """Its name, and those that it had."""
    return {project.name}.union(*(context.load(path).aliases for path in project.notes))


def rename(context: Context, name: str, new_name: str) -> Changed:
    """The folder stays, as other machines may be writing to it.

    The old name becomes an alias, since any machine's `capture.skip_projects` may hold it.
    """
    if not (title := " ".join(new_name.split())):
        raise invalid("the new name is empty", "give one")
    with context.operation() as operation:
        project = _named(context, name)
        if any(other != project and other.name == title for other in context.scope.projects.all):
            raise invalid(f"another project is named {title!r}", "choose another name")
        aliases = sorted(names_of(context, project) - {title})
        writes = [
            _with_keys(context, path, title=title, aliases=aliases or None)
            for path in project.notes
        ]
        operation.write("project", f"Rename the project {project.name} to {title}", writes)
    return Changed(project.notes, tuple(operation.warnings))


def remove(context: Context, name: str) -> Changed:
    """Remove its notes, in one commit that `undo` takes back."""
    with context.operation() as operation:
        project, projects = _named(context, name), context.scope.projects
        known = context.read(lambda store: store.paths())
        paths = sorted(path for path in known.values() if projects.owner(path) == project)
        writes = [Write(path, read_if_there(context.place.root / path), None) for path in paths]
        operation.write("project", f"Remove the project {project.name}", writes)
    return Changed(tuple(paths), tuple(operation.warnings))
