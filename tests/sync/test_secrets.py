"""Key files, and secrets in notes, whichever way they come to be committed."""

import pytest
from machines import all_objects, git, on_remote, sync_all

TOKEN = "ghp_" + "Zq7" * 12
KEY = "-----BEGIN {0}-----\n{1}\n-----END {0}-----".format(
    "OPENSSH PRIVATE KEY", "b3BlbnNzaC1rZXk" * 4
)
KEY_FILES = [
    *("id_rsa", "id_ed25519_work", "server.pem", "prod.env", ".env", ".envrc", ".netrc"),
    *(".aws/credentials", ".obsidian/plugins/x/data.json", ".obsidian-mobile/plugins/x/data.json"),
]


@pytest.mark.parametrize("rules", ["", "!.obsidian/**\n", "!*\n"])
def test_key_files_are_named_and_never_committed(laptop, remote, rules):
    laptop.write(".gitignore", rules)
    for path in KEY_FILES:
        laptop.write(path, "hunter2")
    notes = {"secrets.md", "credentials/diploma.pdf", "family_history/a.txt", "old.key/a.md"}
    for path in notes:
        laptop.write(path, "Harmless")
    laptop.sync()
    assert on_remote(remote) == {".gitignore", *notes}
    assert "hunter2" not in all_objects(laptop.root)
    named = {each.path: each.kind for each in laptop.status().local}
    assert named == dict.fromkeys(KEY_FILES, "key-file")


@pytest.mark.parametrize("path", ["server.pem", ".aws/credentials"])
def test_a_key_file_syncs_once_its_path_is_allowed(laptop, remote, path):
    for each in (path, "id_rsa"):
        laptop.write(each, KEY)
    assert "name the file" in laptop.run("holds", "allow", status=1).stderr
    laptop.run("holds", "allow", path)
    laptop.write(path, KEY + "\nChanged")
    laptop.sync()
    assert on_remote(remote) == {path} and "Changed" in all_objects(remote)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("secret", [TOKEN, KEY])
def test_a_note_is_held_until_its_secret_goes(laptop, remote, secret, encoding):
    laptop.write("a.md", f"One\nTwo\n{secret}\n".encode(encoding))
    laptop.write("b.md", "Other")
    (skipped,) = laptop.sync().skipped
    assert skipped.path == "a.md" and "line 3 has a secret" in skipped.reason
    assert on_remote(remote) == {"b.md"} and not laptop.status().safe
    laptop.write("a.md", "One\nTwo\n")
    laptop.sync()
    assert laptop.status().safe and secret not in all_objects(laptop.root)


def test_mdmems_own_writes_are_held_too(laptop, remote):
    saved = laptop.vault.add("Deploy", f"Use {TOKEN}")
    assert "has a secret (GitHub token)" in saved.warnings[0]
    laptop.vault.edit("Deploy", append="More")
    laptop.vault.edit("Deploy", replace=(TOKEN, "the token"))
    laptop.sync()
    assert "More" in all_objects(remote) and TOKEN not in all_objects(laptop.root)
    assert laptop.run("ls").stderr == ""


def test_an_allowed_secret_holds_nothing_on_any_machine_but_a_new_one_does(laptop, desktop):
    laptop.write("a.md", f"{TOKEN}\n")
    laptop.run("holds", "allow", "a.md")
    sync_all(laptop, desktop)
    desktop.vault.edit("a", append="Edited")
    desktop.write("copy.md", f"Also {TOKEN}")
    desktop.sync()
    assert desktop.status().safe
    desktop.vault.edit("a", append=TOKEN.replace("7", "8"))
    assert desktop.held() == {"a.md": "secret"}


def test_reverting_a_secret_takes_out_nothing_else(laptop):
    laptop.write("a.md", "One\n")
    laptop.sync()
    laptop.write("a.md", f"One\nKey: {TOKEN}\nTyped since\n")
    laptop.vault.revert("a.md")
    laptop.sync()
    assert laptop.read("a.md") == "One\nKey: \nTyped since\n" and laptop.status().safe


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (f"{TOKEN}.md", "In its name"),
        ("a.md", f"A stray \0 and {TOKEN}"),
        ("a.md", f"https://example.com/?auth=Bearer%20{TOKEN}"),
        (".env copy", f"KEY={TOKEN[4:]}"),
    ],
)
def test_a_secret_in_an_odd_place_is_not_pushed(laptop, remote, path, text):
    laptop.write(path, text)
    laptop.sync()
    assert TOKEN[4:] not in all_objects(remote) and not on_remote(remote)


def test_a_token_in_a_title_stays_out_of_the_file_name(laptop):
    assert laptop.vault.add(f"Key {TOKEN}").path == "global/key.md"


def test_a_file_over_the_limit_is_not_pushed_with_another_tools_commit(laptop, remote):
    laptop.vault.configure("limits.sync", "1KB")
    laptop.write("film.txt", "frame " * 1000)
    laptop.git("add", "film.txt")
    laptop.git("commit", "-m", "By hand")
    laptop.sync()
    assert not on_remote(remote) and not laptop.status().safe


def test_removing_an_ignore_rule_elsewhere_publishes_nothing_from_here(laptop, desktop, remote):
    laptop.write(".gitignore", "diary/\n")
    laptop.write("diary/one.md", "Dear diary")
    sync_all(laptop, desktop)
    (desktop.root / ".gitignore").unlink()
    sync_all(desktop, laptop)
    laptop.write("diary/two.md", "Later")
    laptop.sync()
    assert not on_remote(remote) and len(laptop.held()) == 2
    laptop.vault.allow("diary/two.md")
    laptop.sync()
    assert on_remote(remote) == {"diary/two.md"}
    laptop.vault.allow("diary")
    laptop.sync()
    assert len(on_remote(remote)) == 2 and laptop.status().safe


def test_an_edit_from_elsewhere_waits_for_a_held_note_and_then_merges(laptop, desktop, remote):
    laptop.write("a.md", "One\nTwo\nThree\n")
    sync_all(laptop, desktop)
    laptop.write("a.md", f"One\nTwo\nThree\nLaptop\n{TOKEN}\n")
    desktop.write("a.md", "Desktop\nOne\nTwo\nThree\n")
    sync_all(desktop, laptop)
    assert laptop.held() == {"a.md": "secret"} and "holding back 1 file" in laptop.run("ls").stderr
    laptop.write("a.md", laptop.read("a.md").replace(f"{TOKEN}\n", ""))
    sync_all(laptop, desktop)
    assert desktop.read("a.md") == "Desktop\nOne\nTwo\nThree\nLaptop\n"
    assert laptop.files() == desktop.files() and TOKEN not in all_objects(remote)


@pytest.mark.parametrize("by_command", [True, False])
def test_moving_a_held_note_takes_it_from_no_machine(laptop, remote, by_command):
    laptop.write("a.md", "One\nTwo\n")
    laptop.sync()
    file = laptop.write("a.md", f"One\nTwo\n{TOKEN}\n")
    laptop.vault.move("a", "b.md") if by_command else file.rename(laptop.root / "b.md")
    laptop.sync()
    assert on_remote(remote) == {"a.md"}
    laptop.write("b.md", "One\nTwo\n")
    laptop.sync()
    assert on_remote(remote) == {"b.md"}


def test_another_tools_commits_are_sent_without_their_secrets(laptop, remote):
    for path, text in (("a.md", TOKEN), ("id_rsa", "hunter2"), ("b.md", "First")):
        laptop.write(path, text)
    laptop.git("add", "--force", "--all")
    laptop.git("commit", "-m", f"By hand, with {TOKEN}")
    laptop.write("b.md", "Second")
    laptop.git("commit", "-am", "Again")
    before = laptop.files()
    laptop.sync()
    sent = all_objects(remote)
    assert TOKEN not in sent and "hunter2" not in sent and "First" in sent
    assert git(remote, "log", "-2", "--format=%an: %s").splitlines() == [
        "Someone: Again",
        "Someone: By hand, with [secret]",
    ]
    assert laptop.files() == before and laptop.held() == {"a.md": "secret"}


def test_a_commit_from_before_sync_local_is_left_out(laptop, remote):
    laptop.vault.add("Therapy", "Mondays", path="diary/")
    laptop.vault.edit("Therapy", append="Fridays")
    laptop.vault.add("Other")
    laptop.vault.configure("sync.local", "diary/")
    laptop.sync()
    assert "therapy" not in all_objects(remote).lower() and laptop.found("fridays")
    assert on_remote(remote) == {"global/other.md"} and laptop.status().safe


def test_a_secret_in_the_history_of_an_adopted_folder_stays_behind(machine, remote):
    owner = machine("owner")
    owner.write("a.md", f"Use {TOKEN}\n")
    owner.git("init")
    for message in ("First", "Second"):
        owner.git("add", "--all")
        owner.git("commit", "-m", message)
        owner.write("a.md", "Use the token\n")
    owner.init(remote)
    assert TOKEN not in all_objects(remote) and on_remote(remote) == {"a.md"}


def test_a_private_history_holds_no_note_for_its_secret(machine):
    owner = machine("owner").init(sync="history")
    assert owner.vault.add("Deploy", TOKEN).warnings == ()


def test_a_secret_that_another_tools_merge_took_to_a_new_name_is_not_pushed(
    laptop, desktop, remote
):
    secret = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    text = "".join(f"Line {number}\n" for number in range(20))
    laptop.write("old.md", text)
    sync_all(laptop, desktop)
    desktop.vault.move("old.md", "new.md")
    desktop.sync()
    laptop.write("old.md", f"{text}{secret}\n")
    laptop.git("commit", "-am", "Add a line")
    laptop.git("pull", "--no-rebase", "--no-edit", "origin", "main")
    laptop.sync()
    assert secret not in all_objects(remote)
    assert secret in laptop.read("new.md") and laptop.held() == {"new.md": "secret"}
