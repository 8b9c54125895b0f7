"""Moving an attachment or a whole folder, and repairing the links that this would break."""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

from mdmem.access.view import VaultView
from mdmem.errors import MdmemError, invalid, over_limit
from mdmem.files.state import read_if_there
from mdmem.index.scan import is_ignored
from mdmem.notes.copies import covering
from mdmem.notes.names import as_on_disk, inside, is_note, is_portable
from mdmem.ops.last_read import follow_move
from mdmem.ops.link_repair import plan_repair
from mdmem.results.changes import FilesMoved

_LEFT_BY_FILE_MANAGERS = (".DS_Store", "Thumbs.db", "desktop.ini")
_OTHER_TOOL = "move it with another tool, and see `mdmem links --broken`"


def move_files(view: VaultView, source: str, path: str) -> FilesMoved:
    if not path.strip():
        raise invalid("the new path is empty", "give a name or a folder; `.` is the vault's top")
    with view.transaction() as transaction:
        old = as_on_disk(view.root, inside(view.root, source))
        if not old or is_note(old) or not os.path.exists(view.root / old):
            raise MdmemError("not_found", f"there is no attachment or folder {source}")
        new = _target(view, old, path)
        moves = {file: new + file.removeprefix(old) for file in _files_at(view, old)}
        _check_protections(view, moves, new + "/" * (view.root / old).is_dir())
        notices = list(_effects_on_settings(view, old, moves))
        repair = plan_repair(view, moves)
        transaction.commit("move", repair.changes, f"Move {old} to {new}", repair.files)
    for change in repair.changes:
        if change.before and change.after and change.is_move:
            follow_move(view, change.before, change.after)
    _remove_emptied(view, old)
    warnings = (*repair.warnings, *notices, *_mentions(view, old, new), *transaction.warnings)
    return FilesMoved(new, tuple(sorted(moves.values())), tuple(repair.repaired), warnings)


def _target(view: VaultView, old: str, path: str) -> str:
    root, name = view.root, posixpath.basename(old)
    new = inside(root, path)
    is_folder = (root / old).is_dir()
    if (root / new).is_dir() or (path.endswith(("/", os.sep)) and not is_folder):
        new = posixpath.join(new, name)
    elif not is_folder and not posixpath.splitext(new)[1]:
        new += posixpath.splitext(name)[1]
    folder, new_name = posixpath.split(new)
    new = posixpath.join(as_on_disk(root, folder) if folder else "", new_name)
    if name.startswith(".") or new_name.startswith(".") or is_note(new) or not is_portable(new):
        raise invalid(f"{old} cannot be named {new}", "choose a plain name, with its own ending")
    if os.path.lexists(root / (taken := as_on_disk(root, new))):
        is_case = taken == old != new
        hint = "to change only the case, go through another name" if is_case else ""
        raise MdmemError("exists", f"{taken} already exists", hint or "choose another path")
    if new.startswith(f"{old}/"):
        raise invalid(f"{old} cannot go inside itself", "choose another path")
    return new


def _files_at(view: VaultView, top: str) -> list[str]:
    root = view.root
    found = []
    for file in sorted((root / top).rglob("*")) if (root / top).is_dir() else [root / top]:
        path = file.relative_to(root).as_posix()
        if file.is_symlink() or (file.is_dir() and file.name.startswith(".")):
            raise invalid(f"{path} is a symbolic link or a program's own folder", _OTHER_TOOL)
        if file.is_dir() or file.name in _LEFT_BY_FILE_MANAGERS:
            continue
        if is_ignored(root, path):
            raise invalid(f"a .gitignore ignores {path}, and might not after the move", _OTHER_TOOL)
        if file.stat().st_size > view.settings.limits_sync:
            raise over_limit(path, "limits.sync", view.settings.limits_sync)
        found.append(path)
    if not found:
        raise invalid(f"{top} is empty", "there is nothing to move")
    return found


def _check_protections(view: VaultView, moves: dict[str, str], target: str) -> None:
    """A folder's new name must not uncover or send everything in it."""
    for key in ("agents.hide", "sync.local"):
        covers = covering(view.settings.value(key))
        if lost := next((old for old, new in moves.items() if covers(old) and not covers(new)), ""):
            hint = f"first run `mdmem config set {key} '/{target}' --add`, or take it out of {key}"
            raise MdmemError("protected", f"{lost} would leave {key}", hint)
    if ignored := next((new for new in moves.values() if is_ignored(view.root, new)), None):
        raise invalid(f"a .gitignore ignores {ignored}", "choose another path")


def _effects_on_settings(view: VaultView, old: str, moves: dict[str, str]) -> Iterator[str]:
    is_local = covering(view.settings.sync_local)
    if any(is_local(new) and not is_local(path) for path, new in moves.items()):
        yield "it is now inside sync.local, so it leaves your other machines"
    daily = view.daily_notes()
    if daily.is_chosen and f"{daily.folder.strip('/ ')}/".startswith(f"{old}/"):
        yield f"your editor's settings still put daily notes in {daily.folder}"


def _mentions(view: VaultView, old: str, new: str) -> Iterator[str]:
    """Warn of notes that spell the old path where no link is, as in prose or CSS."""
    ending = "/" if (view.root / new).is_dir() else ""
    name = posixpath.basename(old)
    naming = []
    for path in sorted(filter(is_note, view.read(lambda notes: list(notes.paths().values())))):
        text = unquote((read_if_there(view.root / path) or b"").decode(errors="replace"))
        if name + ending in text:
            relative = posixpath.relpath(f"/{old}", "/" + posixpath.dirname(path))
            either = "|".join(re.escape(each + ending) for each in (old, relative))
            # A [[link]] may still find it by that name.
            naming += [path] * bool(re.search(rf"(?<![\w/.\[-])(?:\./|/)?(?:{either})", text))
    if naming:
        yield f"{old} is still named, outside a link, in {', '.join(naming)}"


def _remove_emptied(view: VaultView, top: str) -> None:
    for folder, _, names in os.walk(view.root / top, topdown=False):
        with suppress(OSError):
            if set(names) <= set(_LEFT_BY_FILE_MANAGERS):
                for name in names:
                    os.unlink(os.path.join(folder, name))
                os.rmdir(folder)
