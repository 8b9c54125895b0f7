"""Talking to the remote, and saying in plain words why that failed."""

import os
import re
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from mdmem.base.errors import MdmemError
from mdmem.base.git import Git, GitError, without_credentials
from mdmem.base.place import Place
from mdmem.sync.checkout import Checkout
from mdmem.sync.repo import Outrun

NAME = "origin"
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


def _explained(error: GitError, url: str, timeout: float) -> MdmemError:
    where = without_credentials(url)
    if error.timed_out:
        hint = "check the network, or raise sync.timeout; mdmem keeps trying"
        return MdmemError("offline", f"the remote was silent for {timeout:g} s ({where})", hint)
    said = re.findall(r"^remote: (?!Resolving)(\S.*?)\s*$|rejected\] \((.*)\)", error.stderr, re.M)
    reason = "; ".join(dict.fromkeys(a or b for a, b in said))[:300]
    if _RACED.search(error.stderr) and "hook declined" not in error.stderr:
        return Outrun("other machines kept pushing first", reason or error.message)
    if "[remote rejected]" in error.stderr:
        return MdmemError("rejected", f"the remote refused the push ({reason})", "check its rules")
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
        raise _explained(error, url, timeout) from error


@contextmanager
def _no_repository(ssh: str) -> Iterator[tuple[Git, str]]:
    with tempfile.TemporaryDirectory() as folder:
        git = Git(Path(folder), Path(folder) / "none")
        yield git, ssh or git.text("config", "--get", "core.sshCommand", ok=(0, 1))


def existing_branch(url: str, timeout: float, env: Mapping[str, str], ssh: str) -> str | None:
    """The branch to sync with at `url`. None if the repository is empty."""
    with _no_repository(ssh) as (git, ssh):
        args = ("ls-remote", "--symref", "--", url, "HEAD", "refs/heads/*")
        listing = os.fsdecode(run_remote(git, url, args, timeout, env, ssh))
    named = re.findall(r"^ref: refs/heads/(\S+)\tHEAD$", listing, re.M)
    branches = re.findall(r"^\w+\trefs/heads/(\S+)$", listing, re.M)
    return next((name for name in (*named, "main", "master", *branches) if name in branches), None)


def default_branch(url: str, timeout: float, ssh: str) -> str:
    if branch := existing_branch(url, timeout, {}, ssh):
        return branch
    # Only a clone learns the name that an empty repository expects for its first branch.
    with _no_repository(ssh) as (git, ssh):
        clone = ("-c", "init.defaultBranch=main", "clone", "--bare", "--", url, "empty")
        run_remote(git, url, clone, timeout, {}, ssh)
        return Git(git.work_tree, git.work_tree / "empty").text("symbolic-ref", "--short", "HEAD")


class Remote:
    """The confirmed remote and the branch on it that the current branch follows."""

    def __init__(self, checkout: Checkout, url: str, branch: str, env: Mapping[str, str]) -> None:
        self.checkout, self.url, self.branch, self.env = checkout, url, branch, env
        self.tracking = f"refs/remotes/{NAME}/{branch}"

    def _run(self, *args: str) -> None:
        checkout = self.checkout
        ssh = checkout.repo.config.get("core.sshcommand", "")
        run_remote(checkout.git, self.url, args, checkout.settings.sync_timeout, self.env, ssh)

    @property
    def _uses_lfs(self) -> bool:
        git_dir, config = self.checkout.git.git_dir, self.checkout.repo.config
        return "filter.lfs.clean" in config and (git_dir / "lfs").is_dir()

    def fetch(self) -> str | None:
        """The remote's head, or None while it has no such branch."""
        # As a pattern, a branch that does not exist yet is no error.
        refspec = f"+refs/heads/{self.branch}*:{self.tracking}*"
        quiet = ("--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
        self._run("fetch", "--progress", "--prune", *quiet, NAME, refspec)
        theirs = self.checkout.repo.resolve(self.tracking)
        if theirs is None:
            self._refuse_if_renamed()
        if theirs and self._uses_lfs and theirs != self.checkout.repo.head():
            self._run("lfs", "fetch", NAME, theirs)  # Now, while the write lock is free.
        return theirs

    def _refuse_if_renamed(self) -> None:
        """Pushing would bring the old name back, where machines that join would not look."""
        ssh = self.checkout.repo.config.get("core.sshcommand", "")
        branch = existing_branch(self.url, self.checkout.settings.sync_timeout, self.env, ssh)
        if branch not in (None, self.branch):
            message = f"the remote has no branch {self.branch}, but has {branch}"
            raise MdmemError("no_branch", message, f"run `mdmem init` to follow {branch}")

    def push(self, commit: str) -> None:
        if self._uses_lfs:
            self._run(
                "lfs", "push", NAME, commit
            )  # LFS would do this in a hook, and hooks are off.
        plain = ("--no-verify", "--no-signed", "--no-follow-tags", "--recurse-submodules=no")
        self._run(
            "push", "--porcelain", "--progress", *plain, NAME, f"{commit}:refs/heads/{self.branch}"
        )

    def unpushed(self) -> int:
        return self.checkout.repo.count("HEAD", f"^{self.tracking}")


def how_to_confirm(place: Place) -> str:
    return f"run `mdmem init --yes {shlex.quote(str(place.root))}` to sync with it"


def remote_of(checkout: Checkout, env: Mapping[str, str] | None = None) -> Remote | None:
    """None for a vault with no remote. One that is there but may not be used is an error."""
    if checkout.settings.sync_mode != "git" or not checkout.has_git:
        return None
    config, branch = checkout.repo.config, checkout.repo.branch
    url = config.get(f"remote.{NAME}.url")
    if url is None:
        return None
    if url != checkout.place.enrolment.get("remote"):
        message = f"the remote {without_credentials(url)} is not confirmed, so nothing is pushed"
        raise MdmemError("unconfirmed", message, how_to_confirm(checkout.place))
    upstream = config.get(f"branch.{branch}.merge")
    if not upstream or config.get(f"branch.{branch}.remote") != NAME:
        message = f"the branch {branch} follows no branch of {NAME}, so it is not pushed"
        raise MdmemError("no_upstream", message, "switch back, or push it with `git push -u`")
    return Remote(checkout, url, upstream.removeprefix("refs/heads/"), env or {})
