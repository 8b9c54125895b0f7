"""Many files removed, emptied or rolled back together, here or elsewhere."""

import os
import shutil
import subprocess
import time

import pytest
import time_machine
from machines import git, on_remote, sync_all


def fill(machine, count, folder="many"):
    paths = [f"{folder}/{folder}-{number}.md" for number in range(count)]
    for path in paths:
        machine.write(path, f"# About {path}\n\nThe first line of {path}.\n")
    return paths


def remove(machine, paths):
    for path in paths:
        (machine.root / path).unlink()


def append(machine, paths, line):
    for path in paths:
        machine.write(path, machine.read(path) + line)


@pytest.fixture
def notes(laptop, desktop):
    paths = fill(laptop, 100)
    sync_all(laptop, desktop)
    return paths


def test_a_hold_lasts_while_other_files_come_and_go(laptop, remote, notes):
    before = laptop.files()
    remove(laptop, notes[:30])
    laptop.sync()
    others = fill(laptop, 25, "other")
    for path in notes[:15]:
        laptop.write(path, before[path])
    with time_machine.travel(time.time() + 86400):
        assert laptop.sync().committed == sorted(others)
    assert laptop.held() == dict.fromkeys(notes[15:30], "removed")
    assert on_remote(remote) == {*notes, *others} and not laptop.status().safe


@pytest.mark.parametrize(
    ("command", "left"),
    [("holds allow", 70), ("sync --allow-deletes", 70), ("holds revert", 100), ("restore", 100)],
)
def test_one_command_ends_a_hold(laptop, desktop, notes, command, left):
    remove(laptop, notes[:30])
    assert "sync is holding back 30 files" in laptop.run("sync").stderr
    assert "30 files vanished" in laptop.run("status").stdout
    assert "holding" not in laptop.run(*command.split()).stderr
    sync_all(laptop, desktop)
    assert laptop.files() == desktop.files() and len(desktop.vault.notes()) == left
    assert laptop.status().safe and desktop.status().safe


def test_part_of_a_hold_can_be_allowed(laptop, remote, notes):
    others = fill(laptop, 5, "other")
    laptop.sync()
    remove(laptop, notes[:30] + others)
    laptop.sync()
    assert laptop.vault.allow("other/").paths == tuple(others)
    laptop.sync()
    assert on_remote(remote) == set(notes) and len(laptop.held()) == 30


@pytest.mark.parametrize("count", [3, 19])
def test_an_emptied_small_vault_is_held(laptop, remote, count):
    paths = fill(laptop, count)
    laptop.sync()
    shutil.rmtree(laptop.root / "many")
    laptop.sync()
    assert on_remote(remote) == set(paths) == laptop.held().keys()


@pytest.mark.parametrize("blank", ["", "\n"])
def test_emptied_files_are_held_and_reverting_keeps_what_was_typed(laptop, remote, notes, blank):
    before = laptop.files()
    for path in notes[:25]:
        laptop.write(path, blank)
    laptop.sync()
    laptop.write(notes[0], "Typed into the empty file\n")
    assert laptop.sync().committed == []
    assert laptop.held() == dict.fromkeys(notes[:25], "emptied")
    laptop.vault.revert()
    assert set(laptop.read(notes[0]).splitlines()) == {
        "Typed into the empty file",
        *before[notes[0]].decode().splitlines(),
    }
    assert laptop.files() | {notes[0]: before[notes[0]]} == before


def test_files_that_leave_one_by_one_are_held_and_put_back(laptop, desktop, notes):
    for path in notes[:24]:
        remove(laptop, [path])
        laptop.sync()
        if path == notes[10]:
            desktop.sync()
    desktop.sync()
    assert laptop.held().keys() == set(notes[:24])
    assert len(desktop.vault.notes()) == 100 and desktop.status().safe


def test_removals_that_are_far_apart_are_ordinary(laptop, remote, notes):
    for day in range(3):
        with time_machine.travel(time.time() + day * 86400):
            remove(laptop, notes[day * 10 : day * 10 + 10])
            laptop.sync()
    assert on_remote(remote) == set(notes[30:])


def test_an_agent_that_removes_note_after_note_is_held(laptop, remote, notes):
    for path in notes[:22]:
        result = laptop.as_agent().remove(path)
    laptop.sync()
    assert any("sync is holding back 22 files" in warning for warning in result.warnings)
    assert on_remote(remote) == set(notes)
    assert "sync is holding back 22 files" in laptop.as_agent().context().text


def test_an_old_backup_is_held_with_all_that_it_changes(laptop, desktop, notes):
    backup = shutil.copytree(laptop.root / "many", laptop.home / "backup")
    append(laptop, notes[:4], "A month of work.\n")
    laptop.write("many/new.md", "Written since\n")
    laptop.vault.remove(notes[10])
    laptop.vault.move(notes[11], "many/renamed.md")
    sync_all(laptop, desktop)
    current = laptop.files()
    shutil.rmtree(laptop.root / "many")
    shutil.copytree(backup, laptop.root / "many")
    sync_all(laptop, desktop)
    assert desktop.files() == current
    assert "went back to old versions" in laptop.status().summary
    desktop.write(notes[0], "Pulled meanwhile.\n" + desktop.read(notes[0]))
    append(laptop, notes[:1], "Typed on the old version.\n")
    sync_all(desktop, laptop)
    assert "A month of work." in desktop.read(notes[0])
    laptop.vault.revert()
    sync_all(laptop, desktop)
    assert laptop.files() == desktop.files()
    assert laptop.files() | {notes[0]: current[notes[0]]} == current
    for words in ("Pulled meanwhile", "A month of work", "Typed on the old"):
        assert desktop.read(notes[0]).count(words) == 1
    assert laptop.status().safe


def test_a_backup_that_is_copied_into_the_emptied_vault_stays_held(laptop, notes):
    backup = shutil.copytree(laptop.root / "many", laptop.home / "backup")
    laptop.write(notes[0], "Rewritten\n")
    laptop.sync()
    current = laptop.files()
    shutil.rmtree(laptop.root / "many")
    laptop.sync()
    shutil.copytree(backup, laptop.root / "many")
    assert laptop.sync().committed == [] and list(laptop.held()) == [notes[0]]
    laptop.vault.revert()
    assert laptop.files() == current


@pytest.mark.posix("a file's change time")
def test_a_backup_of_versions_that_were_never_committed_is_known_by_its_age(laptop, notes):
    append(laptop, notes[:3], "Later.\n")
    laptop.sync()
    for path in notes[:3]:
        os.utime(laptop.write(path, "A draft\n"), (0, time.time() - 30 * 86400))
    laptop.sync()
    assert laptop.held() == dict.fromkeys(notes[:3], "rolled-back")


def move_folder(laptop, notes):
    (laptop.root / "many").rename(laptop.root / "moved")


def copy_then_remove(laptop, notes):
    shutil.copytree(laptop.root / "many", laptop.root / "copy")
    laptop.sync()
    shutil.rmtree(laptop.root / "many")


def replace_everywhere(laptop, notes):
    for path in notes:
        laptop.write(path, laptop.read(path).replace("first", "only"))


def move_and_reformat(laptop, notes):
    for path in notes:
        laptop.write(f"moved/{path}", "- " + laptop.read(path).replace("\n", "  \r\n"))
    remove(laptop, notes)


def sweep(laptop, notes):
    for path in notes[:30]:
        laptop.write(path, "---\nforget_after: 2020-01-01\n---\n" + laptop.read(path))
    assert len(laptop.vault.sweep(apply=True).notes) == 30


def remove_by_command(laptop, notes):
    laptop.run("rm", *notes[:40])


def tick_and_untick(laptop, notes):
    for path in notes[:3]:
        before = laptop.read(path)
        for text in (before + "- [x]\n", before):
            laptop.write(path, text)
            laptop.sync()


def remove_a_plugin(laptop, notes):
    fill(laptop, 30, ".obsidian")
    laptop.sync()
    shutil.rmtree(laptop.root / ".obsidian")


@pytest.mark.parametrize(
    "work",
    [
        *(move_folder, copy_then_remove, replace_everywhere, move_and_reformat, sweep),
        *(remove_by_command, tick_and_untick, remove_a_plugin),
        lambda laptop, notes: remove(laptop, notes[:8]),
    ],
)
def test_ordinary_work_is_neither_held_nor_flagged(laptop, desktop, notes, work):
    work(laptop, notes)
    sync_all(laptop, desktop)
    assert laptop.files() == desktop.files()
    assert laptop.status().safe and desktop.status().safe


def test_a_mass_removal_that_another_tool_committed_is_held(laptop, desktop, notes):
    laptop.git("rm", "-r", "many")
    laptop.git("commit", "-m", "vault backup")
    sync_all(laptop, desktop)
    assert len(desktop.vault.notes()) == len(laptop.held()) == 100
    laptop.vault.allow()
    sync_all(laptop, desktop)
    assert desktop.vault.notes() == [] and desktop.status().safe


@pytest.fixture
def emptied_elsewhere(laptop, desktop, notes):
    laptop.git("rm", "-r", "many")
    laptop.git("commit", "-m", "vault backup")
    laptop.git("push")
    sync_all(laptop, desktop)


def test_a_mass_change_that_arrives_is_flagged_with_the_way_back(
    laptop, desktop, notes, emptied_elsewhere
):
    for each in (laptop, desktop):
        assert each.vault.notes() == [] and not each.status().safe
        assert "`mdmem holds revert`" in each.run("status").stdout
        assert "removed or rolled back 100 files" in each.run("ls").stderr
    desktop.run("holds", "revert")
    sync_all(desktop, laptop)
    for each in (laptop, desktop):
        assert len(each.vault.notes()) == 100 and each.status().safe
        assert each.run("ls").stderr == ""


def test_each_machine_dismisses_an_arrival_for_itself(laptop, desktop, emptied_elsewhere):
    desktop.run("holds", "dismiss")
    sync_all(desktop, laptop)
    assert desktop.status().safe and not laptop.status().safe


def test_a_rollback_that_arrives_is_flagged(laptop, desktop, remote, notes):
    append(laptop, notes[:5], "A month of work.\n")
    sync_all(laptop, desktop)
    current = desktop.files()
    old = git(remote, "commit-tree", "main^^{tree}", "-p", "main", "-m", "From a stale phone")
    git(remote, "update-ref", "refs/heads/main", old)
    desktop.sync()
    assert [each.kind for each in desktop.status().arrived] == ["rolled-back"] * 5
    desktop.vault.revert()
    assert desktop.files() == current


def test_undoing_a_rollback_by_hand_is_not_flagged(laptop, desktop, remote, notes):
    append(laptop, notes[:5], "A month of work.\n")
    sync_all(laptop, desktop)
    for title in ("From a stale phone", "Revert that"):
        commit = git(remote, "commit-tree", "main^^{tree}", "-p", "main", "-m", title)
        git(remote, "update-ref", "refs/heads/main", commit)
        desktop.sync()
    laptop.sync()
    assert laptop.status().safe and desktop.status().safe


def empty_with_another_tool(remote):
    settings = git(remote, "ls-tree", "main", ".mdmem")
    tree = subprocess.check_output(["git", "-C", remote, "mktree"], input=settings, text=True)
    emptied = git(remote, "commit-tree", tree.strip(), "-p", "main", "-m", "Oops")
    git(remote, "update-ref", "refs/heads/main", emptied)


@pytest.mark.parametrize("reverts", ["laptop", "desktop"])
def test_reverting_an_arrival_keeps_work_that_this_machine_had_not_seen(
    request, laptop, desktop, remote, notes, reverts
):
    laptop.write("newer.md", "Added after the desktop's last sync\n")
    append(laptop, notes[:2], "From the laptop.\n")
    laptop.sync()
    empty_with_another_tool(remote)
    desktop.write(notes[0], desktop.read(notes[0]).replace("About", "Not about"))
    sync_all(desktop, laptop)
    request.getfixturevalue(reverts).vault.revert()
    sync_all(request.getfixturevalue(reverts), laptop, desktop)
    assert len(on_remote(remote)) == 101 and laptop.files() == desktop.files()
    assert all(laptop.read(path).endswith("From the laptop.\n") for path in notes[:2])
    assert laptop.read(notes[0]).startswith("# Not about") and "# About" not in laptop.read(
        notes[0]
    )
    assert laptop.status().safe and desktop.status().safe
    assert "overwritten" not in {each.kind for each in laptop.vault.conflicts()}


def test_a_hold_outlasts_another_tools_commit_of_it(laptop, remote, notes):
    before = laptop.files()
    remove(laptop, notes[:21])
    laptop.sync()
    for path in notes[:15]:
        laptop.write(path, before[path])
    laptop.git("commit", "--all", "-m", "Automatic backup")
    laptop.vault.add("On top of it")
    laptop.sync()
    assert set(laptop.held()) == set(notes[15:21]) and len(on_remote(remote)) == 101


def test_a_mass_removal_in_an_amended_commit_is_held(laptop, remote, notes):
    laptop.vault.add("Amended later")
    remove(laptop, notes[:30])
    laptop.env["GIT_COMMITTER_DATE"] = f"{int(time.time()) + 5} +0000"
    laptop.git("commit", "--all", "--amend", "--no-edit")
    laptop.sync()
    assert len(laptop.held()) == 30 and len(on_remote(remote)) == 101


@pytest.mark.parametrize("wipe", [lambda size: bytes(size), lambda size: "The same text\n"])
def test_files_that_are_overwritten_with_zeros_or_one_text_are_held(laptop, notes, wipe):
    before = laptop.files()
    for number, path in enumerate(notes[:30]):
        laptop.write(path, wipe(100 + number))
    assert laptop.sync().committed == [] and len(laptop.held()) == 30
    laptop.vault.revert()
    assert laptop.files() == before


def test_moving_a_held_file_does_not_send_it(laptop, remote, notes):
    before = laptop.files()
    for path in notes[:30]:
        laptop.write(path, "The same text\n")
    laptop.sync()
    assert laptop.json("mv", notes[0], "moved.md", status=1)["error"]["code"] == "held"
    assert "empty path" in laptop.run("holds", "allow", "", status=1).stderr
    (laptop.root / "moved").mkdir()
    (laptop.root / notes[0]).rename(laptop.root / "moved/many-0.md")
    assert laptop.sync().committed == []
    laptop.vault.revert()
    assert laptop.files() == before


def test_an_edit_is_no_rollback_because_its_note_was_later_restored(laptop, remote, notes):
    append(laptop, notes[:1], "Kept.\n")
    laptop.sync()
    laptop.vault.remove(notes[0])
    laptop.vault.restore(notes[0])
    remove(laptop, notes[1:31])
    laptop.sync()
    assert set(laptop.held()) == set(notes[1:31])


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.posix("symbolic links")
def test_a_folder_that_gives_way_to_a_link_is_held(laptop, desktop, committed):
    paths = fill(laptop, 2) + fill(laptop, 10, "other")
    sync_all(laptop, desktop)
    before = laptop.files()
    away = (laptop.root / "many").rename(laptop.home / "away")
    (laptop.root / "many").symlink_to(away)
    if committed:
        laptop.git("add", "--all")
        laptop.git("commit", "-m", "Automatic backup")
    sync_all(laptop, desktop)
    assert desktop.files() == before
    assert laptop.held() == dict.fromkeys(["many", *paths[:2]], "linked")
    laptop.vault.revert()
    assert laptop.files() == before and len(list(away.iterdir())) == 2
    assert laptop.sync().committed == [] and laptop.status().safe
