"""The clones and their remote."""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from . import driver

_watchers = []


class Failed(Exception):
    """A command of git or mdmem ended with an error."""


def git(folder, *args, check=True, stdin=None):
    done = subprocess.run(["git", "-C", folder, *args], capture_output=True, input=stdin)
    if check and done.returncode:
        raise Failed(done.stderr.decode())
    return done.stdout.decode(errors="replace").strip()


def blob_id(text):
    data = text.encode()
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()


def _audit(event, args):
    is_step = event in ("subprocess.Popen", "os.rename", "os.remove")
    if _watchers and (is_step or (event == "open" and "shelf" in str(args[0]))):
        watcher = _watchers.pop()
        try:
            watcher()
        finally:
            _watchers.append(watcher)


@cache
def _start_auditing():
    sys.addaudithook(_audit)


@contextmanager
def watching(moment):
    """Call `moment` before this process starts a program, or stages, renames or removes a file."""
    _start_auditing()
    _watchers.append(moment)
    try:
        yield
    finally:
        _watchers.clear()


class Remote:
    def __init__(self, path):
        self.path = path
        git(path.parent, "init", "--bare", "--initial-branch=main", path)

    def git(self, *args, **options):
        return git(self.path, *args, **options)

    def text(self):
        """Return the lines of all files on the default branch."""
        return self.git("grep", "-h", "", "HEAD", check=False)

    def files(self):
        """Return the blob id of each file on the default branch that a person would see."""
        entries = (line.split("\t") for line in self.git("ls-tree", "-r", "HEAD").splitlines())
        return {path: about.split()[2] for about, path in entries if "/." not in f"/{path}"}

    def objects(self):
        return self.git("rev-list", "--objects", "--no-object-names", "--all").split()

    def history(self):
        """Return the bytes of everything that any branch leads to."""
        return self.git("cat-file", "--batch", stdin="\n".join(self.objects()).encode())

    @contextmanager
    def checkout(self):
        """Yield a clone that belongs to another tool."""
        with tempfile.TemporaryDirectory() as folder:
            git(folder, "clone", self.path, ".")
            yield Path(folder)


class Clone:
    """A machine that runs the mdmem of this checkout."""

    can_be_interrupted = True
    is_of_a_team = False

    def __init__(self, folder):
        self.root, self.state, self.home = folder / "notes", folder / "state", folder / "home"
        self.vault = self.root
        """The vault that its commands are run in."""
        self.root.mkdir(parents=True)
        self.home.mkdir()
        self.offline = False

    def call(self, name, /, *args, **options):
        env = {"HOME": self.home, "MDMEM_HOME": self.state, "MDMEM_VAULT": self.vault}
        env |= {"GIT_ALLOW_PROTOCOL": "none"} if self.offline else {}
        reply = self._send({key: str(value) for key, value in env.items()}, name, args, options)
        if "error" in reply:
            raise Failed(reply["error"])
        return reply["result"]

    def _send(self, *request):
        return driver.call(*request)

    def can(self, operation):
        return self.call("can", operation)

    def sync(self):
        self.call("sync")

    def status(self):
        return self.call("status")["sync"]

    def git(self, *args, **options):
        return git(self.root, *args, **options)

    def files(self):
        """Return the text of each file that a person sees, by its path."""
        found = {}
        for folder, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if not name.startswith(".")]
            for file in (Path(folder, name) for name in names if not name.startswith(".")):
                if not file.is_symlink():
                    found[file.relative_to(self.root).as_posix()] = file.read_text()
        return dict(sorted(found.items()))

    def notes(self):
        return [self.root / path for path in self.files() if path.endswith(".md")]

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def close(self):
        pass


class OtherRelease(Clone):
    """A machine that runs the mdmem that is installed in another Python."""

    can_be_interrupted = False

    def __init__(self, folder, python):
        super().__init__(folder)
        pipe = subprocess.PIPE
        command = [python, "-P", driver.__file__]
        self.worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)

    def _send(self, *request):
        print(json.dumps(request), file=self.worker.stdin, flush=True)
        return json.loads(self.worker.stdout.readline())

    def close(self):
        self.worker.communicate()


class Rebasing(Clone):
    """A machine that syncs as auto-committing note tools do."""

    def sync(self):
        if (self.root / ".git" / "rebase-merge").exists():
            raise Failed("a rebase is in progress")
        self.git("add", "--all")
        self.git("commit", "--message=Save", check=False)
        if self.offline:
            raise Failed("offline")
        self.git("pull", "--rebase", "origin", "main")
        self.git("push", "origin", "HEAD:main")

    def status(self):
        return {"safe": False, "error": None, "skipped": []}
