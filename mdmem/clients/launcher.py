"""How a client is to start mdmem, whatever its own `PATH`, environment and shell are."""

import os
import re
import sys
import sysconfig
from pathlib import Path
from typing import Any, NamedTuple

from mdmem.config.switches import SERVER
from mdmem.daemon.control import pinned_folders

_PLAIN = re.compile(r"[\w.:+-]*", re.ASCII)
# Some shell reads these even within double quotes. PowerShell takes curly ones for straight.
_SPECIAL = re.compile('([$`"!\\\\\u201c\u201d\u201e]+)')


def shell_word(word: str) -> str:
    """Quote a word so that sh, fish and PowerShell 5.1 all read it alike.

    Only its parts are quoted, since PowerShell takes a word that opens with a quote for a string.
    """

    def quoted(part: str) -> str:
        if _PLAIN.fullmatch(part):
            return part
        pieces = filter(None, _SPECIAL.split(part))
        return "".join(f"'{each}'" if _SPECIAL.match(each) else f'"{each}"' for each in pieces)

    if os.name == "nt":
        word = word.replace("\\", "/")  # Git Bash would take them for escapes.
    return re.sub("[^/=]+", lambda part: quoted(part[0]), word)


class Launcher(NamedTuple):
    program: list[str]
    env: dict[str, str]

    def through(self, server: str | None) -> "Launcher":
        """Return the launcher of a client that uses this server, if it uses one."""
        env = {name: value for name, value in self.env.items() if name != "MDMEM_VAULT"}
        return self._replace(env=env | {SERVER: server}) if server else self

    def server(self) -> dict[str, Any]:
        command, *args = self.program
        return {"command": command, "args": [*args, "mcp"], "env": self.env}

    def hook_words(self, *words: str) -> list[str]:
        pairs = (word for item in self.env.items() for word in ("--env", "=".join(item)))
        return [*self.program, "hook", *words, *pairs]

    def hook(self, *words: str) -> str:
        """Return a hook's shell command, which succeeds even when mdmem is gone.

        Gemini CLI would otherwise block the prompt.
        """
        return " ".join(map(shell_word, self.hook_words(*words))) + " ; exit 0"


def this_launcher(vault: str | None) -> Launcher:
    """Return the launcher for this installation of mdmem.

    A vault that was named is pinned as a variable, so that routes still come first.
    """
    script = Path(sysconfig.get_path("scripts"), "mdmem.exe" if os.name == "nt" else "mdmem")
    program = [str(script)] if script.exists() else [sys.executable, "-P", "-m", "mdmem"]
    env = pinned_folders()
    if vault:
        env["MDMEM_VAULT"] = vault
    return Launcher(program, env)
