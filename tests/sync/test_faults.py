"""After a kill, a failing disk or a jump of the clock, notes are whole and work goes on."""

import json
import mmap
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest
import time_machine
from machines import Machine, caller, eventually
from mcp import MCPError

from mdmem.errors import MdmemError

on_a_tmpfs = pytest.mark.linux("it mounts a tmpfs")

DYING = """
import os, pkgutil, runpy, sys
owner, name = sys.argv.pop(1).rsplit(".", 1)
owner = pkgutil.resolve_name(owner)
step = getattr(owner, name)
def die(*args, **options):
    step(*args, **options)
    os.kill(os.getpid(), 9)  # Windows has no SIGKILL, but ends a process as abruptly.
setattr(owner, name, die)
runpy.run_module("mdmem", run_name="__main__")
"""
STAGED = "mdmem.notes.write:StagingArea.stage"
REPLACED, REMOVED = "mdmem.notes.write:Batch._replace", "mdmem.notes.write:Batch._remove"
COMMITTED = "mdmem.sync.repo:Repo.move_head"


def killed(machine, after, *args):
    """Run a command that is killed when the function `after` first returns."""
    done = subprocess.run(
        [sys.executable, "-P", "-c", DYING, after, *map(str, args)],
        env=os.environ | machine.env,
        cwd=machine.home,
        capture_output=True,
        timeout=240,
    )
    assert done.returncode == (9 if os.name == "nt" else -signal.SIGKILL), done.stderr.decode()


def recovered(machine):
    """The notes, once the next write and sync have left nothing uncommitted."""
    machine.vault.add("Next", "Work goes on.", path="next.md")
    machine.sync()
    assert not machine.git("status", "--porcelain")
    machine.git("fsck", "--strict")
    files = machine.files().items()
    return {path: data.decode() for path, data in files if path[0] != "." and path != "next.md"}


@pytest.fixture
def linked(solo):
    solo.write("a.md", "A pelican.\n")
    solo.write("b.md", "See [[a]].\n")
    solo.sync()
    return solo


@pytest.mark.parametrize("after", [STAGED, REPLACED, COMMITTED])
def test_a_killed_add_is_whole_or_absent(solo, after):
    killed(solo, after, "add", "Heron", "It wades.", "--path", "c.md")
    notes = recovered(solo)
    assert notes.get("c.md", "").endswith("It wades.\n") or (after == STAGED and not notes)


@pytest.mark.parametrize("after", [STAGED, REPLACED, COMMITTED])
def test_a_killed_edit_is_made_once_or_not_at_all(linked, after):
    killed(linked, after, "edit", "a.md", "--append", "A heron.")
    notes = recovered(linked)
    assert notes.keys() == {"a.md", "b.md"}
    assert notes["a.md"] in ("A pelican.\n\nA heron.\n", after == STAGED and "A pelican.\n")
    assert bool(linked.found("heron")) == ("heron" in notes["a.md"])


@pytest.mark.parametrize("after", [REMOVED, REPLACED])
def test_a_killed_move_keeps_the_note_and_its_links(linked, after):
    killed(linked, after, "mv", "a.md", "c.md")
    notes = recovered(linked)
    assert notes.keys() == {"b.md", "c.md"}
    assert "A pelican." in notes["c.md"] and notes["b.md"] == "See [[c]].\n"


def test_a_killed_removal_can_be_restored(linked):
    killed(linked, REMOVED, "rm", "a.md", "b.md")
    assert recovered(linked) == {}
    linked.run("restore", "a.md")
    assert linked.read("a.md") == "A pelican.\n"


@pytest.mark.parametrize("after", ["mdmem.transfer.intake:Intake.add", REPLACED])
def test_a_killed_import_is_finished_by_running_it_again(solo, after):
    said = [{"sender": "human", "text": "Where do pelicans nest?"}]
    chats = [{"uuid": name, "name": name, "chat_messages": said} for name in ("a", "b", "c")]
    (file := solo.home / "conversations.json").write_text(json.dumps(chats))
    killed(solo, after, "import", file)
    solo.run("import", file)
    notes = recovered(solo)
    assert len(notes) == 3 and all("pelicans nest?" in text for text in notes.values())


@pytest.mark.parametrize("after", [REPLACED, "mdmem.capture.sessions:_Session.write"])
def test_a_killed_capture_writes_each_turn_once(solo, after):
    session = {"session": "s", "cwd": str(solo.repository("api"))}
    solo.hook("generic", session | {"event": "prompt", "text": "Fix the login timeout"})
    tool = {"event": "tool", "tool": "Bash", "input": {"command": "make check"}}
    solo.hook("generic", session | tool)
    killed(solo, after, "capture", "--end")
    assert solo.json("capture", "--end")["queue"] == []
    (text,) = (text for path, text in recovered(solo).items() if "/sessions/" in path)
    assert text.count("make check") == 1


@pytest.mark.parametrize("after", [STAGED, REPLACED, COMMITTED])
@pytest.mark.parametrize("command", [["undo"], ["restore", "a.md"]])
def test_a_killed_undo_or_restore_brings_the_note_back_whole(linked, after, command):
    linked.vault.remove("a.md")
    killed(linked, after, *command)
    assert recovered(linked) == {"a.md": "A pelican.\n", "b.md": "See [[a]].\n"}


@pytest.mark.parametrize(
    "after", ["mdmem.config.location:VaultLocation.save_init_record", COMMITTED]
)
def test_a_killed_init_is_finished_by_running_it_again(machine, remote, after):
    new = machine("new")
    new.write("a.md", "A pelican.\n")
    killed(new, after, "init", "--remote", remote)
    new.run("init", "--remote", remote)
    assert recovered(new) == {"a.md": "A pelican.\n"} and new.vault.status().sync.safe


@pytest.mark.parametrize("after", ["text:TextWriter.add", "catalog:Catalog.save_state"])
def test_a_killed_index_is_mended(linked, after):
    linked.vault.index()
    (current,) = linked.home.parent.glob("state/vaults/*/index-*/current")
    generation = current.read_text()
    linked.write("a.md", "A heron.\n")
    killed(linked, f"mdmem.index.{after}", "index")
    assert (linked.found("pelican"), linked.found("heron")) == ([], ["a.md"])
    assert current.read_text() == generation, "the work of earlier batches was thrown away"


@pytest.mark.anyio
@pytest.mark.parametrize("through", ["shell", "mcp"])
async def test_a_daemon_killed_in_a_write_says_so_and_the_write_is_made_once(machine, through):
    owner = machine("owner", daemon=True).init()
    owner.write("a.md", "A pelican.\n")
    command = [sys.executable, "-P", "-c", DYING, REPLACED, "watch"]
    with subprocess.Popen(command, env=os.environ | owner.env) as daemon:
        try:
            eventually(lambda: owner.json("status")["daemon"]["running"])
            if through == "shell":
                failed = owner.run("edit", "a.md", "--append", "A heron.", status=1)
                assert "ended during the write" in failed.stderr
            else:
                async with owner.mcp() as client:
                    with pytest.raises(MCPError, match="check a write"):
                        await caller(client)("edit", ref="a.md", append="A heron.")
                    assert "A heron." in await caller(client)("read", refs=["a.md"])
        finally:
            daemon.kill()
    assert recovered(owner) == {"a.md": "A pelican.\n\nA heron.\n"}


def mount(*args):
    return subprocess.run(["mount", *map(str, args)], capture_output=True).returncode == 0


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    if not mount("-t", "tmpfs", "-o", "size=8m", "tmpfs", folder):
        pytest.skip("a tmpfs cannot be mounted")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def on_disk(disk, *, state=None):
    owner = Machine(disk / "owner")
    owner.env |= {"MDMEM_HOME": str(state)} if state else {}
    owner.init().write("a.md", "A pelican.\n")
    owner.sync()
    owner.vault.index()
    owner.close()
    return owner


@pytest.mark.parametrize("with_state", [False, True])
@on_a_tmpfs
def test_a_full_disk_is_named_and_freeing_it_is_enough(disk, tmp_path, with_state):
    owner = on_disk(disk, state=None if with_state else tmp_path / "elsewhere")
    owner.write("b.md", "An egret.\n")
    with suppress(OSError):
        (disk / "filler").write_bytes(bytes(9 << 20))
    for command in (["edit", "a.md", "--append", "A heron."], ["mv", "a.md", "c.md"]):
        assert "space" in owner.run(*command, status=1).stderr
    (disk / "filler").unlink()
    assert recovered(owner) == {"a.md": "A pelican.\n", "b.md": "An egret.\n"}
    assert owner.found("egret") == ["b.md"]
    owner.close()


@on_a_tmpfs
def test_an_edit_that_fills_the_disk_fails_only_if_it_was_not_made(disk, tmp_path):
    owner, made = on_disk(disk, state=tmp_path / "elsewhere"), set()
    for pages in range(1, 16):
        with suppress(OSError):
            (filler := disk / "filler").write_bytes(bytes(9 << 20))
        os.truncate(filler, filler.stat().st_size - pages * mmap.PAGESIZE)
        saved = False
        with suppress(MdmemError):
            saved = owner.vault.edit("a.md", append=f"Heron {pages}.").changed
        assert saved == (f"Heron {pages}." in owner.read("a.md"))
        made.add(saved)
        filler.unlink()
        owner.sync()
    assert made == {False, True} and recovered(owner).keys() == {"a.md"}
    owner.close()


@on_a_tmpfs
def test_a_read_only_vault_is_searched_and_refuses_writes(disk, tmp_path):
    owner = on_disk(disk, state=tmp_path / "elsewhere")
    assert mount("-o", "remount,ro", disk)
    assert "a.md" in owner.run("search", "pelican").stdout
    for command in (["add", "Heron"], ["rm", "a.md"]):
        assert "read-only" in owner.run(*command, status=1).stderr.lower()
    assert mount("-o", "remount,rw", disk)
    assert recovered(owner) == {"a.md": "A pelican.\n"}
    owner.close()


@pytest.mark.parametrize("years", [-10, 10])
def test_edits_on_both_sides_of_a_clock_jump_are_kept(laptop, desktop, monkeypatch, years):
    laptop.write("a.md", "A pelican.\n")
    laptop.sync()
    with monkeypatch.context() as patch, time_machine.travel(time.time() + years * 365 * 86400):
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_DATE", f"{int(time.time())} +0000")
        laptop.vault.edit("a.md", append="A heron.")
        os.utime(laptop.root / "a.md", (time.time(),) * 2)
        laptop.sync()
    laptop.vault.edit("a.md", append="An egret.")
    assert laptop.found("egret") == ["a.md"]
    notes = recovered(laptop)
    desktop.sync()
    assert notes == {"a.md": desktop.read("a.md")}
    assert notes["a.md"] == "A pelican.\n\nA heron.\n\nAn egret.\n"
