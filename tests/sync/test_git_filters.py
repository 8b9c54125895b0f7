"""Vaults whose bytes git converts: git-crypt, Git LFS and line endings."""

import hashlib
import os
import subprocess

import pytest
from machines import git, sync_all
from servers import HttpServer, configure, program

# In the text of every encrypted note and in no file name, as git-crypt leaves names readable.
SECRET = "quokka"
DIARY = f"# Diary\n\nThe {SECRET} sleeps.\n\nMonday.\n"


def objects(remote):
    """Every object, reachable or not, with commit messages."""
    command = ["git", "-C", remote, "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, capture_output=True, check=True).stdout


def stored(remote, path):
    command = ["git", "-C", remote, "cat-file", "blob", f"main:{path}"]
    return subprocess.run(command, capture_output=True, check=True).stdout


def assert_encrypted(remote, *paths):
    leaks = objects(remote).lower().count(SECRET.encode())
    assert leaks == 0
    for path in paths:
        assert stored(remote, path).startswith(b"\0GITCRYPT\0"), path


def assert_settled(*machines):
    for each in machines:
        assert each.git("status", "--porcelain") == ""
        assert each.git("rev-parse", "HEAD") == each.git("rev-parse", "origin/main")
        assert each.files() == machines[0].files()


@pytest.fixture
def key(laptop, tmp_path):
    """Encrypts the laptop's vault, and pushes a diary."""
    program("git-crypt")
    laptop.git("crypt", "init")
    laptop.git("crypt", "export-key", tmp_path / "key")
    laptop.write(".gitattributes", "*.md filter=git-crypt diff=git-crypt\n")
    laptop.write("diary.md", DIARY)
    laptop.sync()
    return tmp_path / "key"


@pytest.fixture
def locked(machine, remote, key):
    return machine("desktop").init(remote)


@pytest.fixture
def unlocked(locked, key):
    locked.git("crypt", "unlock", key)
    return locked


def test_editor_saves_are_encrypted_and_arrive_plain(laptop, unlocked, remote):
    laptop.write("diary.md", f"{DIARY}The {SECRET} wakes.\n")
    laptop.write("trips/perth.md", f"A {SECRET} on the ferry.\n")
    sync_all(laptop, unlocked)
    assert_encrypted(remote, "diary.md", "trips/perth.md")
    assert_settled(laptop, unlocked)
    assert unlocked.found("ferry") == ["trips/perth.md"]
    assert unlocked.found("wakes") == ["diary.md"]


def test_add_and_edit_are_encrypted(laptop, unlocked, remote):
    path = laptop.json("add", "Island", f"A {SECRET} lives here.", "--tag", SECRET)["path"]
    laptop.run("edit", path, "--append", f"The {SECRET} eats leaves.", "--set", f"pet={SECRET}")
    laptop.write("diary.md", f"{DIARY}An unsynced {SECRET}.\n")
    laptop.run("edit", "diary.md", "--replace", f"{SECRET} sleeps", f"{SECRET} naps")
    sync_all(laptop, unlocked)
    assert_encrypted(remote, path, "diary.md")
    assert_settled(laptop, unlocked)
    assert unlocked.found("leaves") == [path]


def test_an_encrypted_title_is_not_in_a_commit_message(laptop, key, remote):
    laptop.run("add", f"Buying a {SECRET}", "Tell nobody.", "--path", "plan.md")
    laptop.run("edit", "plan.md", "--append", "Really.")
    laptop.sync()
    assert SECRET not in git(remote, "log", "main")
    assert_encrypted(remote, "plan.md")


def test_a_conflict_is_merged_as_text_and_pushed_encrypted(laptop, unlocked, remote):
    laptop.write("diary.md", DIARY.replace("sleeps", "hops"))
    unlocked.write("diary.md", DIARY.replace("sleeps", "digs"))
    sync_all(laptop, unlocked)
    assert {f"The {SECRET} hops.", f"The {SECRET} digs."} < set(laptop.read("diary.md").split("\n"))
    assert [conflict.path for conflict in laptop.vault.conflicts()] == ["diary.md"]
    assert_encrypted(remote, "diary.md")
    assert_settled(laptop, unlocked)


def test_a_locked_machine_holds_its_own_notes_until_it_is_unlocked(machine, laptop, key, remote):
    desktop = machine("desktop")
    desktop.write("own.md", f"My own {SECRET}.\n")
    assert "git-crypt" in desktop.run("init", "--remote", remote).stderr
    added = desktop.json("add", "Island", f"A {SECRET} lives here.")
    assert "git-crypt" in " ".join(added["warnings"])
    desktop.sync()
    assert_encrypted(remote, "diary.md")
    assert "git-crypt" in desktop.run("status").stdout
    assert not desktop.json("status")["sync"]["safe"]

    desktop.git("crypt", "unlock", key)
    sync_all(desktop, laptop)
    assert_encrypted(remote, "own.md", added["path"])
    assert laptop.read("own.md") == f"My own {SECRET}.\n"
    assert_settled(laptop, desktop)
    status = desktop.json("status")["sync"]
    assert (status["safe"], status["skipped"]) == (True, [])


def test_a_locked_machine_keeps_its_own_note_of_the_same_name(machine, laptop, key, remote):
    desktop = machine("desktop")
    own = f"Another {SECRET} altogether.\n"
    desktop.write("diary.md", own)
    desktop.init(remote)
    assert own.encode() in desktop.files().values()
    assert_encrypted(remote, "diary.md")

    desktop.git("crypt", "unlock", key)
    sync_all(desktop, laptop)
    assert any(own.encode() in data for data in laptop.files().values())
    assert f"The {SECRET} sleeps." in laptop.read("diary.md")
    assert_encrypted(remote, "diary.md")
    assert_settled(laptop, desktop)


def test_a_vault_with_plain_history_does_not_push_it_on_joining(machine, key, remote):
    desktop = machine("desktop")
    desktop.write("own.md", f"My own {SECRET}.\n")
    desktop.init()
    # Refusing to join is as right as joining without that history.
    joined = desktop.run("init", "--remote", remote, status=None)
    assert_encrypted(remote, "diary.md")
    assert "git-crypt" in joined.stderr
    assert desktop.read("own.md") == f"My own {SECRET}.\n"


def test_a_locked_machine_names_the_filter_with_no_edits_of_its_own(locked):
    assert "git-crypt" in locked.run("status").stdout


def test_a_locked_machine_catches_up_when_it_is_unlocked(laptop, locked, key, remote):
    laptop.write("diary.md", f"{DIARY}Tuesday.\n")
    laptop.write("perth.md", f"A {SECRET} on the ferry.\n")
    sync_all(laptop, locked)
    assert locked.found(SECRET) == []

    locked.git("crypt", "unlock", key)
    assert locked.sync().committed == []
    assert sorted(locked.found(SECRET)) == ["diary.md", "perth.md"]
    assert_settled(laptop, locked)
    assert "git-crypt" not in locked.run("status").stdout
    assert_encrypted(remote, "diary.md", "perth.md")


def test_a_sync_in_the_middle_of_unlocking_does_not_encrypt_twice(laptop, unlocked, remote):
    # `git-crypt unlock` sets up its filter first, and only then decrypts the files.
    unlocked.write("diary.md", stored(remote, "diary.md"))
    sync_all(unlocked, laptop)
    assert laptop.files()["diary.md"] == DIARY.encode()


@pytest.fixture(params=["http", "folder"])
def lfs_machine(request, machine, remote):
    """Makes machines whose user has run `git lfs install`."""
    program("git-lfs")
    with HttpServer(remote) as server:

        def make(name):
            made = server.admit(machine(name))
            with made.active():
                git(made.home, "lfs", "install", "--skip-repo")
            return made.init(server.url if request.param == "http" else remote)

        yield make


def test_lfs_attachments_make_the_round_trip(lfs_machine, remote):
    first, second, third = (os.urandom(50_000) for _ in range(3))
    laptop = lfs_machine("laptop")
    laptop.write(".gitattributes", "*.png filter=lfs diff=lfs merge=lfs -text\n")
    laptop.write("photo.png", first)
    laptop.sync()
    desktop = lfs_machine("desktop")
    assert desktop.files().get("photo.png") == first

    desktop.write("photo.png", second)
    laptop.write("scans/map.png", third)
    sync_all(desktop, laptop)
    assert_settled(laptop, desktop)
    for path, data in (("photo.png", second), ("scans/map.png", third)):
        assert laptop.files()[path] == data
        assert f"oid sha256:{hashlib.sha256(data).hexdigest()}".encode() in stored(remote, path)
        assert data not in objects(remote)


@pytest.mark.parametrize("rule", ["autocrlf", "attributes"])
def test_line_endings_are_as_git_would_leave_them(machine, remote, tmp_path, rule):
    laptop, desktop = machine("laptop"), machine("desktop")
    if rule == "autocrlf":
        configure(laptop, "core.autocrlf", "true")
        configure(desktop, "core.autocrlf", "true")
    else:
        laptop.write(".gitattributes", "* text=auto eol=crlf\n")
    laptop.write("plan.md", "# Plan\r\n\r\nFirst.\r\n")
    laptop.write("photo.png", b"\0\r\n\n\r")
    laptop.init(remote)
    desktop.init(remote)
    assert desktop.read("plan.md") == "# Plan\r\n\r\nFirst.\r\n"

    laptop.write("plan.md", "# The plan\r\n\r\nFirst.\r\n")
    desktop.run("edit", "plan.md", "--replace", "First.", "Second.")
    added = laptop.json("add", "Port", "Staging listens on 8443.")["path"]
    sync_all(laptop, desktop)
    assert stored(remote, "plan.md").endswith(b"# The plan\n\nSecond.\n")
    assert b"\r" not in stored(remote, "plan.md") + stored(remote, added)
    assert stored(remote, "photo.png") == b"\0\r\n\n\r"

    with desktop.active():
        git(tmp_path, "clone", remote, "clone")
    # The rules are written before they apply, and git reads them with either ending.
    paths = desktop.files().keys() - {".gitattributes"}
    by_git = {path: (tmp_path / "clone" / path).read_bytes() for path in paths}
    assert {path: desktop.files()[path] for path in paths} == by_git
    assert laptop.files()["plan.md"] == by_git["plan.md"]
    for each in (laptop, desktop):
        assert each.git("status", "--porcelain") == ""
        assert each.vault.conflicts() == []
        again = each.sync()
        assert (again.committed, again.pulled, again.pushed) == ([], [], 0)


def test_a_removed_attribute_stays_removed_under_autocrlf(machine, laptop, remote):
    laptop.write(".gitattributes", "*.png -text\n*.pdf -text\n")
    laptop.sync()
    desktop = machine("desktop")
    configure(desktop, "core.autocrlf", "true")
    desktop.init(remote)
    laptop.write(".gitattributes", "*.png -text\n")
    sync_all(laptop, desktop)
    assert laptop.read(".gitattributes") == "*.png -text\n"
    assert desktop.read(".gitattributes") == "*.png -text\r\n"
