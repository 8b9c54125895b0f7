"""The code repository around a working folder. Its files are read directly, for speed."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from mdmem.errors import MdmemError

# The folder may be anyone's clone, so git must neither reach a remote nor change its index.
READ_ONLY = {"GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0"}
_REMOTE = re.compile(r'^\s*\[remote "([^"]*)"\][^\[]*?^\s*url\s*=\s*"?([^"\r\n]+)', re.M | re.I)
_ADDRESS = re.compile(
    r"(?:[a-z+]+://(?:[^/]*@)?([^/:]+)(?::\d*)?/|(?:[^/@]*@)?([^/:\\]{2,}):(?!//))(.+)"
)


def identity_of(url: str) -> str | None:
    """Return a remote's address as lowercase `host/path`, with no user, token or port.

    A path on this machine gives None.
    """
    match = _ADDRESS.fullmatch(re.sub("[?#].*", "", url.strip().lower()))
    if not match:
        return None
    return f"{match[1] or match[2]}/{match[3].strip('/').removesuffix('.git')}"


def _text(file: Path) -> str:
    try:
        return file.read_text("utf-8", "replace").strip()
    except OSError:
        return ""


def git_dir_of(root: Path) -> Path:
    """Return `.git`, or the folder that it names in a worktree or a submodule."""
    dot_git = root / ".git"
    if dot_git.is_file():
        return root / _text(dot_git).removeprefix("gitdir:").strip()
    return dot_git


class Repository(NamedTuple):
    root: Path
    git_dir: Path

    @property
    def common_dir(self) -> Path:
        return (self.git_dir / _text(self.git_dir / "commondir")).resolve()

    @property
    def remote(self) -> str | None:
        urls = dict(_REMOTE.findall(_text(self.common_dir / "config")))
        return identity_of(urls.get("origin") or next(iter(urls.values()), ""))

    @property
    def branch(self) -> str | None:
        head = _text(self.git_dir / "HEAD")
        if head.endswith("/.invalid"):  # The refs are in a reftable.
            head = "ref: " + self.ask("symbolic-ref", "-q", "HEAD").decode(errors="replace").strip()
        if head.startswith("ref: refs/heads/"):
            return head.removeprefix("ref: refs/heads/")
        return None

    @property
    def first_commit(self) -> str | None:
        """Return the first commit as a project identity, or None if there is no commit yet."""
        return _first_commit(self, self.head_stamp)

    @property
    def head_stamp(self) -> object:
        """Return a value that changes whenever HEAD moves, if possible without running git."""
        try:
            status = (self.git_dir / "logs" / "HEAD").stat()
        except OSError:
            return self.ask("rev-parse", "HEAD")
        return status.st_mtime_ns, status.st_size

    def uncommitted(self, *paths: str) -> list[str]:
        options = (
            "--porcelain",
            "-z",
            "--untracked-files=all",
            "--no-renames",
            "--ignore-submodules",
        )
        status = os.fsdecode(self.ask("status", *options, "--", *paths))
        return [line[3:] for line in status.split("\0")[:-1]]

    def ask(self, *args: str, stdin: bytes | None = None, globs: bool = False) -> bytes:
        """Run a read-only git command and return its output, which is empty if it fails."""
        from mdmem.git.runner import Git

        env = READ_ONLY | {"GIT_LITERAL_PATHSPECS": "0"} if globs else READ_ONLY
        try:
            return Git(self.root, self.git_dir).run(*args, stdin=stdin, env=env, timeout=20)
        except MdmemError:
            return b""


@lru_cache(maxsize=64)
def _first_commit(repository: Repository, moved: object) -> str | None:
    """Ask git for the first commit. `moved` only keys the cache."""
    roots = repository.ask("rev-list", "--max-parents=0", "--first-parent", "HEAD", "--").split()
    return f"root:{roots[-1].decode()}" if roots else None


def find_repository(folder: Path) -> Repository | None:
    """Return the repository that contains `folder`, or None.

    One that is the home folder itself is ignored: it holds dotfiles, and says nothing about the
    work.
    """
    root = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
    return Repository(root, git_dir_of(root)) if root and root != Path.home().resolve() else None
