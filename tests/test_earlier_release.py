"""What 0.2.0 has stored opens, and a machine that still runs it syncs with this one."""

import io
import json
import os
import subprocess
import sys
import tarfile

import pytest
from machines import CHECKOUT

RELEASE = "edff6dd"
LINES = "One\n\nTwo\n\nThree\n"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    done = subprocess.run(["git", "-C", CHECKOUT, "archive", RELEASE], capture_output=True)
    if done.returncode:
        pytest.skip("this checkout does not have the history")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("release"), filter="data")
    return folder


@pytest.fixture
def earlier(source, machine, remote):
    """A machine, and a function that runs the earlier release's command on it."""
    person = machine("earlier")

    def run(*args):
        command = [sys.executable, "-m", "mdmem", *map(str, args), "--json"]
        env = os.environ | person.env
        return json.loads(subprocess.check_output(command, env=env, cwd=source))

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
