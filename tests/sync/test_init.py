"""Creating, adopting and joining, and choosing the vault and its settings."""

import pytest
from machines import git, sync_all

from mdmem import MdmemError


@pytest.mark.parametrize("has_commits", [False, True])
def test_joining_a_master_branch_keeps_every_note(machine, tmp_path, has_commits):
    git(tmp_path, "init", "--bare", "--initial-branch=master", "old.git")
    one, other = machine("one"), machine("other")
    one.write("one.md", "One\n")
    one.write("both.md", "Shared\nFrom one\n")
    other.write("both.md", "Shared\nFrom other\n")
    if has_commits:
        other.git("init", "--initial-branch=main")
        other.git("add", "-A")
        other.git("commit", "-m", "Mine")
    sync_all(one.init(tmp_path / "old.git"), other.init(tmp_path / "old.git"))
    assert one.files() == other.files()
    assert other.read("both.md") == "Shared\nFrom one\nFrom other\n"
    assert git(tmp_path / "old.git", "branch") == "* master"
    assert other.git("status", "-sb") == "## master...origin/master"


def test_joining_adds_no_commit_and_init_can_be_repeated(laptop, desktop, remote):
    desktop.init(remote).init()
    assert git(remote, "log", "--format=%s") == "Set up mdmem"
    assert desktop.vault.status().sync.remote == str(remote)


def test_a_remote_that_was_there_is_used_only_when_confirmed(machine, remote):
    adopted = machine("adopted")
    adopted.write("diary.md", "Private\n")
    adopted.git("init", "--initial-branch=main")
    adopted.git("remote", "add", "origin", str(remote))
    with pytest.raises(MdmemError, match="not set up"):
        adopted.sync()
    first = adopted.run("init")
    assert "init --yes" in first.stderr and "private: true" in first.stdout
    assert "not confirmed" in adopted.run("sync", status=1).stderr
    assert git(remote, "branch") == ""
    questions = []
    adopted.init(confirm=lambda question: questions.append(question) or True)
    assert str(remote) in questions[0] and "1 note" in questions[0]
    assert git(remote, "show", "main:diary.md") == "Private"
    adopted.git("remote", "set-url", "origin", str(remote) + "/.")
    assert adopted.vault.status().sync.error["code"] == "unconfirmed"


def test_a_mistyped_remote_leaves_nothing_behind(machine, tmp_path):
    new = machine("new")
    assert "no git repository" in new.run("init", "--remote", tmp_path / "typo", status=1).stderr
    assert not new.root.exists()


@pytest.mark.parametrize("where", ["Dropbox/notes", "code/docs"])
def test_a_cloud_folder_or_a_code_repository_gets_a_private_history(machine, remote, where):
    inner = machine("inner", vault=where)
    outer = inner.root.parent
    inner.write("a.md", "First\n")
    if outer.name == "code":
        git(outer, "init")
    assert inner.json("init")["mode"] == "history"
    inner.vault.edit("a", body="Second")
    inner.vault.undo()
    assert inner.read("a.md") == "First\n"
    assert len(inner.vault.history("a")) == 3
    assert sorted(inner.files()) == [".mdmem/config.toml", "a.md"]
    inner.run("init", "--remote", remote, status=1)
    if outer.name == "code":
        assert git(outer, "rev-list", "--all") == ""
        (outer / ".gitignore").write_text("docs/\n")
        inner.init(remote)
        assert git(remote, "rev-list", "--count", "main") == "4"


def test_which_vault_a_command_uses(machine):
    person = machine("person")
    del person.env["MDMEM_VAULT"]
    assert person.json("search", "anything")["hits"] == []
    assert not (person.home / "mdmem").exists()
    person.run("add", "First write")
    person.run("init", person.root)
    (person.root / "sub").mkdir()
    (clone := person.home / "clone" / ".mdmem").mkdir(parents=True)
    default, second = str(person.home / "mdmem"), str(person.root)
    assert person.json("status", cwd=clone.parent)["root"] == default
    assert person.json("status", cwd=person.root / "sub")["root"] == second
    assert person.json("--cwd", person.root, "status")["root"] == second
    assert person.json("status", cwd=person.root, MDMEM_VAULT=default)["root"] == default
    assert person.json("--vault", second, "status", MDMEM_VAULT=default)["root"] == second
    assert person.json("--vault", "typo", "ls", status=1)["error"]["code"] == "no_vault"


def test_later_sources_of_a_setting_win(solo):
    def limit(**env):
        setting = solo.json("config", "get", "search.limit", **env)
        return setting["value"], setting["source"]

    assert limit() == (10, "default")
    solo.run("config", "set", "search.limit", "3", "--shared")
    assert limit() == (3, "vault")
    solo.run("config", "set", "search.limit", "4")
    assert limit() == (4, "user")
    assert limit(MDMEM_SEARCH_LIMIT="5") == (5, "environment")
    assert "at least 1" in solo.run("config", "set", "search.limit", "0", status=1).stderr
    assert (
        "did you mean sync.interval" in solo.run("config", "get", "sync.intervl", status=1).stderr
    )


def test_the_vaults_file_sets_only_harmless_keys(solo):
    solo.vault.configure("agents.hide", "diary/", shared=False)
    config = '[limits]\nquery = 1\n[sync]\nmode = "off"\n[agents]\nhide = ["!diary/", "x/"]\n'
    solo.write(".mdmem/config.toml", "\ufeff" + config.replace("\n", "\r\n"))
    values = {setting.key: setting.value for setting in solo.vault.settings()}
    assert (values["limits.query"], values["sync.mode"]) == (8192, "git")
    assert values["agents.hide"] == ("x/", "diary/")
    assert len(solo.vault.status().warnings) == 3
    with pytest.raises(MdmemError, match="cannot be shared"):
        solo.vault.configure("search.model", "none", shared=True)
    solo.write(".mdmem/config.toml", '[notes]\nroot = "../out"\n')
    assert solo.vault.add("Inside").path == "global/inside.md"


def test_a_broken_shared_file_hides_everything_but_stops_no_sync(laptop, desktop):
    desktop.vault.status()
    laptop.write(".mdmem/config.toml", "format = 1\n[agents\n")
    sync_all(laptop, desktop)
    with pytest.raises(MdmemError, match="not valid TOML"):
        desktop.as_agent().search("x")
    laptop.write(".mdmem/config.toml", "format = 1\n")
    sync_all(laptop, desktop)
    assert desktop.as_agent().search("x") == []


def test_joining_obeys_the_arriving_rules_before_it_commits(machine, laptop, remote):
    laptop.vault.configure("sync.local", "diary/", shared=True)
    laptop.write(".gitignore", "*.key\n")
    laptop.sync()
    joiner = machine("joiner")
    for path in ("diary/day.md", "api.key", "open.md"):
        joiner.write(path, path)
    joiner.init(remote)
    assert git(remote, "ls-tree", "--name-only", "main").split() == [
        ".gitignore",
        ".mdmem",
        "open.md",
    ]


def test_init_leaves_a_code_repository_and_a_bare_one_alone(machine, remote):
    code = machine("code")
    code.write("main.py", "print()\n")
    code.git("init")
    code.git("add", "-A")
    assert code.json("init")["mode"] == "history"
    assert code.git("rev-list", "--all") == ""
    assert "did you mean --remote" in code.run("init", remote, status=1).stderr


def test_a_list_setting_says_what_it_drops_and_can_be_added_to(solo):
    solo.run("config", "set", "agents.hide", "diary/")
    assert "no longer has diary/" in solo.run("config", "set", "agents.hide", "health/").stderr
    added = solo.json("config", "set", "agents.hide", solo.root / "money", "--add")
    assert added["value"] == ["health/", "/money"]
    assert solo.json("config", "set", "limits.note", "5MB")["value"] == 5 * 1024 * 1024
