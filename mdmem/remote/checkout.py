"""What the server is told of a checkout on this machine."""

import json
import os
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from mdmem.config.dirs import AppDirs
from mdmem.errors import MdmemError
from mdmem.files.state import from_home, read_json, short_hash, write_json
from mdmem.git.repository import Repository
from mdmem.privacy.key_files import is_key_file
from mdmem.privacy.redaction import Redactor
from mdmem.projects.focus import Focus
from mdmem.projects.questions import QUESTIONS
from mdmem.projects.workspace import Workspace
from mdmem.results.remote import RemoteCheckout

WITH_QUESTIONS = ("focus", "manifests", "staleness", "tying")


def describe(workspace: Workspace) -> RemoteCheckout:
    dirs = AppDirs()
    checkout = RemoteCheckout(dirs.device, _shown(workspace.folder))
    if not (repository := workspace.repository):
        return checkout
    return checkout._replace(
        root=_shown(workspace.root),
        main_root=_shown(workspace.main_root),
        remote=repository.remote,
        first_commit=_first_commit(dirs, repository),
        branch=repository.branch,
    )


def _shown(folder: Path | None) -> str:
    return from_home(f"{folder}{os.sep}").replace(os.sep, "/").rstrip("/")


def _first_commit(dirs: AppDirs, repository: Repository) -> str | None:
    """Finding it walks the whole history, and each hook is a new process."""
    file = dirs.state / "first-commits" / short_hash(os.fsencode(repository.git_dir))
    # With a remote it is the same repository whatever HEAD does.
    known, stamp = read_json(file), repository.remote or repr(repository.head_stamp)
    if known.get("stamp") != stamp or not known["commit"]:
        known = {"stamp": stamp, "commit": repository.first_commit}
        with suppress(OSError):
            write_json(file, known, durable=False)
    commit: str | None = known["commit"]
    return commit


def without_secrets(focus: Focus, redact: Redactor) -> Focus:
    """Leave the lines out if redaction would renumber them. The file's name still recalls notes."""
    lines = redact("\n".join(focus.lines)).split("\n")
    if is_key_file(focus.file) or len(lines) != len(focus.lines):
        return Focus(focus.file, (), exists=focus.exists)
    return focus._replace(lines=lines, replaced=redact("\n".join(focus.replaced)).split("\n"))


def answer(workspace: Workspace, asked: str, redact: Redactor) -> Any:
    for module in WITH_QUESTIONS:
        import_module(f"mdmem.projects.{module}")
    name, args, kwargs = json.loads(asked)
    if name not in QUESTIONS or not workspace.repository:
        raise MdmemError("server", "the server asked for what this machine does not tell")
    found = QUESTIONS[name](workspace, *args, **kwargs)
    return without_secrets(found, redact) if isinstance(found, Focus) else found
