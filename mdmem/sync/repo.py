"""Git's objects, refs and index. Nothing here touches the working tree."""

import hashlib
import os
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from mdmem.base.errors import MdmemError
from mdmem.base.git import Git, GitError, join_z, split_z

FILE, EXECUTABLE, SYMLINK, SUBMODULE = "100644", "100755", "120000", "160000"
# More paths than this could overflow a command line on Windows.
MOST_ARGUMENTS = 50
LOCK_PATIENCE_SECONDS = 2.0


class Outrun(MdmemError):
    """Someone else moved the branch first, here or on the remote."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__("outrun", message, "the next sync tries again")
        self.reason = reason


class Blob(NamedTuple):
    """What a tree holds at a path."""

    mode: str
    oid: str

    @property
    def is_file(self) -> bool:
        return self.mode not in (SYMLINK, SUBMODULE)


class Change(NamedTuple):
    """`source` differs from `path` in a rename."""

    source: str
    path: str
    old: Blob | None
    new: Blob | None


def read_changes(fields: Iterable[str]) -> list[Change]:
    """Changes from the fields of git's `--raw -z` output."""
    changes = []
    rest = iter(fields)
    for line in rest:
        old_mode, new_mode, old_oid, new_oid, status = line.lstrip("\n:").split()
        source = next(rest)
        path = next(rest) if status.startswith("R") else source
        old = Blob(old_mode, old_oid) if int(old_mode) else None
        changes.append(
            Change(source, path, old, Blob(new_mode, new_oid) if int(new_mode) else None)
        )
    return changes


def as_edits(changes: Iterable[Change]) -> dict[str, Blob | None]:
    edits: dict[str, Blob | None] = {}
    for change in changes:
        edits.setdefault(change.source, None)
        edits[change.path] = change.new
    return edits


def _login() -> str:
    return os.environ.get("USER") or os.environ.get("USERNAME") or "mdmem"


def _c_quoted(path: str) -> bytes:
    escaped = os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
    return b'"%s"' % escaped


class Repo:
    """Made for one operation, since it remembers the configuration that it read."""

    def __init__(self, git: Git, device: str) -> None:
        self.git, self.device = git, device

    @cached_property
    def config(self) -> dict[str, str]:
        pairs = (pair.partition("\n") for pair in split_z(self.git.run("config", "-z", "--list")))
        return {key: value if separator else "true" for key, separator, value in pairs}

    def is_on(self, key: str) -> bool:
        return self.config.get(key, "").lower() in ("true", "yes", "on", "1")

    def _empty(self, kind: str) -> str:
        algorithm = self.config.get("extensions.objectformat", "sha1")
        return hashlib.new(algorithm, f"{kind} 0\0".encode(), usedforsecurity=False).hexdigest()

    @property
    def empty_blob(self) -> str:
        return self._empty("blob")

    def resolve(self, revision: str) -> str | None:
        name = f"{revision}^{{commit}}"
        return (
            self.git.text("rev-parse", "-q", "--verify", "--end-of-options", name, ok=(0, 1))
            or None
        )

    def head(self) -> str | None:
        return self.resolve("HEAD")

    @cached_property
    def branch(self) -> str | None:
        """None when HEAD is detached."""
        return (
            self.git.text("symbolic-ref", "-q", "HEAD", ok=(0, 1)).removeprefix("refs/heads/")
            or None
        )

    def merge_bases(self, a: str, b: str) -> list[str]:
        return sorted(self.git.text("merge-base", "--all", a, b, ok=(0, 1)).split())

    def count(self, *revisions: str) -> int:
        return int(self.git.text("rev-list", "--count", "--ignore-missing", *revisions, "--") or 0)

    def diff(self, old: str | None, new: str | None, *, renames: bool = False) -> list[Change]:
        trees = (commit or self._empty("tree") for commit in (old, new))
        options = ("-r", "-z", "--ignore-submodules=none", "-M" if renames else "--no-renames")
        return read_changes(split_z(self.git.run("diff-tree", *options, *trees, "--")))

    def staged(self, head: str | None) -> list[Change]:
        tree = head or self._empty("tree")
        return read_changes(split_z(self.git.run("diff-index", "--cached", "-z", "-M", tree, "--")))

    def blobs(self, commit: str | None, paths: Collection[str] | None = None) -> dict[str, Blob]:
        """What `commit` holds at these paths, or at every path."""
        if commit is None or (paths is not None and not paths):
            return {}
        few = paths and len(paths) <= MOST_ARGUMENTS and not any(".." in path for path in paths)
        found = {}
        for line in split_z(
            self.git.run("ls-tree", "-r", "-z", commit, "--", *((few and paths) or ()))
        ):
            description, _, path = line.partition("\t")
            mode, _, oid = description.split()
            if paths is None or path in paths:
                found[path] = Blob(mode, oid)
        return found

    def commit(
        self,
        parents: Sequence[str | None],
        edits: Mapping[str, Blob | None],
        message: str,
        when: float | None = None,
    ) -> str:
        """Store the first parent's tree with `edits` as a commit, which no branch holds yet.

        `fast-import` does that in one process, with no index, hook or signing key.
        """
        moment = datetime.fromtimestamp(time.time() if when is None else when).astimezone()
        text = message.encode()
        script = [b"commit refs/mdmem/scratch", b"mark :1"]
        script.append(f"committer {self._identity} {moment.timestamp():.0f} {moment:%z}".encode())
        script.append(b"data %d\n%s" % (len(text), text))
        for place, parent in enumerate(filter(None, parents)):
            script.append(f"{'merge' if place else 'from'} {parent}".encode())
        for path, blob in sorted(edits.items(), key=lambda edit: edit[1] is not None):
            action = f"M {blob.mode} {blob.oid} " if blob else "D "
            script.append(action.encode() + _c_quoted(path))
        script += [b"", b"get-mark :1", b"reset refs/mdmem/scratch", b"", b"done", b""]
        # Told that case is ignored, git would take two such paths of a tree for one.
        exact = {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "core.ignoreCase",
            "GIT_CONFIG_VALUE_0": "false",
        }
        env = exact if self.is_on("core.ignorecase") else None
        output = self.git.run("fast-import", "--quiet", "--done", stdin=b"\n".join(script), env=env)
        return output.decode().strip()

    @property
    def _identity(self) -> str:
        name = os.environ.get("GIT_AUTHOR_NAME") or self.config.get("user.name") or _login()
        email = os.environ.get("GIT_AUTHOR_EMAIL") or self.config.get("user.email")
        unsafe = str.maketrans("", "", "<>\n")
        return f"{name.translate(unsafe)} <{(email or f'mdmem@{self.device}').translate(unsafe)}>"

    def move_head(self, new: str, old: str | None) -> None:
        """Refused if someone else has moved it since it was `old`."""
        try:
            self.locking("update-ref", "-m", "mdmem", "HEAD", new, old or "")
        except GitError:
            if self.head() == old:
                raise
            raise Outrun("another tool committed at the same moment") from None

    def set_index(self, edits: Mapping[str, Blob | None], absent: Collection[str] = ()) -> None:
        """Record `edits` in git's index, and that the `absent` paths are not on disk."""
        nothing = Blob("0", "0" * len(self.empty_blob))
        ordered = sorted(edits.items(), key=lambda edit: edit[1] is not None)
        lines = [f"{' '.join(blob or nothing)}\t{path}" for path, blob in ordered]
        if lines:
            self.locking("update-index", "-z", "--index-info", stdin=join_z(lines))
        if absent:
            indexed = set(split_z(self.git.run("ls-files", "-z"))) & set(absent)
            self.locking("update-index", "--skip-worktree", "-z", "--stdin", stdin=join_z(indexed))

    def locking(self, *args: str, stdin: bytes | None = None) -> None:
        """Run a command that takes one of git's locks, which an editor's git may hold briefly."""
        deadline = time.monotonic() + LOCK_PATIENCE_SECONDS
        while True:
            try:
                self.git.run(*args, stdin=stdin)
                return
            except GitError as error:
                if ".lock': File exists" not in error.stderr or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)
