"""Running a client's hooks as the client would, to see that they start this mdmem."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from mdmem.clients.hook import PROBE
from mdmem.errors import MdmemError
from mdmem.version import __version__

SECONDS = 30
_OURS = re.compile(r"mdmem(?:\.exe)?['\"]* hook ")
_IN_PLUGIN = re.compile(r"\[PROGRAM, \.\.\.ARGUMENTS\] = (\[.*\]);")


def check_hooks(client: str, file: Path, held: Any) -> None:
    """`held` is what the client's file has for mdmem: an entry, or the text of a whole file."""
    if isinstance(held, str) and (plugin := _IN_PLUGIN.search(held)):
        if "export default" not in held:
            raise MdmemError("client", f"{file} is a plugin that OpenCode 2 refuses")
        runs = [tuple(json.loads(plugin[1]))]
    else:
        try:
            commands = list(_commands_in(json.loads(held) if isinstance(held, str) else held))
        except ValueError:
            commands = []
        runs = [(*_shell_of(client), command) for command in commands]
    if not runs:
        raise MdmemError("client", f"{file} runs no hook of mdmem's")
    for words in runs:
        if fault := _fault_of(words):
            raise MdmemError("client", f"a hook in {file} {fault}")


def _commands_in(value: Any) -> Iterator[str]:
    if isinstance(value, str) and _OURS.search(value):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _commands_in(item)


def _shell_of(client: str) -> list[str]:
    if os.name != "nt":
        own = {"gemini": "bash", "codex": os.environ.get("SHELL")}
        return [own.get(client) or "/bin/sh", "-c"]
    if client == "claude-code" and (bash := _git_bash()):
        return [bash, "-c"]
    return ["powershell", "-NoProfile", "-Command"]


def _git_bash() -> str | None:
    """The `bash` on the PATH may be WSL's, so look beside git."""
    folders = Path(shutil.which("git") or "").parents
    beside = (str(each / "bin" / "bash.exe") for each in folders)
    return os.environ.get("CLAUDE_CODE_GIT_BASH_PATH") or next(filter(os.path.isfile, beside), None)


@lru_cache
def _fault_of(words: tuple[str, ...]) -> str | None:
    program = os.path.basename(words[0])
    try:
        done = subprocess.run(words, input=PROBE, capture_output=True, timeout=SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"cannot be run by {program} ({getattr(error, 'strerror', 'no answer')})"
    try:
        version = json.loads(done.stdout).get("mdmem")
    except (ValueError, AttributeError):
        said = " ".join(done.stderr.decode(errors="replace").split())[:200]
        return f"does not start mdmem in {program}" + (f": {said}" if said else "")
    return None if version == __version__ else "runs another version of mdmem"
