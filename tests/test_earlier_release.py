"""What 0.2.0 has stored opens, and a machine that still runs it syncs with this one."""

import io
import json
import os
import subprocess
import sys
import zipfile

import pytest
from hook_session import Session
from machines import CHECKOUT

from mdmem.clients.wiring import CLIENTS

RELEASE = "edff6dd"
LINES = "One\n\nTwo\n\nThree\n"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    command = [
        "git",
        "-C",
        CHECKOUT,
        "-c",
        "core.autocrlf=false",
        "archive",
        "--format=zip",
        RELEASE,
    ]
    done = subprocess.run(command, capture_output=True)
    if done.returncode:
        pytest.skip("this checkout does not have the history")
    with zipfile.ZipFile(io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("release"))
    return folder


@pytest.fixture
def earlier(source, machine, remote):
    """A machine, and a function that runs the earlier release's command on it."""
    person = machine("earlier")

    def run(*args, payload=None):
        command = [sys.executable, "-m", "mdmem", *map(str, args), *([] if payload else ["--json"])]
        given = {"env": os.environ | person.env, "input": json.dumps(payload).encode()}
        return json.loads(subprocess.check_output(command, cwd=source, **given))

    run("init", "--remote", remote)
    assert "waiting" not in run("status")["sync"], "this is not the earlier release"
    return person, run


def test_the_two_releases_converge(earlier, machine, remote):
    old, run = earlier
    old.write("a.md", LINES)
    run("sync")
    new = machine("new").init(remote)
    for number in range(25):
        new.write(f"many/{number}.md", f"Note {number}\n")
    new.sync()
    for number in range(25):
        (new.root / f"many/{number}.md").unlink()
        if number in (15, 24):
            new.sync()
            run("sync")
    old.write("a.md", LINES.replace("Two", "Old two").replace("One", "Old one"))
    new.write("a.md", LINES.replace("Two", "New two"))
    new.vault.revert()
    for sync in (new.sync, lambda: run("sync"), new.sync):
        sync()
    assert old.files() == new.files() and len(new.vault.notes()) == 26
    assert {"Old one", "Old two", "New two"} < set(new.read("a.md").splitlines())
    assert run("conflicts")["conflicts"] == new.json("conflicts")["conflicts"] != []


def test_its_local_state_export_and_backup_open(earlier, machine, remote, tmp_path):
    person, run = earlier
    run("add", "Staging port", "It listens on 8443.")
    run("sync")
    run("export", "-o", tmp_path / "export.json")
    run("backup", tmp_path / "backup.zip")
    run("add", "Unsent", "Not pushed yet.")
    assert person.found("listens") == ["global/staging-port.md"]
    assert person.sync().pushed == 1 and person.status().safe
    assert person.vault.undo().paths == ("global/unsent.md",)

    imported, restored = machine("imported").init(), machine("restored")
    imported.run("import", tmp_path / "export.json")
    restored.run("init", "--from", tmp_path / "backup.zip")
    for each in (imported, restored):
        assert each.read("global/staging-port.md") == person.read("global/staging-port.md")
    assert restored.vault.history("Staging port")[0].op == "add"


def test_its_clients_and_a_session_under_way_go_on_after_the_upgrade(earlier):
    person, run = earlier
    repo = person.repository("api", "git@example.com:acme/api.git")
    own = {".claude/settings.json": '{"model": "opus"}\n', ".codex/config.toml": "# Mine\n"}
    for name, text in own.items():
        (person.home / name).parent.mkdir()
        (person.home / name).write_text(text)

    def settings():
        files = (file for file in person.home.rglob("*") if file.is_file())
        return {
            file.relative_to(person.home).as_posix(): file.read_text("utf-8")
            for file in files
            # On Windows, the doctor's checks start PowerShell, which keeps caches.
            if not file.is_relative_to(repo) and "PowerShell" not in file.parts
        }

    run("add", "Style", "Answer in haiku.", "--type", "directive")
    run("config", "set", "agents.hide", "diary/")
    run("setup", *CLIENTS, "--no-import")
    about = {"session_id": "s1", "cwd": str(repo), "hook_event_name": "UserPromptSubmit"}
    run("hook", "claude-code", payload=about | {"prompt": "Rename the retry helper"})

    # The program that its entries name is now this release.
    hooks = json.loads(settings()[".claude/settings.json"])["hooks"]
    start = json.dumps(about | {"hook_event_name": "SessionStart", "session_id": "s2"})
    if os.name != "nt":  # There, 0.2.0's hooks never started.
        line = hooks["SessionStart"][0]["hooks"][0]["command"]
        env = os.environ | person.env | {"MDMEM_HOOKS_PATIENCE": "99"}
        assert "haiku" in subprocess.check_output(line, shell=True, input=start, text=True, env=env)
    session = Session(person, repo)
    session.edit("helper.py")
    session.stop()
    assert [note.title for note in person.vault.notes(type="session")] == [
        "Rename the retry helper"
    ]
    person.write("diary/day.md", "The kingfisher.")
    assert not person.as_agent().search("kingfisher")

    def failed():
        checks = person.json("doctor", status=None)["checks"]
        return [each["name"] for each in checks if each["state"] == "failed"]

    assert "opencode" in failed() and (os.name == "nt" or failed() == ["opencode"])
    before = {name: text.count(" hook ") for name, text in settings().items()}
    person.run("setup", *CLIENTS, "--no-import")
    assert not failed()
    assert {name: text.count(" hook ") for name, text in settings().items()} == before
    person.run("uninstall")
    assert settings() == own
