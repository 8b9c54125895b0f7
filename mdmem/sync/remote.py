"""Talking to the remote, and saying in plain words why that failed."""

import os
import re
import shlex
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from mdmem.config.location import VaultLocation
from mdmem.config.settings import VAULT_CONFIG, team_named_in
from mdmem.errors import MdmemError
from mdmem.files.state import read_if_there
from mdmem.git.runner import Git, GitError, split_z, without_credentials
from mdmem.sync.checkout import REMOTE, Checkout
from mdmem.sync.gate.strangers import not_personal
from mdmem.sync.repo import Outrun

UPLOADS = "mdmem-upload/"
"""The start of the names of branches that exist only while a push is sent in parts."""
_PUSH_OPTIONS = (
    *("--porcelain", "--progress", "--no-verify", "--no-signed"),
    *("--no-follow-tags", "--recurse-submodules=no"),
)
_CAUSES = (
    (
        "host_key",
        r"Host key verification failed|HOST IDENTIFICATION HAS CHANGED",
        "ssh does not know this host's key",
        "run `git fetch` in the vault once, and check the key that it shows",
    ),
    (
        "credentials",
        r"Permission denied \(|Too many authentication",
        "the remote refused this machine's ssh key",
        "load the key with `ssh-add` (mdmem cannot ask for a passphrase), then run `mdmem sync`",
    ),
    (
        "credentials",
        r"Authentication failed|could not read (Username|Password)|unable to get password"
        r"|error: 40[13]|HTTP 40[13]",
        "the remote refused the credentials, or there are none",
        "store them with a git credential helper, then run `mdmem sync`",
    ),
    (
        "credentials",
        r"Permission to \S+ denied|not allowed to push|[Ww]rite access .{0,30}not granted",
        "this machine may read the remote, but not write to it",
        "ask its owner for write access",
    ),
    (
        "certificate",
        r"(?i)certificate",
        "the remote's certificate is not trusted",
        "check the address, the clock and git's http.sslCAInfo",
    ),
    (
        "offline",
        r"Could not resolve|Connection (refused|reset|timed out|closed)|Failed to connect"
        r"|Couldn't connect|Empty reply|unreachable|No route to host",
        "the remote cannot be reached",
        "check the network; mdmem keeps trying",
    ),
    (
        "no_remote",
        r"does not appear to be a git repo|repository .*(not found|does not exist)|Repository not",
        "there is no git repository at the remote's address",
        "check that it exists and is mounted, or name another with `mdmem init --remote URL`",
    ),
)
_RACED = re.compile(r"\[rejected\]|cannot lock ref|failed to update ref|incorrect old value")
_TOO_LARGE = re.compile(
    r"pack exceeds|HTTP 413|error: 413|too (large|big)|exceed.{0,40}(size|limit)|size limit", re.I
)
_PROGRESS = re.compile(r"(Resolving|Counting|Compressing|Enumerating|Finding) \w+:|Total \d")
MOST_REASON = 1500


class Refused(MdmemError):
    """The host would not take a push. `reason` is in its own words."""

    def __init__(self, reason: str, hint: str = "check its rules") -> None:
        shown = reason if len(reason) <= MOST_REASON else f"{reason[:MOST_REASON]}…"
        super().__init__("rejected", f"the remote refused the push ({shown})", hint)
        self.reason = reason
        self.too_large = bool(_TOO_LARGE.search(reason))


def _hosts_words(stderr: str) -> str:
    """Return what the host said. It may be indented, or follow progress on the same line."""
    pattern = r"(?:^|(?<=\r)|(?<=done\.))remote: ?([^\r\n]*)|rejected\] \((.*)\)|(HTTP 413)"
    lines = ("".join(groups).strip() for groups in re.findall(pattern, stderr, re.M))
    said = (line for line in lines if re.search(r"\w", line) and not _PROGRESS.match(line))
    return "; ".join(" ".join(line.strip("—─-= ").split()) for line in dict.fromkeys(said))


def _explained(error: GitError, url: str, timeout: float, *, pushing: bool) -> MdmemError:
    where = without_credentials(url)
    if error.timed_out:
        hint = "check the network, or raise sync.timeout; mdmem keeps trying"
        return MdmemError("offline", f"the remote was silent for {timeout:g} s ({where})", hint)
    reason = _hosts_words(error.stderr)
    if _RACED.search(error.stderr) and "hook declined" not in error.stderr:
        return Outrun("other machines kept pushing first", reason or error.message)
    if "[remote rejected]" in error.stderr or (pushing and _TOO_LARGE.search(reason)):
        return Refused(reason)
    for code, pattern, message, hint in _CAUSES:
        if re.search(pattern, error.stderr):
            return MdmemError(code, f"{message} ({where})", hint)
    return error


def run_remote(
    git: Git, url: str, args: tuple[str, ...], timeout: float, env: Mapping[str, str], ssh: str = ""
) -> bytes:
    merged = {**os.environ, **env}
    ssh = merged.get("GIT_SSH_COMMAND") or ssh or ("" if merged.get("GIT_SSH") else "ssh")
    if re.match(r"""["']?(\S*[/\\])?ssh(\.exe)?["']?(\s|$)""", ssh):
        env = {**env, "GIT_SSH_COMMAND": f"{ssh} -o BatchMode=yes"}
    try:
        return git.run(*args, env=env, timeout=timeout)
    except GitError as error:
        raise _explained(error, url, timeout, pushing=args[0] == "push") from error


@contextmanager
def _no_repository(ssh: str) -> Iterator[tuple[Git, str]]:
    with tempfile.TemporaryDirectory() as folder:
        git = Git(Path(folder), Path(folder) / "none")
        yield git, ssh or git.text("config", "--get", "core.sshCommand", ok=(0, 1))


class Listing(NamedTuple):
    """The branches of a remote, and the one that a new clone would take."""

    branches: dict[str, str]
    default: str | None

    @classmethod
    def parse(cls, output: bytes) -> "Listing":
        text = os.fsdecode(output)
        pairs = re.findall(r"^(\w+)\trefs/heads/(\S+)$", text, re.M)
        branches = {name: commit for commit, name in pairs if not name.startswith(UPLOADS)}
        named = re.findall(r"^ref: refs/heads/(\S+)\tHEAD$", text, re.M)
        candidates = (*named, "main", "master", *branches)
        return cls(branches, next((name for name in candidates if name in branches), None))


def _listing_command(where: str) -> tuple[str, ...]:
    return ("ls-remote", "--symref", "--", where, "HEAD", "refs/heads/*")


def default_branch(url: str, timeout: float, ssh: str) -> tuple[str, bool]:
    """Return the branch to sync with at `url`, and whether it exists yet."""
    with _no_repository(ssh) as (git, ssh):
        listing = Listing.parse(run_remote(git, url, _listing_command(url), timeout, {}, ssh))
        if listing.default:
            return listing.default, True
        # Only a clone learns the name that an empty repository expects for its first branch.
        clone = ("-c", "init.defaultBranch=main", "clone", "--bare", "--", url, "empty")
        run_remote(git, url, clone, timeout, {}, ssh)
        empty = Git(git.work_tree, git.work_tree / "empty")
        return empty.text("symbolic-ref", "--short", "HEAD"), False


class Contents(NamedTuple):
    files: list[str]
    team: str | None
    """The name in its settings, if it is a team's vault."""


def contents_at(url: str, branch: str, timeout: float, ssh: str) -> Contents:
    """Look at a branch of a remote, fetching as little as its host allows."""
    with _no_repository(ssh) as (git, ssh):
        options = ("--bare", "--progress", "--depth=1", "--filter=blob:none", f"--branch={branch}")
        run_remote(git, url, ("clone", *options, "--", url, "tip"), timeout, {}, ssh)
        tip = Git(git.work_tree, git.work_tree / "tip")
        files = split_z(tip.run("ls-tree", "-r", "-z", "--name-only", "HEAD"))
        read = ("cat-file", "blob", f"HEAD:{VAULT_CONFIG}")
        settings = run_remote(tip, url, read, timeout, {}, ssh) if VAULT_CONFIG in files else b""
        return Contents(files, team_named_in(settings))


class Remote:
    """The confirmed remote and the branch on it that the current branch follows."""

    def __init__(self, checkout: Checkout, url: str, branch: str, env: Mapping[str, str]) -> None:
        self.checkout, self.url, self.branch, self.env = checkout, url, branch, env
        self.branches: set[str] = set()
        """The remote's branches, as of the last fetch."""
        self.tracking = f"refs/remotes/{REMOTE}/{branch}"

    def _run(self, *args: str) -> bytes:
        checkout = self.checkout
        ssh = checkout.repo.config.get("core.sshcommand", "")
        timeout = checkout.settings.sync_timeout
        return run_remote(checkout.git, self.url, args, timeout, self.env, ssh)

    @property
    def _uses_lfs(self) -> bool:
        git_dir, config = self.checkout.git.git_dir, self.checkout.repo.config
        return "filter.lfs.clean" in config and (git_dir / "lfs").is_dir()

    def fetch(self) -> str | None:
        """Return the remote's head, or None while it has no such branch."""
        repo = self.checkout.repo
        listing = Listing.parse(self._run(*_listing_command(REMOTE)))
        self._check_default(listing)
        self.branches = set(listing.branches)
        theirs = repo.ref(self.tracking)
        if theirs != listing.branches.get(self.branch):
            # As a pattern, a branch that does not exist is no error.
            refspec = f"+refs/heads/{self.branch}*:{self.tracking}*"
            quiet = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc")
            options = ("--progress", "--prune", "--no-recurse-submodules", *quiet)
            self._run("fetch", *options, REMOTE, refspec)
            theirs = repo.ref(self.tracking)
        if theirs and self._uses_lfs and theirs != repo.head():
            self._run("lfs", "fetch", REMOTE, theirs)  # Now, while the write lock is free.
        return theirs

    def _check_default(self, listing: Listing) -> None:
        """Machines that join take the default branch, and would never meet one on another."""
        default = listing.default
        accepted = (None, self.branch, self.checkout.remote_state().get("accepted_default"))
        self.checkout.update_remote_state(new_default=None if default in accepted else default)
        if default and self.branch not in listing.branches:
            message = f"the remote has no branch {self.branch}, but has {default}"
            raise MdmemError("no_branch", message, f"run `mdmem init` to follow {default}")

    def push(self, commit: str, *, branch: str | None = None, replacing: str | None = None) -> None:
        """Push to the followed branch, or another. Only a purge gives a head to replace."""
        if self._uses_lfs:
            self._run("lfs", "push", REMOTE, commit)  # LFS's own hook is off, as all hooks are.
        target = f"refs/heads/{branch or self.branch}"
        lease = [f"--force-with-lease={target}:{replacing}"] if replacing else []
        self._run("push", *_PUSH_OPTIONS, *lease, REMOTE, f"{commit}:{target}")

    def delete(self, branches: Collection[str]) -> None:
        self._run("push", *_PUSH_OPTIONS, REMOTE, *(f":refs/heads/{name}" for name in branches))

    def other_refs(self) -> list[str]:
        """Return the remote's other branches, and its tags."""
        lines = os.fsdecode(self._run("ls-remote", "--heads", "--tags", "--refs", REMOTE))
        names = [line.partition("\t")[2] for line in lines.splitlines()]
        return [name for name in names if name != f"refs/heads/{self.branch}"]

    def unpushed(self) -> int:
        return self.checkout.repo.count("HEAD", f"^{self.tracking}")


def how_to_confirm(location: VaultLocation) -> str:
    return f"run `mdmem init --yes {shlex.quote(str(location.root))}` to sync with it"


def is_marked_as_team(root: Path) -> bool:
    return team_named_in(read_if_there(root / VAULT_CONFIG) or b"") is not None


def remote_of(checkout: Checkout, env: Mapping[str, str] | None = None) -> Remote | None:
    """Return None for a vault with no remote. One that may not be used is an error."""
    if checkout.settings.sync_mode != "git" or not checkout.has_git:
        return None
    config, branch = checkout.repo.config, checkout.repo.branch
    url = config.get(f"remote.{REMOTE}.url")
    if url is None:
        return None
    if url != checkout.location.init_record.get("remote"):
        message = f"the remote {without_credentials(url)} is not confirmed, so nothing is pushed"
        raise MdmemError("unconfirmed", message, how_to_confirm(checkout.location))
    if not checkout.location.source.is_team and is_marked_as_team(checkout.root):
        raise not_personal(f"by {VAULT_CONFIG}, this")
    if not checkout.upstream:
        message = f"the branch {branch} follows no branch of {REMOTE}, so it is not pushed"
        hint = f"switch back and run `git merge {branch}`, or push it with `git push -u`"
        raise MdmemError("no_upstream", message, hint)
    return Remote(checkout, url, checkout.upstream, env or {})
