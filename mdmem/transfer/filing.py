"""Which project's folder something imported goes into. What had a project never becomes global."""

import os
import re
from pathlib import Path

from mdmem.base.errors import MdmemError
from mdmem.base.repository import identity_of
from mdmem.base.routes import route_of
from mdmem.base.workplace import Workplace
from mdmem.capture.spool import is_skipped_project
from mdmem.memory.context import Context
from mdmem.memory.placing import Placement, new_project_folder, placement, project_note
from mdmem.memory.projects import PROJECT_NOTE, Project
from mdmem.memory.scope import goes_by
from mdmem.notes.names import slug
from mdmem.sync.operation import Write
from mdmem.transfer.incoming import Origin


class Filing:
    def __init__(self, context: Context, default: Placement | None = None) -> None:
        named = context.caller.project or context.agent
        self.context, self.projects = context, context.scope.projects
        self.default = default or placement(context, None if named else "global")
        self.known: dict[Origin, Placement] = {}
        self.started: dict[str, Placement] = {}
        """The projects that this import starts, by name."""

    def of(self, origin: Origin | None) -> Placement:
        if origin is None or self.context.caller.project:
            return self.default
        if origin not in self.known:
            self.known[origin] = self._find(origin)
        return self.known[origin]

    def _find(self, origin: Origin) -> Placement:
        context, folder = self.context, origin.folder or ""
        name = origin.name or re.split(r"[/\\]", folder.rstrip("/\\"))[-1] or "unknown"
        identity, project = identity_of(origin.remote or ""), None
        if os.path.isabs(folder):
            work = Workplace(context.place, folder)
            route = route_of(context.place.home, Path(folder))
            if (route and route.resolve() != context.place.root) or is_skipped_project(
                context.settings, Path(folder)
            ):
                raise MdmemError(
                    "forbidden", "its project is routed elsewhere, or not to be captured"
                )
            if work.identity and work.main_root and identity in (None, work.identity):
                identity, project, name = work.identity, self.projects.of(work), work.main_root.name
        if not identity and not folder:
            # A bare name is all that claude-mem keeps.
            namesakes = [each for each in self.projects.all if goes_by(each, name)]
            project = namesakes[0] if len(namesakes) == 1 else None
            if not namesakes and name in self.started:
                return self.started[name]
        name = identity.rpartition("/")[2] if identity and "/" in identity else name
        identity = identity or f"folder:{slug(name)}"
        where = self._placement(project or self.projects.claiming(identity), identity, name)
        self.started.setdefault(name, where)
        return where

    def _placement(self, project: Project | None, identity: str, name: str) -> Placement:
        context = self.context
        folder = project.folders[0] if project else new_project_folder(context, name, identity)
        if context.hides_path(folder + PROJECT_NOTE) and not context.scope.work.is_one_of(
            (identity,)
        ):
            raise MdmemError("forbidden", "it belongs to a project that this agent does not reach")
        if project or (context.place.root / folder / PROJECT_NOTE).exists():
            return Placement(folder, {}, [])
        note = project_note(identity, name if identity.startswith("folder:") else None)
        return Placement(folder, {}, [Write(folder + PROJECT_NOTE, None, note)])
