"""Git's objects, refs and index. Nothing here touches the working tree."""

import hashlib
import os
import re
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from mdmem.errors import MdmemError
from mdmem.files.state import read_if_there
from mdmem.git.repository import Repository
from mdmem.git.runner import Git, GitError, join_z, split_z

FILE, EXECUTABLE, SYMLINK, SUBMODULE = "100644", "100755", "120000", "160000"
# More paths than this could overflow a command line on Windows.
MOST_ARGUMENTS = 50
LOCK_PATIENCE_SECONDS = 2.0
_TRUE = ("true", "yes", "on", "1")


class Outrun(MdmemError):
    """Someone else moved the branch first, here or on the remote."""

    def __init__(self, message: str, reason: str = "") -> None:
        super().__init__("outrun", message, "the next sync tries again")
        self.reason = reason


class Blob(NamedTuple):
    """A blob is what a tree holds at a path."""

    mode: str
    oid: str

    @property
    def is_file(self) -> bool:
        return self.mode not in (SYMLINK, SUBMODULE)


class BlobChange(NamedTuple):
    """A file before and after. In a rename, `source` differs from `path`."""

    source: str
    path: str
    old: Blob | None
    new: Blob | None

    @property
    def reversed(self) -> "BlobChange":
        return BlobChange(self.path, self.source, self.new, self.old)


def read_changes(fields: Iterable[str]) -> list[BlobChange]:
    """Read the fields of git's `--raw -z` output."""
    changes = []
    rest = iter(fields)
    for line in rest:
        old_mode, new_mode, old_oid, new_oid, status = line.lstrip("\n:").split()
        source = next(rest)
        path = next(rest) if status.startswith("R") else source
        old = Blob(old_mode, old_oid) if int(old_mode) else None
        changes.append(
            BlobChange(source, path, old, Blob(new_mode, new_oid) if int(new_mode) else None)
        )
    return changes


def as_edits(changes: Iterable[BlobChange]) -> dict[str, Blob | None]:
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
    """A `Repo` lasts for one operation, since it remembers the configuration that it read."""

    def __init__(self, git: Git, device: str) -> None:
        self.git, self.device = git, device

    @cached_property
    def _config_entries(self) -> list[tuple[str, str]]:
        pairs = (pair.partition("\n") for pair in split_z(self.git.run("config", "-z", "--list")))
        return [(key, value if separator else "true") for key, separator, value in pairs]

    @cached_property
    def config(self) -> dict[str, str]:
        return dict(self._config_entries)

    def is_on(self, key: str) -> bool:
        return self.config.get(key, "").lower() in _TRUE

    def is_on_anywhere(self, key: str) -> bool:
        """Say whether any file turns an option on, even one that mdmem overrides for itself."""
        return any(name == key and value.lower() in _TRUE for name, value in self._config_entries)

    @property
    def object_format(self) -> str:
        return self.config.get("extensions.objectformat", "sha1")

    def object_id(self, kind: str, data: bytes = b"") -> str:
        stored = f"{kind} {len(data)}\0".encode() + data
        return hashlib.new(self.object_format, stored, usedforsecurity=False).hexdigest()

    @cached_property
    def _blank_ids(self) -> set[str]:
        return {self.object_id("blob", data) for data in (b"", b"\n", b"\r\n")}

    def is_blank(self, blob: Blob) -> bool:
        return blob.oid in self._blank_ids

    def resolve(self, revision: str) -> str | None:
        name = f"{revision}^{{commit}}"
        return (
            self.git.text("rev-parse", "-q", "--verify", "--end-of-options", name, ok=(0, 1))
            or None
        )

    def ref(self, name: str) -> str | None:
        """Return the commit at a full ref. One that has moved since git packed them is a file."""
        loose = read_if_there(self.git.git_dir / name) or b""
        if re.fullmatch(rb"[0-9a-f]{40,64}\n", loose):
            return loose.decode().strip()
        return self.resolve(name)

    def head(self) -> str | None:
        return self.ref(f"refs/heads/{self.branch}" if self.branch else "HEAD")

    @property
    def branch(self) -> str | None:
        """The branch that is checked out, or None when HEAD is detached."""
        return Repository(self.git.work_tree, self.git.git_dir).branch

    def merge_bases(self, a: str, *others: str) -> list[str]:
        return sorted(self.git.text("merge-base", "--all", a, *others, ok=(0, 1)).split())

    def is_ancestor(self, older: str, newer: str) -> bool:
        return older == newer or older in self.merge_bases(older, newer)

    def sizes(self, oids: Collection[str]) -> dict[str, int]:
        """Return the size of each of these objects that the repository has."""
        names = "".join(f"{oid}\n" for oid in oids).encode()
        lines = self.git.run("cat-file", "--batch-check", stdin=names).decode().splitlines()
        return {words[0]: int(words[2]) for line in lines if len(words := line.split()) == 3}

    def count(self, *revisions: str) -> int:
        return int(self.git.text("rev-list", "--count", "--ignore-missing", *revisions, "--") or 0)

    def diff(self, old: str | None, new: str | None, *, renames: bool = False) -> list[BlobChange]:
        trees = (commit or self.object_id("tree") for commit in (old, new))
        options = ("-r", "-z", "--ignore-submodules=none", "-M" if renames else "--no-renames")
        return read_changes(split_z(self.git.run("diff-tree", *options, *trees, "--")))

    def staged(self, head: str | None) -> list[BlobChange]:
        tree = head or self.object_id("tree")
        return read_changes(split_z(self.git.run("diff-index", "--cached", "-z", "-M", tree, "--")))

    def blobs(self, commit: str | None, paths: Collection[str] | None = None) -> dict[str, Blob]:
        """Return what `commit` holds at these paths, or at every path."""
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

    def submodules(self, commit: str | None, folders: Collection[str]) -> list[str]:
        """Return those of the folders that `commit` holds as submodules."""
        if commit is None or not folders:
            return []
        few = folders if len(folders) <= MOST_ARGUMENTS else ()
        listed = split_z(self.git.run("ls-tree", "-r", "-d", "-z", commit, "--", *few))
        return [line.partition("\t")[2] for line in listed if line.startswith(SUBMODULE)]

    def commit(
        self,
        parents: Sequence[str | None],
        edits: Mapping[str, Blob | None],
        message: str,
        when: float | None = None,
        people: bytes | None = None,
    ) -> str:
        """Store the first parent's tree with `edits` as a commit, which no branch holds yet.

        `fast-import` does that in one process, with no index, hook or signing key. `people` is
        the author and committer lines of a commit that this one replaces.
        """
        moment = datetime.fromtimestamp(time.time() if when is None else when).astimezone()
        text = message.encode(errors="surrogateescape")
        committer = f"committer {self._identity} {moment.timestamp():.0f} {moment:%z}"
        script = [b"commit refs/mdmem/scratch", b"mark :1", people or committer.encode()]
        script.append(b"data %d\n%s" % (len(text), text))
        for position, parent in enumerate(filter(None, parents)):
            script.append(f"{'merge' if position else 'from'} {parent}".encode())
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
    def person(self) -> str:
        return os.environ.get("GIT_AUTHOR_NAME") or self.config.get("user.name") or _login()

    @property
    def _identity(self) -> str:
        name = self.person
        email = os.environ.get("GIT_AUTHOR_EMAIL") or self.config.get("user.email")
        unsafe = str.maketrans("", "", "<>\n")
        return f"{name.translate(unsafe)} <{(email or f'mdmem@{self.device}').translate(unsafe)}>"

    def move_head(self, new: str, old: str | None) -> None:
        """Move the branch, unless someone else has moved it since it was `old`."""
        try:
            self.locking("update-ref", "-m", "mdmem", "HEAD", new, old or "")
        except GitError:
            if self.head() == old:
                raise
            raise Outrun("another tool committed at the same moment") from None

    def set_index(self, edits: Mapping[str, Blob | None], absent: Collection[str] = ()) -> None:
        """Record `edits` in git's index, and that the `absent` paths are not on disk."""
        nothing = Blob("0", "0" * len(self.object_id("blob")))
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
