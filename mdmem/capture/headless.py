"""Running an agent's program unattended: in an empty folder, with no hooks, until a deadline."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import psutil

from mdmem.config.dirs import AppDirs
from mdmem.config.providers import STATE_FOLDER, Program
from mdmem.errors import MdmemError
from mdmem.files.locks import locked
from mdmem.files.state import private_folder
from mdmem.projects.caller import AGENT_VARIABLES

# A daemon that a hook started has these, which would tie the run to that hook's session.
_SESSION_VARIABLES = {
    *AGENT_VARIABLES,
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_PROJECT_DIR",
}


class Output(NamedTuple):
    status: int
    stdout: str
    stderr: str


@dataclass(frozen=True)
class Headless:
    """A program, with a temporary folder and a deadline that all its runs share."""

    program: Program
    scratch: Path
    deadline: float

    @property
    def cwd(self) -> Path:
        return self.scratch / "mdmem-summariser"

    def write(self, name: str, text: str) -> str:
        """Write a file beside the working folder, and return its path."""
        file = self.scratch / name
        file.write_text(text, "utf-8")
        return str(file)

    def run(self, *arguments: str, stdin: str = "", env: dict[str, str] | None = None) -> Output:
        inherited = {k: v for k, v in os.environ.items() if k not in _SESSION_VARIABLES}
        own = {"PATH": self.program.search_path, "PWD": str(self.cwd), "MDMEM_OFF": "1"}
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NO_WINDOW
        # Pipes would stay open for as long as any child of the program lives.
        with TemporaryFile() as given, TemporaryFile() as stdout, TemporaryFile() as stderr:
            given.write(stdin.encode(errors="replace"))
            given.seek(0)
            process = subprocess.Popen(
                [self.program.file, *arguments],
                stdin=given,
                stdout=stdout,
                stderr=stderr,
                cwd=self.cwd,
                env=inherited | own | (env or {}),
                start_new_session=True,
                creationflags=flags,
            )
            try:
                status = process.wait(max(0, self.deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                raise MdmemError("llm", "it did not answer in time", "see llm.timeout") from None
            finally:
                _end_with_children(process)
            stdout.seek(0)
            stderr.seek(0)
            return Output(status, *(f.read().decode(errors="replace") for f in (stdout, stderr)))


@contextmanager
def headless(program: Program, dirs: AppDirs, seconds: float) -> Iterator[Headless]:
    """Give `program` an empty folder, and remove the folder afterwards.

    Clients read settings from the folders above, so it is not in the shared temporary folder.
    They also list each folder that they ran in, so it always has the same name.
    """
    scratch = dirs.state.resolve() / STATE_FOLDER / "scratch"
    with locked(scratch.with_name("summariser.lock")):
        shutil.rmtree(scratch, ignore_errors=True)
        client = Headless(program, scratch, time.monotonic() + seconds)
        private_folder(client.cwd)
        try:
            yield client
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _end_with_children(process: "subprocess.Popen[bytes]") -> None:
    children = []
    if process.poll() is None:
        with suppress(psutil.Error):
            children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    for child in children:
        with suppress(psutil.Error):
            child.kill()
    if sys.platform != "win32":
        # A child whose parent has exited can be found only by its group.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
