"""Two machines and a real remote: each row of the outcome table, and the hard cases."""

import os
import subprocess
import time
import unicodedata

import pytest
from machines import git, sync_all

from mdmem import MdmemError
from mdmem.git.runner import Git
from mdmem.notes import exchange, write

LONG = "".join(f"Line number {n} of a note.\n" for n in range(8))


@pytest.fixture
def pair(laptop, desktop):
    """Returns a function that syncs both, checks that they agree, and gives their files."""

    def settle():
        sync_all(laptop, desktop)
        assert laptop.files() == desktop.files()
        assert laptop.vault.conflicts() == desktop.vault.conflicts()
        for each in (laptop, desktop):
            assert each.git("status", "--porcelain") == ""
            assert each.vault.status().sync.safe
        files = laptop.files()
        del files[".mdmem/config.toml"]
        return {name: data.decode() for name, data in files.items()}

    laptop.write("a.md", LONG)
    settle()
    return settle


def listed(machine):
    return [(conflict.path, conflict.kind) for conflict in machine.vault.conflicts()]


def test_different_lines_and_appends_merge(laptop, desktop, pair):
    laptop.write("a.md", LONG.replace("number 1", "one") + "- laptop\n")
    desktop.write("a.md", LONG.replace("number 2", "two") + "- desktop\n")
    merged = LONG.replace("number 1", "one").replace("number 2", "two") + "- desktop\n- laptop\n"
    assert pair() == {"a.md": merged}
    assert listed(laptop) == []
    assert laptop.found("desktop") == ["a.md"]


def test_an_edit_survives_a_deletion(laptop, desktop, pair):
    laptop.vault.remove("a")
    desktop.vault.edit("a", append="Kept")
    assert pair() == {"a.md": LONG + "\nKept\n"}
    assert listed(laptop) == [("a.md", "delete-edit")]
    assert laptop.vault.trash() == []


def test_an_edit_follows_a_rename_and_the_first_path_wins(laptop, desktop, pair):
    laptop.vault.move("a", "z.md")
    desktop.vault.edit("a", append="Edited")
    assert pair() == {"z.md": LONG + "\nEdited\n"}
    laptop.vault.move("z", "m.md")
    desktop.vault.move("z", "b.md")
    assert list(pair()) == ["b.md"]


def test_ids_tell_a_rename_from_a_look_alike(laptop, desktop, pair):
    laptop.write("old.md", "---\nid: one\n---\n" + LONG)
    laptop.write("short.md", "---\nid: two\n---\nshort\n")
    pair()
    laptop.write("new.md", "---\nid: three\n---\n" + LONG)
    laptop.write("long.md", "---\nid: two\n---\nshort\n" + "unlike before\n" * 20)
    for name in ("old.md", "short.md"):
        (laptop.root / name).unlink()
        desktop.vault.edit(name, set={"seen": True})
    files = pair()
    assert sorted(name for name in files if "seen" in files[name]) == ["long.md", "old.md"]
    assert "short.md" not in files


def test_one_name_made_twice(laptop, desktop, pair):
    laptop.write("day.md", "# Day\n- laptop\n")
    desktop.write("day.md", "# Day\n- desktop\n")
    ids = [each.vault.add("Port", each.home.parent.name).id for each in (laptop, desktop)]
    assert pair()["day.md"] == "# Day\n- desktop\n- laptop\n"
    assert [laptop.vault.read(each).body for each in ids] == ["laptop\n", "desktop\n"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("x.png", "x.png"),
        ("x", "x/y.md"),
        ("Note.md", "note.md"),
        pytest.param(
            "é.md",
            unicodedata.normalize("NFD", "é.md"),
            marks=pytest.mark.linux("macOS takes the two for one name"),
        ),
    ],
)
def test_a_clash_of_files_keeps_both(laptop, desktop, pair, one, other):
    laptop.write(one, "\0laptop")
    desktop.write(other, "\0desktop")
    files = pair()
    (conflict,) = laptop.vault.conflicts()
    assert conflict.kind == "two-files" and ".conflict-" in conflict.copy
    assert {files[conflict.path], files[conflict.copy]} == {"\0laptop", "\0desktop"}
    laptop.vault.resolve(conflict.path, "2")
    assert sorted(pair().values()) == ["\0desktop", LONG]


def test_settings_changed_on_both_merge_by_key(laptop, desktop, pair):
    laptop.vault.configure("agents.hide", "diary/", shared=True)
    desktop.vault.configure("agents.hide", "health/", shared=True)
    pair()
    assert laptop.json("config", "get", "agents.hide")["value"] == ["diary/", "health/"]


def test_several_merge_bases_undo_no_deletion(laptop, desktop, remote, pair):
    laptop.write("b.md", "Other\n")
    pair()
    laptop.vault.remove("a")
    desktop.vault.remove("b")
    heads = [each.git("rev-parse", "HEAD") for each in (laptop, desktop)]
    for each, other, head in ((laptop, desktop, heads[1]), (desktop, laptop, heads[0])):
        each.git("fetch", str(other.root), "main")
        each.git("merge", head, "-m", f"Merge {head}")
    laptop.write("a.md", LONG)
    desktop.write("b.md", "Other\n")
    assert sorted(pair()) == ["a.md", "b.md"]


def test_links_submodules_and_unsafe_names_stay_in_the_tree(laptop, remote):
    def tree(*entries):
        listing = "".join(f"{entry}\n" for entry in entries)
        made = subprocess.run(
            ["git", "-C", remote, "mktree"], input=listing.encode(), capture_output=True
        )
        return made.stdout.decode().strip()

    blob = git(remote, "rev-parse", "main:.mdmem/config.toml")
    inner = tree(f"100644 blob {blob}\tplanted")
    entries = [f"120000 blob {blob}\tlink.md", f"160000 commit {'1' * 40}\tmodule"]
    entries += [f"040000 tree {inner}\t{name}" for name in ("..", ".git")]
    entries += [f"100644 blob {blob}\t{'n' * 300}.md"]
    top = tree(git(remote, "ls-tree", "main"), *entries)
    git(
        remote,
        "update-ref",
        "refs/heads/main",
        git(remote, "commit-tree", top, "-p", "main", "-m", "Odd"),
    )
    laptop.vault.add("Mine")
    assert len(laptop.sync().skipped) == 5
    laptop.write("later.md", "Later")
    laptop.sync()
    assert sorted(laptop.files()) == [".mdmem/config.toml", "global/mine.md", "later.md"]
    assert not list(laptop.root.parent.rglob("planted"))
    assert len(git(remote, "ls-tree", "-r", "main").splitlines()) == 8


def test_the_users_git_settings_do_not_stop_a_sync(laptop, desktop, pair):
    hook = laptop.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    for name in ("pre-push", "reference-transaction"):
        os.link(hook, hook.with_name(name))
    for key in ("commit.gpgsign", "push.gpgSign", "pull.rebase", "user.useConfigOnly"):
        laptop.git("config", key, "true")
    laptop.env |= {"GIT_DIR": "/nowhere", "GIT_INDEX_FILE": "/nowhere/index"}
    laptop.write("b.md", "CRLF\r\nand LF\n")
    laptop.sync()
    del laptop.env["GIT_DIR"], laptop.env["GIT_INDEX_FILE"]
    assert pair()["b.md"] == "CRLF\r\nand LF\n"


def test_plain_git_and_a_web_edit_keep_working(laptop, desktop, remote, tmp_path, pair):
    git(tmp_path, "clone", remote, "web")
    (tmp_path / "web" / "a.md").write_text("Web\n" + LONG, newline="\n")
    git(tmp_path / "web", "commit", "-am", "Edit on the web")
    git(tmp_path / "web", "push")
    laptop.git("pull", "--ff-only")
    laptop.write("b.md", "By hand\n")
    laptop.git("add", "-A")
    laptop.git("commit", "-m", "By hand")
    laptop.git("push")
    desktop.write("a.md", LONG + "Desktop\n")
    assert pair() == {"a.md": "Web\n" + LONG + "Desktop\n", "b.md": "By hand\n"}
    assert "Edit on the web" in [each.subject for each in desktop.vault.history("a")]


@pytest.mark.parametrize("moment", range(4, 24, 3))
def test_another_tool_that_commits_in_mid_sync(laptop, desktop, pair, monkeypatch, moment):
    desktop.write("a.md", "Desktop\n" + LONG)
    desktop.sync()
    laptop.write("a.md", LONG + "Laptop\n")
    calls, run = iter(range(10_000)), Git.run

    def interrupted(self, *args, **options):
        if next(calls) == moment:
            laptop.write("b.md", "Other tool\n")
            laptop.git("add", "-A")
            laptop.git("commit", "-m", "vault backup")
        return run(self, *args, **options)

    monkeypatch.setattr(Git, "run", interrupted)
    assert pair() == {"a.md": "Desktop\n" + LONG + "Laptop\n", "b.md": "Other tool\n"}


def test_the_users_rebase_or_detached_head_pauses_commits(laptop, pair):
    laptop.git("checkout", "--detach")
    head = laptop.git("rev-parse", "HEAD")
    (warning,) = laptop.vault.add("Meanwhile", "Still indexed").warnings
    assert "not committed: git's HEAD is detached" in warning
    assert laptop.found("indexed") == ["global/meanwhile.md"]
    assert "detached" in laptop.run("sync", status=1).stderr
    laptop.git("checkout", "main")
    (laptop.root / ".git" / "rebase-merge").mkdir()
    assert "a git rebase is in progress" in laptop.vault.status().sync.summary
    assert laptop.git("rev-parse", "HEAD") == head
    (laptop.root / ".git" / "rebase-merge").rmdir()
    assert "global/meanwhile.md" in pair()


def test_a_lock_is_removed_only_when_abandoned(laptop, pair):
    lock = laptop.write(".git/index.lock", "")
    laptop.write("b.md", "Waiting\n")
    with pytest.raises(MdmemError, match=r"index\.lock"):
        laptop.sync()
    os.utime(lock, (0, time.time() - 60))
    with subprocess.Popen(["git", "cat-file", "--batch"], cwd=laptop.root, stdin=subprocess.PIPE):
        assert laptop.vault.status().sync.error["code"] == "git_locked"
    assert "b.md" in pair()


def test_a_vanished_vault_deletes_nothing(laptop, desktop, pair):
    (laptop.root / ".mdmem").rename(laptop.home / "away")
    (laptop.root / "a.md").unlink()
    with pytest.raises(MdmemError, match="has vanished"):
        laptop.sync()
    desktop.sync()
    assert desktop.read("a.md") == LONG


def test_a_remote_that_drops_the_settings_file_pauses_nobody(laptop, desktop, pair):
    desktop.git("rm", "--cached", ".mdmem/config.toml")
    desktop.git("commit", "-m", "Tidy")
    desktop.git("push")
    laptop.sync()
    assert pair() == {"a.md": LONG}


def test_a_file_being_saved_or_evicted_is_not_a_deletion(laptop, desktop, pair):
    laptop.write("b.md", "In the cloud\n")
    pair()
    emptied = laptop.write("a.md", "")
    (laptop.root / "b.md").rename(laptop.root / ".b.md.icloud")
    os.utime(emptied, (0, time.time() + 1.9))
    assert laptop.sync().committed == []
    os.utime(emptied, (0, time.time() - 5))
    assert laptop.sync().committed == ["a.md"]


@pytest.mark.parametrize("atomic", [True, False], ids=["exchange", "rename aside"])
def test_a_save_that_races_a_pull_is_merged(laptop, desktop, pair, monkeypatch, atomic):
    desktop.write("a.md", "Pulled\n" + LONG)
    desktop.sync()
    saves = [LONG + "Raced\n"]

    def raced(source, target):
        if saves:
            laptop.write("a.md", saves.pop())
        return exchange.exchange(source, target)

    monkeypatch.setattr(write, "exchange", raced)
    if not atomic:
        monkeypatch.setattr(exchange, "_system_call", lambda: None)
    assert pair() == {"a.md": "Pulled\n" + LONG + "Raced\n"}


def test_a_full_disk_is_named_and_damages_nothing(laptop, desktop, pair, monkeypatch):
    desktop.write("a.md", "New\n")
    desktop.sync()

    def full(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(MdmemError, match="free some disk space"):
        patch.setattr(os, "fsync", full)
        laptop.sync()
    assert laptop.read("a.md") == LONG
    assert pair() == {"a.md": "New\n"}


def test_failing_pushes_show_in_status_and_in_each_write(laptop, remote):
    remote.rename(away := remote.with_name("away"))
    laptop.write("a.md", "Offline\n")
    assert laptop.json("sync", status=1)["error"]["code"] == "no_remote"
    assert "saved here, 2 commits unpushed since" in laptop.run("add", "More").stderr
    status = laptop.run("status").stdout
    assert "2 commits unpushed: there is no git repository" in status and "Next: " in status
    away.rename(remote)
    assert laptop.sync().pushed == 2
    assert laptop.vault.add("Again").warnings == ()


def test_a_push_that_loses_a_race_is_merged_and_tried_again(laptop, desktop, pair, monkeypatch):
    rivals, run = ["b.md"], Git.run

    def outrun(self, *args, **options):
        if args[0] == "push" and rivals:
            desktop.write(rivals.pop(), "First\n")
            desktop.sync()
        return run(self, *args, **options)

    laptop.write("c.md", "Second\n")
    monkeypatch.setattr(Git, "run", outrun)
    assert laptop.sync().pulled == ["b.md"]
    assert laptop.vault.status().sync.unpushed == 0


def test_what_is_never_committed(laptop, desktop, remote):
    laptop.vault.configure("sync.local", "scratch/")
    laptop.env["MDMEM_LIMITS_SYNC"] = "1000"
    for path in (".obsidian/workspace.json", ".obsidian/plugins/ai/data.json", "scratch/a.md"):
        laptop.write(path, "secret")
    laptop.write("video.mp4", "x" * 2000)
    laptop.write(".obsidian/app.json", "{}")
    laptop.vault.add("Mine", "secret", path="scratch/")
    desktop.write("scratch/a.md", "The desktop's own")
    desktop.sync()
    skipped = laptop.sync().skipped
    assert [each.path for each in skipped] == ["scratch/a.md", "video.mp4"]
    assert "limits.sync" in skipped[1].reason
    assert "secret" not in git(remote, "log", "-p", "--all")
    assert git(remote, "show", "main:.obsidian/app.json") == "{}"
    assert sorted(laptop.found("secret")) == ["scratch/a.md", "scratch/mine.md"]


def test_a_file_that_git_refuses_or_a_bad_pattern_stops_nothing_else(laptop, desktop):
    laptop.write(".gitattributes", "*.txt working-tree-encoding=UTF-16\n")
    laptop.write(".mdmem/config.toml", "format = 1\n[sync]\nlocal = ['diary\\']\n")
    for path in ("odd.txt", "a.md", "diary/a.md"):
        laptop.write(path, "Not UTF-16")
    assert [each.path for each in laptop.sync().skipped] == ["odd.txt"]
    desktop.sync()
    assert sorted(desktop.files()) == [".gitattributes", ".mdmem/config.toml", "a.md"]


def test_a_renamed_branch_is_named_and_then_followed(laptop, remote):
    git(remote, "branch", "--move", "main", "trunk")
    laptop.vault.add("Later")
    assert "no branch main, but has trunk" in laptop.run("sync", status=1).stderr
    laptop.run("init")
    assert git(remote, "branch") == "* trunk"
    assert git(remote, "log", "-1", "--format=%s") == "Add global/later.md"


def test_a_lock_on_the_remote_is_not_taken_for_a_race(laptop, remote):
    (remote / "refs/heads/main.lock").touch()
    laptop.vault.add("Later")
    error = laptop.json("sync", status=1)["error"]
    assert error["code"] == "rejected" and "main.lock" in error["message"]
