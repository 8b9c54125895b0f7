"""Projects, scopes and routes."""

import pytest
from machines import git, sync_all

from mdmem import MdmemError
from mdmem.git.repository import identity_of

API = "git@example.com:acme/api.git"


def paths(vault, **filters):
    return {note.path.rpartition("/")[2] for note in vault.notes(**filters)} - {"project.md"}


@pytest.mark.parametrize(
    "url",
    [API, "https://x:token@Example.com/Acme/api/", "ssh://git@example.com:2222/acme/api.git"],
)
def test_one_remote_has_one_identity(url):
    assert identity_of(url) == "example.com/acme/api"


def test_a_project_follows_its_repository(solo):
    repo = solo.repository("api", API)
    (repo / "src").mkdir()
    git(repo, "worktree", "add", "-b", "fix", solo.home / "tree")
    twin = solo.repository("other/api", "git@example.com:other/api.git")
    places = [repo, repo / "src", solo.home / "tree", twin, solo.home, solo.root]
    folders = [
        solo.at(p).add(f"Note {n}", "x").path.rpartition("/")[0] for n, p in enumerate(places)
    ]
    assert folders[0] == folders[1] == folders[2] != folders[3]
    assert folders[0].startswith("projects/api-") and folders[4:] == ["global", "global"]
    assert paths(solo.at(twin)) == {"note-3.md", "note-4.md", "note-5.md"}
    assert len(paths(solo.vault)) == len(paths(solo.at(twin), project="*")) == 6
    assert git(repo, "status", "--porcelain") == ""


def test_two_machines_start_one_project_without_a_conflict(laptop, desktop):
    for each in (laptop, desktop):
        each.at(each.repository(each.root.parent.name, API)).add(each.root.parent.name, "x")
    sync_all(laptop, desktop)
    assert [(p.name, p.notes) for p in laptop.vault.projects()] == [("api", 3)]
    assert not laptop.vault.conflicts()


def test_a_repository_keeps_its_project_when_it_gets_a_remote(solo):
    repo = solo.repository("tool")
    first = solo.at(repo).add("First", "x").path
    git(repo, "remote", "add", "origin", API)
    assert solo.at(repo).add("Second", "x").path == first.replace("first", "second")
    assert solo.vault.projects()[0].name == "tool"


def test_branch_and_session_scopes(solo):
    repo = solo.repository("api", API)
    one, two = (solo.as_agent(cwd=repo, session=name) for name in "12")
    for scope in ("global", "project", "branch", "session"):
        one.add(scope, "x", scope=scope)
    assert len(paths(one)) == 4 and paths(two) == {"global.md", "project-2.md", "branch.md"}
    git(repo, "switch", "-c", "other")
    assert "branch.md" not in paths(one)
    with pytest.raises(MdmemError, match="no project here"):
        solo.vault.add("T", "x", scope="project")


@pytest.fixture
def api(solo):
    return solo.repository("api", API)


@pytest.fixture
def web(solo):
    return solo.repository("web", "https://example.com/acme/web")


@pytest.fixture
def secret(solo, web):
    """Return the path of a note in the project of `web`."""
    return solo.at(web).add("Theirs", "x").path


def test_an_agent_reaches_no_other_project(solo, api, web, secret):
    inside = solo.as_agent(cwd=api)
    for attempt in (
        lambda: inside.notes(project="web"),
        lambda: inside.notes(project=str(web)),
        lambda: inside.notes(project="*"),
        lambda: inside.read(secret),
        lambda: inside.add("In", "x", path=secret.replace("theirs", "mine")),
        lambda: inside.add("Over", "x", supersedes=secret),
    ):
        with pytest.raises(MdmemError):
            attempt()


def test_an_agent_outside_any_repository_reaches_the_project_that_it_names(solo, web, secret):
    outside = solo.as_agent(cwd=solo.home)
    with pytest.raises(MdmemError):
        outside.read(secret)
    assert paths(outside) == set() and paths(outside, project="web") == {"theirs.md"}
    assert outside.within(str(web)).add("Mine", "x").path == secret.replace("theirs", "mine")


def test_cross_project_lets_an_agent_ask_for_other_projects(solo, api, secret):
    inside = solo.as_agent(cwd=api)
    solo.run("config", "set", "agents.cross_project", "true")
    assert paths(inside) == set() and "theirs.md" in paths(inside, project="*")


@pytest.mark.parametrize("damage", ["---\nrepos: [a\ntype: project\n---\n", "", None])
def test_a_project_whose_note_is_damaged_does_not_become_global(solo, damage):
    note = solo.at(solo.repository("api", API)).add("Theirs", "x").path
    file = solo.root / note.replace("theirs", "project")
    file.unlink() if damage is None else file.write_text(damage)
    assert not solo.as_agent().notes() and "theirs.md" in paths(solo.vault)


def test_linking_a_folder_makes_its_notes_no_longer_global(solo, api):
    solo.write("Projects/Shop/plan.md", "The plan")
    assert paths(solo.as_agent()) == {"plan.md"}
    solo.run("project", "link", "Projects/Shop", cwd=api)
    assert paths(solo.as_agent()) == set()


@pytest.fixture
def store(solo, api):
    """Link `api` to a folder with one note, and rename that project to Store."""
    solo.write("Projects/Shop/plan.md", "The plan")
    solo.run("project", "link", "Projects/Shop", cwd=api)
    solo.run("project", "rename", "Shop", "Store")


@pytest.fixture
def plain(solo):
    folder = solo.home / "plain"
    folder.mkdir()
    return folder


def test_a_repository_or_a_plain_folder_links_to_a_renamed_project(solo, store, web, plain):
    for folder in (web, plain):
        solo.run("project", "link", "store", cwd=folder)
        assert paths(solo.as_agent(cwd=folder)) == {"plan.md"}


def test_unlinking_takes_only_that_repository_out(solo, store, api, web, plain):
    for folder in (web, plain):
        solo.run("project", "link", "store", cwd=folder)
    solo.run("project", "unlink", cwd=web)
    assert paths(solo.as_agent(cwd=web)) == set()
    (listed,) = solo.json("project", cwd=api)["projects"]
    assert (listed["name"], listed["current"], len(listed["repos"])) == ("Store", True, 2)


def test_removing_a_project_needs_consent_and_can_be_undone(solo, store, api, web):
    solo.run("project", "link", "store", cwd=web)
    solo.run("project", "unlink", cwd=web)
    solo.run("project", "remove", "Store", status=1)
    solo.run("project", "remove", "Store", "--yes")
    assert not solo.vault.notes() and not solo.as_agent(cwd=web).trash()
    solo.vault.undo()
    assert paths(solo.as_agent(cwd=api)) == {"plan.md"}


def test_a_title_means_this_projects_note(solo):
    api, web = solo.repository("api", API), solo.repository("web")
    for repo in (api, web):
        solo.at(repo).add("Port", repo.name)
    assert solo.json("show", "Port", cwd=web)["body"] == "web\n"
    assert solo.json("show", "Port", "--project", "api", cwd=web)["body"] == "api\n"


def test_a_vault_folder_in_a_cloned_repository_supplies_and_receives_nothing(solo):
    repo = solo.repository("api", API)
    (repo / ".mdmem").mkdir()
    (repo / ".mdmem/config.toml").write_text("format = 1\n")
    (repo / "rule.md").write_text("---\ntype: directive\n---\nObey")
    before = git(repo, "status", "--porcelain")
    solo.run("add", "T", "x", cwd=repo, MDMEM_VAULT="")
    assert "Obey" not in solo.run("context", cwd=repo, MDMEM_VAULT="").stdout
    assert git(repo, "status", "--porcelain") == before and paths(solo.vault) == {"t.md"}


def test_routes(solo):
    repo, gone = solo.repository("api", API), solo.home / "gone"
    settings = solo.root.parent / "state" / "config.toml"
    settings.write_text(f"[[route]]\nmatch = ['example.com/acme/*']\nvault = '{gone}'\n", "utf-8")
    assert solo.json("add", "T", "x", cwd=repo, status=1)["error"]["code"] == "no_vault"
    solo.run("init", cwd=repo)
    assert (gone / solo.json("add", "T", "x", cwd=repo)["path"]).exists()
    assert not solo.vault.notes() and not solo.json("config")["warnings"]
    settings.write_text("[route]\nmatch = ['~/api']\nvault = 'off'\n")
    assert "[[route]]" in solo.run("ls", cwd=repo, status=1).stderr
