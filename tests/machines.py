"""Scratch machines: each has its own home folder, local state and clone of the vault."""

import json
import os
import shlex
import shutil
import stat
import subprocess
import sys
import time
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from unittest import mock

import mdmem
from mdmem.notes.dates import timestamp

CHECKOUT = Path(__file__).parent.parent
MDMEM = [sys.executable, "-P", "-m", "mdmem"]


def git(folder, *args, check=True):
    who = ["-c", "user.name=Someone", "-c", "user.email=someone@example.com"]
    done = subprocess.run(["git", "-C", str(folder), *who, *args], capture_output=True)
    assert not check or done.returncode == 0, done.stderr.decode()
    return done.stdout.decode(errors="surrogateescape").strip()


def home_variables(home):
    """The variables that make `home` the user's folder on every system."""
    roaming, local = (str(home / "AppData" / name) for name in ("Roaming", "Local"))
    return {
        "HOME": str(home),
        "USERPROFILE": str(home),
        "APPDATA": roaming,
        "LOCALAPPDATA": local,
        # platformdirs asks Windows itself for those two, unless it is given these.
        "WIN_PD_OVERRIDE_APPDATA": roaming,
        "WIN_PD_OVERRIDE_LOCAL_APPDATA": local,
    }


def remove_repository(folder):
    """Git's objects are read-only, and Windows removes no such file."""
    for file in Path(folder).rglob("objects/*/*"):
        file.chmod(stat.S_IRWXU)
    shutil.rmtree(folder)


def editor_that_replaces(old, new):
    """A value for `EDITOR`. Like many editors, it saves by renaming a new file over the old."""
    code = (
        "import pathlib, sys; file = pathlib.Path(sys.argv[1]); new = file.with_suffix('.tmp'); "
        f"new.write_bytes(file.read_bytes().replace({old.encode()}, {new.encode()})); "
        "new.replace(file)"
    )
    return shlex.join([sys.executable, "-c", code])


def eventually(condition, seconds=60):
    """The first true value of `condition()`. The time only bounds a failure."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return value


class Machine:
    """Add to `env` to change what its commands, and a vault opened later, see."""

    def __init__(self, folder, vault="notes"):
        self.home = folder / "home"
        self.home.mkdir(parents=True)
        self.root = folder / vault
        self.env = home_variables(self.home) | {
            "MDMEM_HOME": str(folder / "state"),
            "MDMEM_VAULT": str(self.root),
        }
        self._vaults = {}

    @contextmanager
    def active(self):
        with mock.patch.dict(os.environ, self.env):
            yield

    def as_agent(self, agent="test-agent", cwd=None, session=None):
        key = agent, cwd, session
        if key not in self._vaults:
            with self.active():
                self._vaults[key] = mdmem.open_vault(
                    self.root, agent=agent, cwd=cwd, session=session
                )
        return self._vaults[key]

    def active_vault(self, agent, cwd):
        """A vault whose every call is made with this machine's home folder and variables."""
        vault = self.as_agent(agent, cwd, agent and "s1")
        run = vault.runner.run

        def run_here(call):
            with self.active():
                return run(call)

        vault.runner.run = run_here
        return vault

    def at(self, cwd):
        """The vault as its owner sees it from a working folder."""
        return self.as_agent(None, cwd)

    def repository(self, name, remote=None):
        """A code repository with one commit."""
        folder = self.home / name
        folder.mkdir(parents=True)
        git(folder, "init", "--initial-branch=main")
        git(folder, "commit", "--allow-empty", "-m", f"Start {folder}")
        if remote:
            git(folder, "remote", "add", "origin", remote)
        return folder

    @property
    def vault(self):
        return self.as_agent(None)

    def init(self, remote=None, **options):
        with self.active():
            self.vault.init(remote=remote and str(remote), **options)
        return self

    def sync(self, **options):
        with self.active():
            return self.vault.sync(**options)

    def status(self):
        with self.active():
            return self.vault.status().sync

    def held(self):
        """The kind of each hold, by path."""
        with self.active():
            return {each.path: each.kind for each in self.vault.holds().held}

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def files(self):
        """Every file outside `.git`, with its bytes."""
        found = (file for file in self.root.rglob("*") if file.is_file())
        named = {file.relative_to(self.root).as_posix(): file for file in found}
        return {name: file.read_bytes() for name, file in named.items() if name[:5] != ".git/"}

    def git(self, *args, check=True):
        with self.active():
            return git(self.root, *args, check=check)

    def run(self, *args, stdin=None, status=0, cwd=None, **env):
        """Run the real command in a new process."""
        done = subprocess.run(
            [*MDMEM, *map(str, args)],
            env=os.environ | self.env | env,
            cwd=cwd or self.home,
            input=stdin.encode() if isinstance(stdin, str) else stdin or b"",
            capture_output=True,
            timeout=240,
        )
        done.stdout, done.stderr = (
            data.decode().replace(os.linesep, "\n") for data in (done.stdout, done.stderr)
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def hook(self, client, payload, *words, **env):
        """Run the real hook, and return its reply."""
        data = payload if isinstance(payload, bytes) else json.dumps(payload)
        done = self.run("hook", client, *words, stdin=data, **{"MDMEM_HOOKS_PATIENCE": "120"} | env)
        assert not done.stderr
        return json.loads(done.stdout)

    def on_disk(self):
        """Every byte of its vault, history and local state."""
        folders = (self.root, Path(self.env["MDMEM_HOME"]))
        files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
        history = self.git("log", "--all", "-p").encode()
        # A lock's file is empty, and Windows lets nobody read it while it is held.
        held = (os.fsencode(f.name) + (f.read_bytes() if f.stat().st_size else b"") for f in files)
        return b"\n".join([history, *held])

    def found(self, query, **options):
        return [hit.path for hit in self.vault.search(query, **options)]

    @asynccontextmanager
    async def mcp(self, *flags, cwd=None, **options):
        """A real MCP client, connected to `mdmem mcp`."""
        from mcp import Client, StdioServerParameters

        command, *args = MDMEM
        env = dict(os.environ | self.env)
        server = StdioServerParameters(
            command=command, args=[*args, "mcp", *flags], env=env, cwd=cwd or self.home
        )
        async with Client(server, **options) as client:
            yield client

    def close(self):
        for vault in self._vaults.values():
            vault.close()
        if self.env.get("MDMEM_DAEMON") == "1":
            self.run("daemon", "stop")


def caller(client):
    """Calls a tool by its short name, and returns its text."""

    async def call(tool, *, fails=False, **arguments):
        result = await client.call_tool(f"memory_{tool}", arguments)
        assert fails is None or result.is_error == fails, result.content[0].text
        return result.content[0].text

    return call


def on_remote(remote):
    """The paths at the remote's head, but for the vault's settings."""
    return set(git(remote, "ls-tree", "-rz", "--name-only", "HEAD").split("\0")) - {
        "",
        ".mdmem/config.toml",
    }


def all_objects(repository):
    """The bytes of every object that a repository stores, whether or not a ref leads to it."""
    command = ["git", "-C", str(repository), "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, capture_output=True, check=True).stdout.decode(errors="replace")


def days_ago(days):
    return timestamp(time.time() - days * 86400)


def sync_all(*machines):
    for machine in (*machines, *machines[:-1]):
        machine.sync()
