"""Where a new note goes, and the project that a repository gets on its first write."""

import os
import posixpath
from collections.abc import Iterator
from typing import Any, NamedTuple

from mdmem.base.choices import SCOPES
from mdmem.base.errors import MdmemError, invalid
from mdmem.base.home import short_hash
from mdmem.index.scan import is_ignored
from mdmem.memory.context import Context
from mdmem.memory.projects import GLOBAL_FOLDER, PROJECT_NOTE
from mdmem.notes.document import encoded
from mdmem.notes.names import (
    as_on_disk,
    inside,
    is_note,
    is_portable,
    numbered,
    slug,
)
from mdmem.notes.splice import new_entry
from mdmem.sync.operation import Operation, Write


class Placement(NamedTuple):
    folder: str
    keys: dict[str, Any]
    """What the note's header says of its scope."""
    writes: list[Write]
    """The project's note, if it has none yet."""


def project_note(identity: str, title: str | None = None) -> bytes:
    """Untitled, it depends on the identity alone, so two machines write one file."""
    title = title or (None if identity.startswith("root:") else identity.rpartition("/")[2])
    keys = {"title": title, "type": "project", "repos": [identity]}
    entries = "".join(new_entry(key, value) for key, value in keys.items() if value)
    return f"---\n{entries}---\n".encode()


def new_project_folder(context: Context, name: str, identity: str) -> str:
    folder = f"{slug(name)}-{short_hash(identity.encode(), 6)}"
    return (
        as_on_disk(
            context.place.root, posixpath.join(context.settings.notes_root, "projects", folder)
        )
        + "/"
    )


def placement(context: Context, wanted: str | None) -> Placement:
    """In a repository, notes go to its project unless they are asked to be global."""
    if wanted is not None and wanted not in SCOPES:
        raise invalid(f"there is no scope {wanted!r}", "use " + ", ".join(SCOPES))
    scope = context.scope
    identity, keys = (
        scope.work.identity,
        {"session": scope.caller.session if context.agent else None},
    )
    if wanted == "global" or (not wanted and not scope.project and not identity):
        return Placement(posixpath.join(context.settings.notes_root, GLOBAL_FOLDER), keys, [])
    if wanted in ("branch", "session"):
        narrowed = scope.branch if wanted == "branch" else scope.caller.session
        if not narrowed:
            hint = "check one out in a repository" if wanted == "branch" else "set MDMEM_SESSION"
            raise invalid(f"there is no {wanted} here", hint)
        keys |= {"scope": wanted, wanted: narrowed}
    if scope.project:
        return Placement(scope.project.folders[0], keys, [])
    if not identity:
        hint = "use a repository that has a commit, name a project, or run `mdmem project link`"
        raise invalid("there is no project here", hint)
    folder = new_project_folder(context, scope.new_name, identity)
    if (context.place.root / folder / PROJECT_NOTE).exists():
        message = f"{folder}{PROJECT_NOTE} is unreadable, or no longer names this repository"
        raise MdmemError("project", message, "correct it, or run `mdmem project link`")
    return Placement(folder, keys, [Write(folder + PROJECT_NOTE, None, project_note(identity))])


def found_project(context: Context, operation: Operation, where: Placement) -> None:
    """A commit of its own, so that undoing the first note leaves the folder a project."""
    for write in where.writes:
        operation.write("found", f"Start {where.folder}", [write])
        context.index.hint([write.path])
        context.read(context.scope_in)


def target_path(context: Context, path: str, name: str) -> str:
    """Where `path` points: that file, or `name` in that folder."""
    root = context.place.root
    encoded(path)
    target = inside(root, path)
    if path.endswith(("/", os.sep)) or (root / target).is_dir():
        target = posixpath.join(target, name)
    target = inside(root, target if is_note(target) else target + ".md")
    folder, name = posixpath.split(target)
    target = posixpath.join(as_on_disk(root, folder) if folder else "", name)
    fresh = name if (root / folder).is_dir() else target
    if not is_portable(fresh) or name.startswith("."):
        hint = 'avoid <>:"|?*\\, a dot at either end, and device names such as CON'
        raise invalid(f"{target} is not a name that every system can hold", hint)
    if is_ignored(root, target):
        raise invalid(
            f"a .gitignore ignores {target}, so it would not be found", "choose another path"
        )
    return target


def free_names(context: Context, path: str) -> Iterator[str]:
    root = context.place.root
    return (name for name in numbered(path) if not os.path.lexists(root / as_on_disk(root, name)))
