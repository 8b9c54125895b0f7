"""Rewriting a branch with git-filter-repo, in a scratch repository and a process of its own.

The library works on the current folder and on module state, and may exit.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mdmem.errors import MdmemError
from mdmem.git.runner import Git

_BRANCH = "refs/heads/purged"


def filter_history(
    git: Git,
    head: str,
    versions: Mapping[tuple[str, str], str | None],
    replacements: Sequence[tuple[str, str]],
) -> str:
    """Return a commit with the history of `head`, rewritten. No ref of `git` moves.

    Each path and blob id in `versions` gets the blob that it maps to, or is removed. Each pattern
    of `replacements` is replaced in the commits' messages.
    """
    objects = (git.work_tree / git.text("rev-parse", "--git-path", "objects")).resolve()
    object_format = git.text("rev-parse", "--show-object-format")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Git(Path(folder), Path(folder) / ".git")
        scratch.run("init", "--quiet", "--template=", f"--object-format={object_format}")
        scratch.run("config", "core.ignoreCase", "false")
        (scratch.git_dir / "objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
        scratch.run("update-ref", _BRANCH, head)
        scratch.run("config", "core.bare", "true")
        task = {"versions": [(*key, new) for key, new in versions.items()], "texts": replacements}
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=json.dumps(task).encode(),
            cwd=scratch.git_dir,
            env=env | {"GIT_DIR": ".", "GIT_CONFIG_GLOBAL": os.devnull},
            capture_output=True,
        )
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise MdmemError("git", f"git-filter-repo failed: {said}", "nothing was changed")
        rewritten = os.fsdecode(scratch.run("rev-parse", _BRANCH)).strip()
        git.fetch_local(scratch.git_dir, _BRANCH, "--no-write-fetch-head", "--no-auto-gc")
    return rewritten


def _main() -> None:
    import git_filter_repo  # type: ignore[import-untyped]

    task = json.load(sys.stdin)
    versions = {(os.fsencode(path), oid.encode()): new for path, oid, new in task["versions"]}

    def rewrite(commit: Any, metadata: object) -> None:
        for change in commit.file_changes:
            key = (change.filename, change.blob_id)
            if versions.get(key):
                change.blob_id = versions[key].encode()
            elif key in versions:
                change.type, change.mode, change.blob_id = b"D", None, None
        message = commit.message.decode(errors="surrogateescape")
        for pattern, replacement in task["texts"]:
            message = re.sub(pattern, replacement, message)
        commit.message = message.encode(errors="surrogateescape")

    # Commits that become empty stay, since their trailers may list or settle conflicts.
    options = ["--force", "--quiet", "--prune-empty=never", "--prune-degenerate=never"]
    arguments = git_filter_repo.FilteringOptions.parse_args([*options, "--refs", _BRANCH])
    git_filter_repo.RepoFilter(arguments, commit_callback=rewrite).run()


if __name__ == "__main__":
    _main()
