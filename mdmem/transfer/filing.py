"""Which project's folder something imported goes into. What had a project never becomes global."""

import os
import re
from pathlib import Path

from mdmem.access.view import VaultView
from mdmem.capture.spool import is_skipped_project
from mdmem.config.routes import route_of
from mdmem.errors import MdmemError
from mdmem.git.repository import identity_of
from mdmem.notes.names import slug
from mdmem.ops.placement import Placement, new_project_folder, placement, project_note
from mdmem.projects.projects import PROJECT_NOTE, Project
from mdmem.projects.scope import goes_by
from mdmem.projects.workspace import Workspace
from mdmem.transfer.incoming import Origin


class Filing:
    def __init__(self, view: VaultView, default: Placement | None = None) -> None:
        named = view.caller.project or view.agent
        self.view = view
        self.projects = view.scope.projects
        self.default = default or placement(view, None if named else "global")
        self.known: dict[Origin, Placement] = {}
        self.started: dict[str, Placement] = {}
        """The projects that this import starts, by name."""

    def of(self, origin: Origin | None) -> Placement:
        if origin is None or self.view.caller.project:
            return self.default
        if origin not in self.known:
            self.known[origin] = self._find(origin)
        return self.known[origin]

    def _find(self, origin: Origin) -> Placement:
        view = self.view
        folder = origin.folder or ""
        name = origin.name or re.split(r"[/\\]", folder.rstrip("/\\"))[-1] or "unknown"
        identity = identity_of(origin.remote or "")
        project = None
        if os.path.isabs(folder):
            workspace = Workspace(view.location, folder)
            route = route_of(view.location.dirs, Path(folder))
            routed_elsewhere = route and route.resolve() != view.location.root
            if routed_elsewhere or is_skipped_project(view.settings, Path(folder)):
                raise MdmemError(
                    "forbidden", "its project is routed elsewhere, or not to be captured"
                )
            if (
                workspace.identity
                and workspace.main_root
                and identity in (None, workspace.identity)
            ):
                identity = workspace.identity
                project = self.projects.of(workspace)
                name = workspace.main_root.name
        if not identity and not folder:
            # A bare name is all that claude-mem keeps.
            namesakes = [each for each in self.projects.all if goes_by(each, name)]
            project = namesakes[0] if len(namesakes) == 1 else None
            if not namesakes and name in self.started:
                return self.started[name]
        if identity and "/" in identity:
            name = identity.rpartition("/")[2]
        identity = identity or f"folder:{slug(name)}"
        where = self._placement(project or self.projects.claiming(identity), identity, name)
        self.started.setdefault(name, where)
        return where

    def _placement(self, project: Project | None, identity: str, name: str) -> Placement:
        view = self.view
        folder = project.folders[0] if project else new_project_folder(view, name, identity)
        is_own = view.scope.workspace.is_one_of((identity,))
        if view.policy.hides_path(folder + PROJECT_NOTE) and not is_own:
            raise MdmemError("forbidden", "it belongs to a project that this agent does not reach")
        if project or (view.location.root / folder / PROJECT_NOTE).exists():
            return Placement(folder, {})
        title = name if identity.startswith("folder:") else None
        return Placement(folder, {}, project_note(folder, identity, title))
