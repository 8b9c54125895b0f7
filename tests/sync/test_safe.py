"""What `status` calls safe, and the remotes, folders and settings that could make that untrue."""

import os
import shutil

import pytest
from machines import git, on_remote, remove_repository, sync_all


def named(machine):
    status = machine.status()
    assert all(each.hint for each in status.skipped)
    return {each.path: each.reason for each in status.skipped}


def test_folders_with_the_names_of_clutter_are_committed(laptop, remote):
    notes = {"tickets/4913/a.md", "drafts.tmp/b.md", "old~/c.pdf"}
    for path in (*notes, "4913", "drafts.tmp/x.tmp"):
        laptop.write(path, "Text")
    assert set(laptop.status().waiting) == notes
    laptop.sync()
    assert on_remote(remote) == notes and laptop.status().safe


@pytest.mark.parametrize(("rule", "path"), [("*.pdf", "scans/a.pdf"), ("TODO.md", "TODO.md")])
def test_a_file_that_a_global_rule_ignores_is_named(laptop, remote, rule, path):
    (ignore := laptop.home / ".config/git/ignore").parent.mkdir(parents=True)
    ignore.write_text(f"{rule}\n")
    laptop.write(path, "Only here")
    laptop.sync()
    assert not laptop.status().safe
    assert ignore.as_posix() in named(laptop)[path].replace(os.sep, "/")
    laptop.write(".gitignore", f"!{rule}\n")
    laptop.sync()
    assert path in on_remote(remote) and laptop.status().safe


def test_what_is_meant_to_stay_here_is_named_and_safe(laptop):
    laptop.write("diary/pushed.md", "Old")
    laptop.sync()
    laptop.vault.configure("sync.local", "diary/")
    laptop.write(".gitignore", "*.mov\n")
    for path in ("diary/pushed.md", "film.mov", ".DS_Store"):
        laptop.write(path, "Only here")
    laptop.sync()
    status = laptop.status()
    assert status.safe and "meant to stay" in status.summary
    assert {each.path for each in status.local} == {"diary/pushed.md", "film.mov"}
    assert laptop.as_agent().status().sync.local == []


def test_an_edit_is_committed_though_git_is_set_to_ignore_file_times(laptop, remote):
    laptop.git("config", "core.ignoreStat", "true")
    laptop.write("a.md", "One")
    laptop.git("add", "a.md")
    laptop.git("commit", "-m", "By hand")
    laptop.write("a.md", "Two")
    laptop.sync()
    assert git(remote, "show", "main:a.md") == "Two"


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_is_named(laptop, flag):
    laptop.write("a.md", "One")
    laptop.sync()
    laptop.git("update-index", flag, "a.md")
    assert laptop.status().safe
    laptop.write("a.md", "Two")
    assert "not to look" in named(laptop)["a.md"] and not laptop.status().safe


@pytest.mark.posix("symbolic links")
def test_a_link_to_a_folder_outside_is_named(laptop):
    (laptop.home / "papers").mkdir()
    (laptop.root / "papers").symlink_to(laptop.home / "papers")
    laptop.sync()
    assert "symbolic link" in named(laptop)["papers"] and not laptop.status().safe


@pytest.mark.parametrize("kind", ["repository", "submodule", "submodule that is not cloned"])
def test_a_write_inside_another_repository_stays_there(laptop, remote, kind):
    inner = laptop.write("work/a.md", "The employer's").parent
    for command in ("init", "add a.md", "commit -m Start"):
        git(inner, *command.split())
    if kind != "repository":
        laptop.git("add", "work")
        laptop.git("commit", "-m", "Add a submodule")
    if "not cloned" in kind:
        remove_repository(inner / ".git")
    warnings = laptop.vault.edit("work/a.md", append="Edited").warnings
    warnings += laptop.vault.add("New", "Added", path="work/").warnings
    laptop.sync()
    assert all("of its own" in warning for warning in warnings) and len(warnings) == 2
    assert on_remote(remote) == (set() if kind == "repository" else {"work"})
    assert kind.split()[0] in named(laptop)["work/"] and not laptop.status().safe
    laptop.vault.configure("sync.local", "work/")
    laptop.sync()
    assert laptop.status().safe


def publish(tmp_path, remote, *paths):
    folder = tmp_path / "elsewhere"
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(f"About {path}\n")
    for command in ("init", "add --all", "commit -m Start"):
        git(folder, *command.split())
    git(folder, "push", "--force", remote, "HEAD:refs/heads/main")


@pytest.mark.parametrize("files", [["README.md", "src/app.py"], ["docs/a.md", "main.tf"]])
def test_a_repository_of_code_gets_notes_only_after_a_yes(machine, remote, tmp_path, files):
    publish(tmp_path, remote, *files)
    owner = machine("owner")
    owner.write("diary.md", "Dear diary")
    assert "is no vault" in owner.run("init", "--remote", remote, status=1).stderr
    assert on_remote(remote) == set(files) and list(owner.files()) == ["diary.md"]
    owner.run("init", "--remote", remote, "--yes")
    assert on_remote(remote) == {"diary.md", *files}


def test_a_repository_of_notes_is_joined_without_a_question(machine, remote, tmp_path):
    publish(tmp_path, remote, "a.md", "b.png", ".obsidian/plugins/x/main.js")
    assert machine("owner").init(remote).status().safe


def test_a_remote_that_becomes_a_repository_of_code_gets_no_notes(laptop, remote, tmp_path):
    laptop.vault.add("Diary")
    publish(tmp_path, remote, "src/app.py")
    assert laptop.json("sync", status=1)["error"]["code"] == "stranger"
    assert on_remote(remote) == {"src/app.py"} and not laptop.status().safe


def test_a_new_default_branch_is_named_and_then_followed(machine, laptop, remote):
    git(remote, "branch", "trunk", "main")
    git(remote, "symbolic-ref", "HEAD", "refs/heads/trunk")
    newcomer = machine("newcomer").init(remote)
    newcomer.vault.add("From the new")
    newcomer.sync()
    laptop.vault.add("From the old")
    assert "new default branch" in laptop.run("sync").stderr
    assert not laptop.status().safe and "trunk" in laptop.status().summary
    laptop.run("init")
    newcomer.sync()
    assert laptop.files() == newcomer.files() and len(laptop.vault.notes()) == 2
    assert laptop.status().safe and laptop.run("ls").stderr == ""


def test_staying_on_another_branch_can_be_chosen(laptop, remote):
    git(remote, "branch", "trunk", "main")
    git(remote, "symbolic-ref", "HEAD", "refs/heads/trunk")
    laptop.sync()
    laptop.vault.dismiss()
    laptop.sync()
    assert laptop.status().safe


def test_machines_with_one_copied_id_part_and_undo_only_their_own(laptop, desktop):
    shutil.copy(laptop.root.parent / "state/device", desktop.root.parent / "state/device")
    laptop.vault.add("From the laptop")
    desktop.vault.add("From the desktop")
    sync_all(desktop, laptop)
    assert laptop.vault.undo().paths == ("global/from-the-laptop.md",)
    assert desktop.vault.undo().paths == ("global/from-the-desktop.md",)
    assert laptop.vault.history()[0].device != desktop.vault.history()[0].device


def test_changing_the_mode_by_config_keeps_history(laptop, remote):
    laptop.vault.add("Before")
    laptop.run("config", "set", "sync.mode", "history")
    laptop.write("after.md", "After")
    assert laptop.sync().committed == ["after.md"] and laptop.vault.history("Before")
    laptop.run("config", "unset", "sync.mode")
    laptop.sync()
    assert on_remote(remote) == {"after.md", "global/before.md"}


def test_a_mode_that_cannot_work_is_refused_when_set(machine):
    owner = machine("owner").init(sync="history")
    assert "init --sync git" in owner.run("config", "set", "sync.mode", "git", status=1).stderr


def test_an_enormous_timeout_works(laptop):
    laptop.run("config", "set", "sync.timeout", "99999999999")
    laptop.vault.add("Later")
    assert laptop.sync().pushed == 1


def test_init_finds_the_remote_again_after_the_git_folder_is_removed(laptop, remote):
    laptop.vault.add("Before")
    remove_repository(laptop.root / ".git")
    laptop.run("init")
    assert on_remote(remote) == {"global/before.md"} and laptop.status().safe
