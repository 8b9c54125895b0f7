"""A caller's repository, project and branch, and the projects that it reaches."""

import copy
import os
from collections.abc import Callable

from mdmem.config.location import VaultLocation
from mdmem.config.settings import Settings
from mdmem.errors import MdmemError
from mdmem.files.patterns import fold
from mdmem.projects.caller import EVERY_PROJECT, Caller
from mdmem.projects.projects import SEALED, Project, Projects, folder_suffix, generated_folder_of
from mdmem.projects.workspace import Workspace


class Scope:
    def __init__(
        self,
        location: VaultLocation,
        settings: Settings,
        caller: Caller,
        projects: Projects,
        of_teams: Callable[[], list[Project]] = list,
    ) -> None:
        """`of_teams` lists the teams' projects, which a caller may name too."""
        self.caller = caller
        self._of_teams = of_teams
        self.projects = projects
        self.workspace = Workspace.of(location, caller)
        own = projects.of(self.workspace)
        self.project = own
        self.was_named = False
        """The workspace is a folder that the caller named, away from where it stands."""
        confined = bool(caller.agent) and not settings.agents_cross_project
        in_checkout = bool(self.workspace.is_repository or self.workspace.linked)
        self.everywhere = caller.project == EVERY_PROJECT or not (
            in_checkout or caller.agent or caller.project
        )
        if caller.project and caller.project != EVERY_PROJECT:
            self._enter(location, caller.project, only_own=confined and in_checkout)
        elif caller.project and confined:
            raise _out_of_reach()
        self.reach = frozenset([self.project or own]) if confined else None
        """The projects that an agent may see at all. None for every one."""
        self.branch = self.workspace.branch

    def _enter(self, location: VaultLocation, name: str, *, only_own: bool) -> None:
        own = self.project
        folder = os.path.expanduser(name)
        if not self.caller.elsewhere and os.path.isabs(folder) and os.path.isdir(folder):
            there = Workspace(location, folder)
            if (
                only_own
                and not (there.root and there.main_root == self.workspace.main_root)
                and not (there.identity and there.identity == self.workspace.identity)
                and not (own and there.is_one_of(own.repos))
            ):
                raise _out_of_reach()
            self.was_named = there.main_root != self.workspace.main_root
            self.project = self.projects.of(there)
            if self.caller.is_over_http:
                identity, there = there.identity, Workspace(location, None)
                there.linked = identity
            self.workspace = there
            return
        candidates = self.projects.all
        if only_own:
            candidates = [own] if own else []
        named = [project for project in candidates if goes_by(project, name)]
        if own in named or (not named and not own and fold(name) == fold(self.new_name)):
            return
        if only_own:
            raise _out_of_reach()
        shared = [] if named else [p for p in self._of_teams() if p.repos and goes_by(p, name)]
        if len({project.repos[0] for project in shared}) == 1:
            self.workspace = Workspace(location, None)
            self.workspace.linked = shared[0].repos[0]
            self.project = self.projects.of(self.workspace)
            return
        if len(named) != 1:
            # An agent may not see every one of them.
            listed = [] if self.caller.agent else named or self.projects.all
            folders = ", ".join(project.folders[0] for project in listed)
            hint = f"use one of: {folders}" if folders else "name its folder or its repository"
            if named:
                raise MdmemError("ambiguous", f"several projects are named {name!r}", hint)
            raise MdmemError("not_found", f"no project is named {name!r}", hint)
        self.workspace = Workspace(location, None)
        self.project = named[0]

    def among(self, projects: Projects) -> "Scope":
        """Return where the caller stands in another source. Projects match by repository."""
        other = copy.copy(self)
        other.projects = projects
        claimed = map(projects.claiming, self.project.repos if self.project else ())
        other.project = projects.of(self.workspace) or next(filter(None, claimed), None)
        other.reach = None if self.reach is None else frozenset([other.project])
        return other

    @property
    def new_name(self) -> str:
        """Return the name that this repository's project has, or would be given."""
        identity = self.workspace.identity or ""
        if identity.startswith("root:") and (name := self.workspace.name):
            return name
        return identity.replace(":", "/").rpartition("/")[2]

    def new_project_folder_of(self, path: str) -> str | None:
        """Return the folder above `path` that this repository is to get as its project, if any."""
        folder = generated_folder_of(path)
        identity = self.workspace.identity
        if self.project or not folder or not identity:
            return None
        return folder if folder.endswith(folder_suffix(identity) + "/") else None

    def withholds(self, project: Project | None) -> bool:
        """Say whether a project is kept from an agent, whatever it asks for."""
        return project is SEALED or (
            project is not None and self.reach is not None and project not in self.reach
        )

    def shows(self, project: Project) -> bool:
        """Say whether a project's notes are in searches and listings."""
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
    hint = (
        "the user can allow that where the vault is: `mdmem config set agents.cross_project true`"
    )
    return MdmemError("forbidden", "this agent does not reach other projects", hint)
