"""Opening a file in the user's editor, at a line."""

import os
import re
import shutil
from pathlib import Path

import click

from mdmem.errors import MdmemError

_WITH_PLUS = re.compile(r"\b(g?vim?|mvim|nvim|nano|pico|emacs(client)?|micro|kak|joe|gedit)\b")
_WITH_GOTO = re.compile(r"\b(code|codium|cursor|windsurf)\b")
_WITH_COLON = re.compile(r"\b(subl|zed|hx|helix)\b")


def named_editor() -> str | None:
    return os.environ.get("VISUAL") or os.environ.get("EDITOR")


def open_in_editor(file: Path, line: int | None = None) -> None:
    """Wait until the editor ends. One that is not known here gets no line."""
    editor = named_editor() or next(filter(shutil.which, ("editor", "vim", "nano", "vi")), None)
    program = re.split(r"[/\\]", (editor or "").partition(" -")[0])[-1]
    if editor and os.name == "nt":  # click would take them for escapes.
        editor = editor.replace("\\", "/")
    name = str(file)
    if line and (_WITH_PLUS.search(program) or editor == "editor"):
        editor = f"{editor} +{line}"
    elif line and _WITH_GOTO.search(program):
        editor, name = f"{editor} --goto", f"{name}:{line}"
    elif line and _WITH_COLON.search(program):
        name = f"{name}:{line}"
    try:
        click.edit(editor=editor, filename=name)
    except click.ClickException as error:
        raise MdmemError("editor", error.message, "check $EDITOR") from None
