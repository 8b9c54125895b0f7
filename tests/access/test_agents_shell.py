"""The command line applies the rules for agents when a client's variables show one."""

import json

import pytest


@pytest.fixture
def owner(solo):
    solo.write("diary.md", "---\nprivate: true\n---\nMy heron\n")
    return solo


@pytest.mark.parametrize(
    "variable",
    ["CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "OPENCODE", "CURSOR_AGENT", "MDMEM_AGENT"],
)
def test_an_agent_reads_no_private_note(owner, variable):
    assert "no note is named" in owner.run("show", "diary", status=1, **{variable: "1"}).stderr


def test_a_clients_settings_in_the_users_own_shell_change_nothing(owner):
    own = {"CODEX_HOME": "x", "CLAUDE_CONFIG_DIR": "x", "CURSOR_TRACE_ID": "x", "CLAUDECODE": ""}
    assert "heron" in owner.run("show", "diary", **own).stdout


@pytest.mark.parametrize(
    "words",
    [
        ["approve"],
        ["config", "unset", "agents.hide"],
        ["sync", "--allow-deletes"],
        ["backup"],
        ["serve"],
        ["uninstall", "--purge", "--yes"],
    ],
)
def test_an_agent_is_refused_what_is_the_users_to_do(owner, words):
    assert "agents may not" in owner.run(*words, status=1, CLAUDECODE="1").stderr


def test_an_agents_note_has_its_name(owner):
    assert owner.json("add", "Port", "8443", GEMINI_CLI="1")["meta"]["agent"] == "gemini"


def test_a_daemon_that_an_agent_started_serves_the_user_as_the_owner(machine):
    owner = machine("owner", daemon=True).init()
    owner.write("diary.md", "---\nprivate: true\n---\nMy heron\n")
    assert not owner.json("ls", CLAUDECODE="1")["notes"]
    assert owner.json("status")["daemon"]["running"] and owner.json("ls")["notes"]


def test_an_export_of_a_project_holds_that_projects_notes_alone(owner):
    vault = owner.at(owner.repository("api", "https://example.com/api"))
    paths = [vault.add("Port", "8443").path, vault.add("Draft", "x", scope="branch").path]
    vault.add("Style", "Be brief.", scope="global")
    exported = json.loads(owner.run("export", "--project", "api").stdout)["notes"]
    assert {note["path"] for note in exported} == {*paths, paths[0].replace("port", "project")}
