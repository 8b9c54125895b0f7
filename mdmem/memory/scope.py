"""Where a caller stands: in which repository, project and branch, and which projects it reaches."""

import os
from functools import cached_property
from pathlib import Path

from mdmem.base.caller import EVERY_PROJECT, Caller
from mdmem.base.errors import MdmemError
from mdmem.base.home import read_json
from mdmem.base.patterns import fold
from mdmem.base.place import Place
from mdmem.base.repository import Repository, find_repository, identity_of
from mdmem.base.settings import Settings
from mdmem.memory.projects import SEALED, Project, Projects

FOLDER_LINKS = "linked-folders.json"


class Workplace:
    """A working folder: a repository, a folder that is linked to a project, or neither."""

    def __init__(self, place: Place, folder: str | None) -> None:
        self.folder = Path(folder).resolve() if folder else None
        self.repository: Repository | None = None
        self.linked: str | None = None
        if self.folder and not self.folder.is_relative_to(place.root):
            found = find_repository(self.folder)
            own = identity_of(place.enrolment.get("remote") or "")
            self.repository = None if found and own and found.remote == own else found
            links = read_json(place.state / FOLDER_LINKS)
            above = (str(each) for each in (self.folder, *self.folder.parents))
            self.linked = next((links[each] for each in above if each in links), None)

    @cached_property
    def identity(self) -> str | None:
        repository = self.repository
        return (repository and (repository.remote or repository.first_commit)) or self.linked

    def is_one_of(self, repos: tuple[str, ...]) -> bool:
        """The first commit still matches after a remote is added."""
        if self.identity in repos:
            return True
        by_root = self.repository and any(repo.startswith("root:") for repo in repos)
        return bool(by_root and self.repository and self.repository.first_commit in repos)

    def project(self, projects: Projects) -> Project | None:
        return projects.claiming(self.identity) or next(
            (p for p in projects.all if self.is_one_of(p.repos)), None
        )


class Scope:
    def __init__(
        self, place: Place, settings: Settings, caller: Caller, projects: Projects
    ) -> None:
        self.caller, self.projects = caller, projects
        self.work = Workplace(place, caller.cwd)
        self.project = own = self.work.project(projects)
        confined = bool(caller.agent) and not settings.agents_cross_project
        at_work = bool(self.work.repository or self.work.linked)
        self.everywhere = caller.project == EVERY_PROJECT or not (
            at_work or caller.agent or caller.project
        )
        if caller.project and caller.project != EVERY_PROJECT:
            self._enter(place, caller.project, only_own=confined and at_work)
        elif caller.project and confined:
            raise _out_of_reach()
        self.reach = {self.project or own} if confined else None
        """The projects that an agent may see at all. None for every one."""
        repository = self.work.repository
        self.branch = repository.branch if repository else None

    def _enter(self, place: Place, name: str, *, only_own: bool) -> None:
        own, folder = self.project, os.path.expanduser(name)
        if os.path.isabs(folder) and os.path.isdir(folder):
            there = Workplace(place, folder)
            if (
                only_own
                and there.identity != self.work.identity
                and not (own and there.is_one_of(own.repos))
            ):
                raise _out_of_reach()
            self.work, self.project = there, there.project(self.projects)
            return
        candidates = [own] if own else []
        named = [p for p in (candidates if only_own else self.projects.all) if _goes_by(p, name)]
        if own in named or (not named and not own and fold(name) == fold(self.new_name)):
            return
        if only_own:
            raise _out_of_reach()
        if len(named) != 1:
            folders = ", ".join(project.folders[0] for project in named or self.projects.all)
            listed = (
                f"use one of: {folders}"
                if folders and (named or not self.caller.agent)
                else "name its folder"
            )
            code, message = (
                ("ambiguous", "several projects are") if named else ("not_found", "no project is")
            )
            raise MdmemError(code, f"{message} named {name!r}", listed)
        self.work, self.project = Workplace(place, None), named[0]

    @property
    def new_name(self) -> str:
        """The name that this repository's project has, or would be given."""
        identity, repository = self.work.identity or "", self.work.repository
        if identity.startswith("root:") and repository:
            main = repository.common_dir
            return main.parent.name if main.name == ".git" else repository.root.name
        return identity.replace(":", "/").rpartition("/")[2]

    def withholds(self, project: Project | None) -> bool:
        """From an agent, whatever it asks for."""
        return project is SEALED or (
            project is not None and self.reach is not None and project not in self.reach
        )

    def shows(self, project: Project) -> bool:
        """In a search or a listing."""
        return self.everywhere or project == self.project


def _goes_by(project: Project, name: str) -> bool:
    folders = [folder.rstrip("/") for folder in project.folders]
    names = (
        project.name,
        *project.repos,
        *folders,
        *(folder.rpartition("/")[2] for folder in folders),
    )
    return fold(name.rstrip("/")) in map(fold, names)


def _out_of_reach() -> MdmemError:
    hint = "the user can allow that with `mdmem config set agents.cross_project true`"
    return MdmemError("forbidden", "this agent does not reach other projects", hint)
