"""Creating the git repository of a vault."""

import shutil
from pathlib import Path

from mdmem.config.location import VaultLocation
from mdmem.files.locks import locked
from mdmem.files.state import private_folder
from mdmem.git.runner import Git


def create_repository(
    location: VaultLocation, mode: str, branch: str | None = None, bundle: Path | None = None
) -> None:
    """Create it if it is missing. A vault that changes its mode brings its history along."""
    git_dir = location.git_dir(mode)
    other = location.git_dir("history" if mode == "git" else "git")
    with locked(location.state / "create.lock"):
        if (git_dir / "HEAD").exists():
            return
        private_folder(git_dir.parent)
        if mode == "git" or git_dir.exists():
            _initialise(
                Git(location.root, git_dir), branch, bundle or _with_history(location, other)
            )
            return
        # Another process may be about to commit, and must not find it half made.
        unfinished = git_dir.with_suffix(".new")
        shutil.rmtree(unfinished, ignore_errors=True)
        _initialise(
            Git(location.root, unfinished), branch, bundle or _with_history(location, other)
        )
        unfinished.rename(git_dir)


def _with_history(location: VaultLocation, git_dir: Path) -> Path | None:
    if not (git_dir / "HEAD").exists():
        return None
    head = Git(location.root, git_dir).text("rev-list", "-1", "--ignore-missing", "HEAD", "--")
    return git_dir if head else None


def _initialise(git: Git, branch: str | None, source: Path | None) -> None:
    git.run("init", "--quiet", "--template=", f"--initial-branch={branch or 'main'}")
    if source:
        git.fetch_local(source, "HEAD")
        git.run("update-ref", "HEAD", "FETCH_HEAD")
        git.run("read-tree", "HEAD")
