"""Git's lock files: waiting for them, and removing those that are provably abandoned."""

import time
from contextlib import suppress
from pathlib import Path

from mdmem.errors import MdmemError
from mdmem.git.runner import Git

WAIT_SECONDS = 1.0
# Tools built on a git library run no git process, but hold a lock for only a moment.
LEAST_AGE_SECONDS = 10.0


def blocking_lock(git: Git) -> MdmemError | None:
    """Return the lock that stops git from committing, after clearing those that nobody holds."""
    folder = git.git_dir
    deadline = time.monotonic() + WAIT_SECONDS
    for lock in (*folder.glob("*.lock"), *folder.glob("refs/**/*.lock")):
        with suppress(FileNotFoundError):
            while time.time() - lock.stat().st_mtime < LEAST_AGE_SECONDS:
                if time.monotonic() > deadline:
                    return _held(lock)
                time.sleep(0.02)
            inode = lock.stat().st_ino
            if _may_be_held(git, lock):
                return _held(lock)
            if lock.stat().st_ino == inode:
                lock.unlink()
    return None


def _held(lock: Path) -> MdmemError:
    hint = "let the git command that is running finish; an abandoned lock is removed by itself"
    return MdmemError("git_locked", f"git is locked by {lock}", hint)


def _may_be_held(git: Git, lock: Path) -> bool:
    """Say whether a git is at work in this repository, or any process has the lock open."""
    import psutil

    for process in psutil.process_iter(["name", "status", "cwd", "cmdline", "open_files"]):
        seen = process.info
        if any(file.path == str(lock) for file in seen["open_files"] or ()):
            return True
        if seen["status"] == psutil.STATUS_ZOMBIE or seen["name"] not in ("git", "git.exe"):
            continue
        here = (git.work_tree, git.git_dir)
        if not seen["cwd"] or any(Path(seen["cwd"]).is_relative_to(folder) for folder in here):
            return True
        if any(str(git.work_tree) in word for word in seen["cmdline"] or ()):
            return True
    return False
