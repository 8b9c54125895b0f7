"""Purging, and other rewrites of the remote's history."""

import pytest
from machines import all_objects, git, on_remote, sync_all

from mdmem import MdmemError

SECRET = "walrus-9-umbrella"
NOTE = f"# Router\n\nThe login is {SECRET}, on the sticker.\n\nReboot it monthly.\n"


@pytest.fixture
def leaked(laptop, desktop):
    laptop.write("other.md", "Unrelated\n")
    laptop.write("old-name.md", NOTE)
    laptop.vault.move("old-name", "router.md")
    laptop.vault.edit("router", append="It is in the hall.")
    sync_all(laptop, desktop)


def reachable(remote):
    return git(remote, "log", "--all", "-p")


def traces(machine):
    return all_objects(machine.root) + machine.on_disk().decode(errors="replace")


def test_a_purge_shows_what_would_go_and_waits_for_a_yes(laptop, remote, leaked):
    head = git(remote, "rev-parse", "main")
    assert "old-name.md\n  router.md" in laptop.run("purge", "router", "--dry-run").stdout
    assert "pass --yes" in laptop.run("purge", "--text", SECRET, status=1).stderr
    assert (
        "agents may not" in laptop.run("purge", "router", "--yes", status=1, MDMEM_AGENT="a").stderr
    )
    assert "so short" in laptop.run("purge", "--text", "the", "--yes", status=1).stderr
    assert "no commit holds" in laptop.run("purge", "--text", "absent", status=1).stderr
    assert git(remote, "rev-parse", "main") == head and SECRET in laptop.read("router.md")


def test_purged_text_leaves_every_machine_and_unsent_work_stays(laptop, desktop, remote, leaked):
    desktop.vault.edit("router", append="Unsent line.")
    desktop.vault.add("Unsent note")
    laptop.run("purge", "--text", "-", "--yes", stdin=f"{SECRET}\n")
    sync_all(desktop, laptop)
    assert laptop.files() == desktop.files() and laptop.found("unsent note")
    assert "The login is [purged], on the sticker." in laptop.read("router.md")
    assert "Unsent line." in laptop.read("router.md")
    assert len(desktop.vault.history("router")) >= 4
    assert SECRET not in reachable(remote)
    for each in (laptop, desktop):
        assert SECRET not in traces(each) and each.status().safe
        each.git("fsck", "--strict")


def test_a_purged_note_goes_under_every_name(laptop, desktop, remote, leaked):
    laptop.run("purge", "Router", "--yes")
    desktop.sync()
    assert on_remote(remote) == {"other.md"}
    assert not any(words in reachable(remote) for words in (SECRET, "router", "old-name"))
    for each in (laptop, desktop):
        assert SECRET not in traces(each) and each.vault.trash() == [] and each.status().safe


def test_a_purged_note_with_unsent_edits_stays_on_its_disk_only(laptop, desktop, remote, leaked):
    desktop.vault.edit("router", append="Unsent line.")
    desktop.vault.move("router", "moved.md")
    laptop.run("purge", "router", "--yes")
    desktop.sync()
    assert desktop.held() == {"moved.md": "dropped"} and "Unsent" in desktop.read("moved.md")
    assert SECRET not in reachable(remote)


@pytest.mark.parametrize("words", [["--text", SECRET], ["router"]])
def test_an_editor_that_saves_the_old_text_again_is_held(laptop, desktop, remote, leaked, words):
    stale = desktop.read("router.md")
    laptop.run("purge", *words, "--yes")
    for each in (laptop, desktop):
        each.sync()
        each.write("router.md", stale + "Typed since.\n")
        assert "purged" in each.sync().skipped[0].reason
    assert SECRET not in reachable(remote)


def test_unsent_work_that_has_the_purged_text_is_held(laptop, desktop, remote, leaked):
    desktop.vault.edit("router", replace=("sticker", "label"))
    desktop.vault.add("Copy", f"Also {SECRET}")
    laptop.run("purge", "--text", SECRET, "--yes")
    desktop.sync()
    assert desktop.held().keys() == {"router.md", "global/copy.md"}
    assert "label" in desktop.read("router.md") and SECRET not in reachable(remote)


def test_a_key_of_several_lines_and_a_removed_key_file_can_be_purged(laptop, desktop, remote):
    key = "BEGIN\r\nAAAAsecret1\r\nAAAAsecret2\r\nEND"
    laptop.write("a.md", f"Key: {key}\r\nAfter\r\n")
    laptop.write(".env", "AAAAsecret3")
    laptop.vault.allow(".env")
    sync_all(laptop, desktop)
    (laptop.root / ".env").unlink()
    laptop.run("purge", "--text", key.replace("\r", ""), "--yes")
    laptop.run("purge", ".env", "--yes")
    desktop.sync()
    assert desktop.read(".env") == "AAAAsecret3"
    (desktop.root / ".env").unlink()
    assert "AAAAsecret" not in reachable(remote) + traces(desktop)
    assert desktop.read("a.md").endswith("[purged]\r\nAfter\r\n") and desktop.status().safe


def test_a_purge_that_the_host_refuses_changes_nothing(laptop, remote, leaked):
    git(remote, "config", "receive.denyNonFastForwards", "true")
    before = laptop.files(), laptop.git("rev-parse", "HEAD")
    with pytest.raises(MdmemError, match="non-fast-forward"):
        laptop.vault.purge("router", confirm=lambda preview: True)
    assert (laptop.files(), laptop.git("rev-parse", "HEAD")) == before and laptop.status().safe


def test_a_purge_names_the_refs_that_it_leaves(laptop, remote, leaked):
    laptop.git("tag", "backup")
    git(remote, "branch", "phone", "main")
    assert "heads/phone, tags/backup" in laptop.run("purge", "router", "--dry-run").stderr


def test_a_vault_with_no_remote_can_be_purged(machine):
    owner = machine("owner").init(sync="history")
    owner.vault.add("Router", NOTE)
    owner.run("purge", "--text", SECRET, "--yes")
    (history,) = owner.root.parent.glob("state/vaults/*/history.git")
    assert SECRET not in all_objects(history) + owner.read("global/router.md")


def rewrite(remote, tmp_path, change):
    """Someone starts the history afresh from its last files, with a change, and forces that."""
    git(tmp_path, "clone", remote, "tool")
    change(tool := tmp_path / "tool")
    for command in (
        "checkout --orphan new",
        "add --all",
        "commit -m New",
        "push -f origin new:main",
    ):
        git(tool, *command.split())


@pytest.mark.parametrize("fetched", [False, True])
def test_a_secret_that_another_tool_took_out_is_not_sent_back(
    laptop, desktop, remote, tmp_path, leaked, fetched
):
    desktop.vault.edit("router", append="Unsent line.")
    cleaned = laptop.read("router.md").replace(SECRET, "***REMOVED***")
    rewrite(remote, tmp_path, lambda tool: (tool / "router.md").write_bytes(cleaned.encode()))
    if fetched:
        desktop.git("fetch")
    sync_all(desktop, laptop)
    assert SECRET not in reachable(remote) and laptop.files() == desktop.files()
    assert "Unsent line." in laptop.read("router.md") and laptop.status().safe


@pytest.mark.parametrize("word", ["allow", "revert"])
def test_a_note_that_a_rewrite_lost_stays_until_the_user_decides(
    laptop, desktop, remote, tmp_path, leaked, word
):
    desktop.vault.add("Unsent note")
    rewrite(remote, tmp_path, lambda tool: (tool / "router.md").unlink())
    sync_all(desktop, laptop)
    assert on_remote(remote) == {"other.md", "global/unsent-note.md"}
    assert SECRET not in reachable(remote)
    for each in (laptop, desktop):
        assert each.held() == {"router.md": "dropped"} and SECRET in each.read("router.md")
    for each in [laptop] if word == "allow" else [laptop, desktop]:
        each.run("holds", word)
    sync_all(laptop, desktop)
    assert laptop.files() == desktop.files() and desktop.status().safe
    assert ("router.md" in desktop.files()) == (word == "allow")


def test_lines_that_a_stale_force_push_lost_merge_with_what_it_brought(laptop, desktop, leaked):
    laptop.vault.edit("router", append="Pushed, then cut off.")
    laptop.sync()
    desktop.vault.edit("router", replace=("# Router", "# The router"))
    desktop.git("push", "--force")
    laptop.sync()
    assert laptop.held() == {"router.md": "dropped"}
    laptop.vault.allow()
    sync_all(laptop, desktop)
    assert "# The router" in desktop.read("router.md") and "cut off" in desktop.read("router.md")


def test_a_new_remote_that_is_behind_drops_nothing(laptop, remote, tmp_path, leaked):
    git(tmp_path, "clone", "--bare", remote, "mirror.git")
    laptop.vault.add("Later")
    laptop.sync()
    laptop.init(tmp_path / "mirror.git")
    assert on_remote(tmp_path / "mirror.git") == on_remote(remote) and laptop.status().safe


def test_a_purge_leaves_a_local_file_on_the_disks(laptop, desktop, remote, leaked):
    laptop.vault.configure("sync.local", "router.md")
    laptop.vault.edit("router", append="Never committed.")
    assert "stays on this disk" in laptop.run("purge", "router.md", "--yes").stderr
    desktop.sync()
    assert "Never committed." in laptop.read("router.md") and SECRET in desktop.read("router.md")
    assert SECRET not in reachable(remote) and laptop.status().safe and desktop.status().safe


def test_a_remote_that_is_made_anew_is_filled_only_on_request(laptop, desktop, remote, leaked):
    laptop.run("purge", "--text", SECRET, "--yes")
    git(remote, "update-ref", "-d", "refs/heads/main")
    assert "has become empty" in desktop.run("sync", status=1).stderr
    laptop.run("init")
    desktop.sync()
    assert SECRET not in reachable(remote) and laptop.files() == desktop.files()


def test_text_that_was_removed_before_its_purge_is_held_if_it_returns(laptop, desktop, leaked):
    laptop.write("router.md", "# Router\n")
    sync_all(laptop, desktop)
    laptop.run("purge", "--text", SECRET, "--yes")
    desktop.sync()
    desktop.write("router.md", NOTE)
    desktop.sync()
    assert desktop.held() == {"router.md": "secret"}


def test_a_note_that_was_added_and_removed_offline_stays_in_the_trash(laptop, desktop, leaked):
    desktop.vault.remove(desktop.vault.add("Draft", "Worth keeping").path)
    laptop.run("purge", "--text", SECRET, "--yes")
    desktop.sync()
    desktop.vault.restore("Draft")
    assert "Worth keeping" in desktop.read("global/draft.md")


@pytest.mark.parametrize("what", [["router.md"], ["--text", SECRET]])
def test_a_machine_that_joins_with_an_old_copy_does_not_send_it(
    machine, laptop, remote, leaked, what
):
    newcomer = machine("newcomer")
    for path in ("router.md", "other.md"):
        newcomer.write(path, laptop.read(path))
    laptop.run("purge", *what, "--yes")
    newcomer.init(remote)
    assert SECRET not in reachable(remote) and newcomer.held() == {"router.md": "secret"}


def test_text_is_purged_from_a_file_in_utf_16(laptop, remote, leaked):
    laptop.write("windows.txt", f"login {SECRET}\r\n".encode("utf-16"))
    laptop.run("purge", "--text", SECRET, "--yes")
    assert laptop.files()["windows.txt"] == "login [purged]\r\n".encode("utf-16")
