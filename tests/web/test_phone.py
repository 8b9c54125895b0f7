"""A phone shares the vault through isomorphic-git, and knows nothing of mdmem."""

import os
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock
from machines import CHECKOUT, Machine, git, home_variables, sync_all
from servers import TOKEN, USER, HttpServer, program

VERSION = "1.45.16"
LIST = "---\ntags: [home]\n---\n# Shopping\n\nMilk.\n\nBread.\n\nTea.\n"


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """The folder that isomorphic-git is installed in, once."""
    program("node")
    folder = CHECKOUT / ".venv" / f"isomorphic-git-{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "installed").exists():
            # npm keeps the user's settings, since they may name a mirror of the registry.
            env = {"npm_config_userconfig": str(Path.home() / ".npmrc"), **os.environ}
            env |= home_variables(tmp_path_factory.mktemp("npm"))
            options = ["--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund"]
            command = [program("npm"), "install", *options, f"isomorphic-git@{VERSION}"]
            subprocess.run(command, env=env, check=True, timeout=300)
            (folder / "installed").touch()
    return folder


class Phone(Machine):
    def __init__(self, folder, packages, url):
        super().__init__(folder)
        script = Path(__file__).with_name("phone.mjs")
        self.command = [program("node"), script, packages, self.root, url, USER, TOKEN]

    def do(self, *steps):
        env = os.environ | self.env
        done = subprocess.run(
            [*self.command, *steps], env=env, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr


def change(machine, old, new):
    text = machine.read("list.md")
    assert old in text
    machine.write("list.md", text.replace(old, new))


@pytest.fixture
def phone(packages, laptop, desktop, remote, tmp_path):
    """A clone of a vault whose history has merges by mdmem."""
    laptop.write("list.md", LIST)
    desktop.write("café/menü.md", "Soup of the day.\n")
    sync_all(laptop, desktop)
    change(laptop, "[home]", "[home, food]")
    change(desktop, "[home]", "[home, weekly]")
    sync_all(laptop, desktop)
    assert git(remote, "rev-list", "--count", "--merges", "main") == "2"
    with HttpServer(remote) as server:
        phone = Phone(tmp_path / "phone", packages, server.url)
        phone.do("clone")
        assert phone.files() == laptop.files()
        yield phone


def assert_agree(remote, phone, *machines):
    git(remote, "fsck", "--strict")
    for each in (phone, *machines):
        assert each.files() == phone.files()
        assert each.git("rev-parse", "HEAD") == git(remote, "rev-parse", "main")
        assert each.git("status", "--porcelain") == ""


def test_a_phone_edits_merges_and_pushes(phone, laptop, desktop, remote):
    change(phone, "Milk.", "Oat milk.")
    phone.write("inbox/idea.md", "Repaint the shed.\n")
    (phone.root / "café/menü.md").unlink()
    change(laptop, "Tea.", "Green tea.")
    added = laptop.json("add", "Staging port", "Staging listens on 8443.")["path"]
    laptop.sync()

    phone.do("commit", "pull", "push")
    assert git(remote, "log", "-1", "--format=%an", "--merges", "main") == "Phone"
    assert "8443" in phone.read(added)
    sync_all(laptop, desktop)
    assert "Oat milk.\n\nBread.\n\nGreen tea.\n" in desktop.read("list.md")
    assert desktop.found("shed") == ["inbox/idea.md"]
    assert desktop.found("soup") == []
    assert desktop.vault.conflicts() == []
    assert_agree(remote, phone, laptop, desktop)


def test_a_clash_with_the_phone_keeps_both_lines(phone, laptop, desktop, remote):
    change(phone, "Bread.", "Rye bread.")
    change(laptop, "Bread.", "Two baguettes.")
    phone.do("commit", "push")
    sync_all(laptop, desktop)
    phone.do("pull")
    body = phone.read("list.md").partition("Milk.\n\n")[2]
    assert body in ("Rye bread.\nTwo baguettes.\n\nTea.\n", "Two baguettes.\nRye bread.\n\nTea.\n")
    assert [conflict.path for conflict in desktop.vault.conflicts()] == ["list.md"]
    assert "Phone" in desktop.run("conflicts", "show", "list.md").stdout
    assert_agree(remote, phone, laptop, desktop)

    change(phone, "Two baguettes.\n", "")
    phone.do("commit", "push")
    desktop.sync()
    assert "baguettes" not in desktop.read("list.md")
    assert desktop.vault.conflicts() == []
