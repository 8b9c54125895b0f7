"""Where a caller stands: in which repository, project and branch, and which projects it reaches."""

import os

from mdmem.base.caller import EVERY_PROJECT, Caller
from mdmem.base.errors import MdmemError
from mdmem.base.patterns import fold
from mdmem.base.place import Place
from mdmem.base.settings import Settings
from mdmem.base.workplace import Workplace
from mdmem.memory.projects import SEALED, Project, Projects


class Scope:
    def __init__(
        self, place: Place, settings: Settings, caller: Caller, projects: Projects
    ) -> None:
        self.caller, self.projects = caller, projects
        self.work = Workplace(place, caller.cwd)
        self.project = own = projects.of(self.work)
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
                and not (there.root and there.main_root == self.work.main_root)
                and not (there.identity and there.identity == self.work.identity)
                and not (own and there.is_one_of(own.repos))
            ):
                raise _out_of_reach()
            self.work, self.project = there, self.projects.of(there)
            return
        candidates = [own] if own else []
        named = [p for p in (candidates if only_own else self.projects.all) if goes_by(p, name)]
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
        identity, root = self.work.identity or "", self.work.main_root
        if identity.startswith("root:") and root:
            return root.name
        return identity.replace(":", "/").rpartition("/")[2]

    def withholds(self, project: Project | None) -> bool:
        """From an agent, whatever it asks for."""
        return project is SEALED or (
            project is not None and self.reach is not None and project not in self.reach
        )

    def shows(self, project: Project) -> bool:
        """In a search or a listing."""
        return self.everywhere or project == self.project


def goes_by(project: Project, name: str) -> bool:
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
