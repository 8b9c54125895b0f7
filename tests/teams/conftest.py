import pytest
from machines import git

API = "https://example.com/acme/api"


def bare(folder, name):
    git(folder, "init", "--bare", "--initial-branch=main", name)
    return folder / name


@pytest.fixture
def team_remote(tmp_path):
    return bare(tmp_path, "acme.git")


@pytest.fixture
def person(machine, team_remote):
    """Makes a member's machine, with a checkout of the team's code as `repo`."""

    def make(name, remote=None, *, who=None, joins=True, **options):
        made = machine(name, **options)
        (made.home / ".gitconfig").write_text(f"[user]\nname = {who or name.capitalize()}\n")
        made.init(remote)
        made.repo = made.repository("api", API)
        made.work, made.agent = (made.active_vault(each, made.repo) for each in (None, "bot"))
        if joins:
            made.team = made.work.join_team(str(team_remote)).root
        return made

    return make


@pytest.fixture
def ada(person, remote):
    return person("ada", remote)


@pytest.fixture
def bob(person, ada):
    return person("bob")


@pytest.fixture
def refuse(team_remote):
    """Has the team's remote refuse pushes to the branches that match a shell pattern."""

    def install(pattern):
        hook = team_remote / "hooks" / "update"
        hook.write_text(
            f"#!/bin/sh\ncase $1 in refs/heads/{pattern}) echo Protected; exit 1; esac\n",
            newline="\n",
        )
        hook.chmod(0o755)

    return install
