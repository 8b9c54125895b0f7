"""How a client is to start mdmem, whatever its own `PATH` and environment are."""

import os
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any, NamedTuple

from mdmem.daemon.control import pinned_folders


class Launcher(NamedTuple):
    program: list[str]
    env: dict[str, str]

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
        if sys.platform == "win32":
            return subprocess.list2cmdline(self.hook_words(*words)) + " || exit 0"
        return shlex.join(self.hook_words(*words)) + " 2>/dev/null || true"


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
