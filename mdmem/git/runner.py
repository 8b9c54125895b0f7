"""Running git unattended: no prompt, no hook, no inherited repository, and never forever."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mdmem.errors import MdmemError
from mdmem.git.waiting import output_of

LOCAL_TIMEOUT_SECONDS = 300.0

# The user's configuration is honoured, except where it would prompt, run a program,
# change what is parsed, or leave a commit unwritten after a power cut.
_OVERRIDES = (
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.logAllRefUpdates=true",  # The log of the remote's branch shows what a force-push dropped.
    "core.quotePath=false",
    "core.safecrlf=false",
    "core.fsync=objects,reference",
    "core.fsyncMethod=batch",
    "color.ui=false",
    "credential.interactive=false",
    "diff.relative=false",
    "fetch.unpackLimit=1",  # Unpacking reports no progress, so a slow fetch would look hung.
    "gc.autoDetach=false",
    "i18n.logOutputEncoding=UTF-8",
    "log.follow=false",
    "log.showRoot=true",
    "log.showSignature=false",
    "protocol.ext.allow=never",
)
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NAMESPACE": "",
}


class GitError(MdmemError):
    def __init__(self, command: str, stderr: str, *, timed_out: bool = False) -> None:
        self.stderr = without_credentials(stderr)
        self.timed_out = timed_out
        lines = [line.strip() for line in self.stderr.splitlines() if line.strip()]
        cause = next((x for x in lines if x.startswith(("fatal:", "error:"))), "".join(lines[-1:]))
        if timed_out:
            super().__init__("git", f"git {command} did not answer in time", "try again")
        elif re.search("No space left|Disk quota|Out of diskspace", stderr):
            super().__init__("storage", "the disk is full", "free some space; no note is lost")
        else:
            cause = re.sub(r"^(fatal|error): ", "", cause)
            super().__init__("git", f"git {command} failed: {cause}", "check `git status`")


def without_credentials(text: str) -> str:
    """Drop the user name and token from each web address in `text`."""
    return re.sub(r"(https?://)[^/\s]*@", r"\1", text)


class Git:
    """A runner of git on one repository, whatever the process's folder and environment say."""

    def __init__(self, work_tree: Path, git_dir: Path) -> None:
        self.work_tree = work_tree
        self.git_dir = git_dir

    def run(
        self,
        *args: str,
        stdin: bytes | None = None,
        ok: tuple[int, ...] = (0,),
        env: Mapping[str, str] | None = None,
        timeout: float = LOCAL_TIMEOUT_SECONDS,
    ) -> bytes:
        """Return the output of `git *args`. The timeout restarts whenever git reports progress."""
        launched = self._launch(args, env or {}, piped=stdin is not None)
        process: subprocess.Popen[bytes] = launched.proc
        if (output := output_of(process, stdin, timeout)) is None:
            raise GitError(args[0], "", timed_out=True)
        out, err = output
        if process.returncode not in ok:
            raise GitError(args[0], (err + out[:2000]).decode(errors="replace"))
        return out

    def fetch_local(self, source: Path, ref: str, *options: str) -> None:
        """Fetch from a repository or bundle of mdmem's own, whatever transports the user allows."""
        arguments = ("--quiet", "--no-tags", *options, str(source), ref)
        self.run("fetch", *arguments, env={"GIT_ALLOW_PROTOCOL": "file"}, timeout=3600)

    def text(self, *args: str, ok: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode(self.run(*args, ok=ok)).strip()

    def _launch(self, args: tuple[str, ...], env: Mapping[str, str], *, piped: bool) -> Any:
        missing = MdmemError("git", "git is not installed", "install it and put it on PATH")
        try:
            import git
        except ImportError:
            raise missing from None
        # GitPython can override a variable but not unset it, so each is pointed at this repository.
        own = {"GIT_DIR": self.git_dir, "GIT_WORK_TREE": self.work_tree}
        inherited = {
            "GIT_INDEX_FILE": self.git_dir / "index",
            "GIT_OBJECT_DIRECTORY": self.git_dir / "objects",
            "GIT_COMMON_DIR": self.git_dir,
        }
        own |= {name: path for name, path in inherited.items() if name in os.environ}
        overrides = (*_OVERRIDES, f"core.hooksPath={self.git_dir / 'mdmem' / 'unused-hooks'}")
        options: dict[str, Any] = {
            "as_process": True,
            "istream": subprocess.PIPE if piped else None,
            "env": {**_UNATTENDED, **{name: str(path) for name, path in own.items()}, **env},
            # Without a controlling terminal, ssh and credential helpers cannot prompt.
            "start_new_session": sys.platform != "win32",
        }
        command = ["git", *(word for pair in overrides for word in ("-c", pair)), *args]
        try:
            return git.Git(self.work_tree).execute(command, **options)
        except git.GitCommandNotFound:
            raise missing from None


def split_z(output: bytes) -> list[str]:
    """Split git's NUL-terminated output into its fields."""
    return os.fsdecode(output).split("\0")[:-1]


def join_z(fields: "list[str] | set[str]") -> bytes:
    return os.fsencode("".join(f"{field}\0" for field in fields))
