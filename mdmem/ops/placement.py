"""Where a new note goes, and the project that a repository gets on its first write."""

import os
import posixpath
from typing import Any, NamedTuple

from mdmem.access.change import Change
from mdmem.access.transaction import Transaction
from mdmem.access.view import VaultView
from mdmem.config.choices import OWN_SCOPES
from mdmem.errors import MdmemError, invalid
from mdmem.index.scan import is_ignored
from mdmem.notes.document import Document, encoded, parse_note
from mdmem.notes.names import (
    as_on_disk,
    inside,
    is_note,
    is_portable,
    numbered,
    slug,
)
from mdmem.notes.splice import new_entry
from mdmem.projects.projects import GLOBAL_FOLDER, PROJECT_NOTE, folder_suffix


class Placement(NamedTuple):
    folder: str
    keys: dict[str, Any]
    """What the note's header says of its scope."""
    project_note: Document | None = None
    """The note that starts the project, if the folder has none yet."""


def project_note(folder: str, identity: str, title: str | None = None) -> Document:
    """Return a project's note. Untitled, it is the same on every machine, and so merges."""
    if not title and not identity.startswith("root:"):
        title = identity.rpartition("/")[2]
    keys = {"title": title, "type": "project", "repos": [identity]}
    entries = "".join(new_entry(key, value) for key, value in keys.items() if value)
    return parse_note(folder + PROJECT_NOTE, f"---\n{entries}---\n".encode())


def new_project_folder(view: VaultView, name: str, identity: str) -> str:
    folder = posixpath.join(
        view.settings.notes_root, "projects", slug(name) + folder_suffix(identity)
    )
    return as_on_disk(view.location.root, folder) + "/"


def placement(view: VaultView, wanted: str | None) -> Placement:
    """Return where a note of this scope goes. In a repository, the default is its project."""
    if wanted is not None and wanted not in OWN_SCOPES:
        raise invalid(f"there is no scope {wanted!r}", "use " + ", ".join(OWN_SCOPES))
    scope = view.scope
    identity = scope.workspace.identity
    keys = {"session": scope.caller.session if view.agent else None}
    if wanted == "global" or (not wanted and not scope.project and not identity):
        return Placement(posixpath.join(view.settings.notes_root, GLOBAL_FOLDER), keys)
    if wanted in ("branch", "session"):
        narrowed = scope.branch if wanted == "branch" else scope.caller.session
        if not narrowed:
            hint = "check one out in a repository" if wanted == "branch" else "set MDMEM_SESSION"
            raise invalid(f"there is no {wanted} here", hint)
        keys |= {"scope": wanted, wanted: narrowed}
    if scope.project:
        return Placement(scope.project.folders[0], keys)
    if not identity:
        hint = "use a repository that has a commit, name a project, or run `mdmem project link`"
        raise invalid("there is no project here", hint)
    folder = new_project_folder(view, scope.new_name, identity)
    if (view.location.root / folder / PROJECT_NOTE).exists():
        message = f"{folder}{PROJECT_NOTE} is unreadable, or no longer names this repository"
        raise MdmemError("project", message, "correct it, or run `mdmem project link`")
    return Placement(folder, keys, project_note(folder, identity))


def start_project(transaction: Transaction, where: Placement) -> None:
    """Commit a new project's note by itself, so that undoing the first note leaves a project."""
    if where.project_note:
        transaction.commit("found", [Change(None, where.project_note)], f"Start {where.folder}")


def target_path(view: VaultView, path: str, name: str) -> str:
    """Return where `path` points: that file, or `name` in that folder."""
    root = view.location.root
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


def free_path(view: VaultView, path: str, *reserved: str | None) -> str:
    """Return `path`, or if that is taken the first numbered name that is not."""
    root = view.location.root
    names = (
        name
        for name in numbered(path)
        if name not in reserved and not view.policy.is_reserved(name)
    )
    return next(name for name in names if not os.path.lexists(root / as_on_disk(root, name)))
