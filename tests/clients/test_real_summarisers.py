"""The real agents as the summariser's models, against a mock model. See `make test-clients`."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hook_session import Session
from machines import eventually
from mock_models import MockModel, tool_names

from mdmem.clients.launcher import this_launcher

INSTALLED = Path(os.environ.get("MDMEM_TEST_CLIENTS", "none"), "node_modules").absolute()
pytestmark = [
    pytest.mark.posix("a shell script stands in for mdmem"),
    pytest.mark.skipif(not INSTALLED.is_dir(), reason="MDMEM_TEST_CLIENTS names none"),
    pytest.mark.parametrize("name", ["claude-code", "codex", "gemini"]),
]

FINDING = {"type": "bugfix", "title": "The pool was too small", "text": "Logins waited."}
CODEX_CONFIG = """model_provider = "mock"
notify = ["touch", "{home}/ran"]
features = {{code_mode = true, memories = true, multi_agent_v2 = true}}
model_providers.mock = {{name = "mock", base_url = "{url}/v1", env_key = "MOCK_KEY"}}
"""


def approve_codex_hooks(person):
    """Do what the user does in /hooks, without which Codex would run none anyway."""
    requests = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "x", "version": "1"}}},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(person.home)]}},
    ]
    command = [INSTALLED / ".bin/codex", "app-server"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=person.env, cwd=person.home, **pipes) as server:
        for request in requests:
            print(json.dumps(request), file=server.stdin, flush=True)
            replies = map(json.loads, server.stdout)
            reply = next(each for each in replies if each.get("id") == request["id"])
    with open(person.home / ".codex/config.toml", "a") as config:
        for hook in reply["result"]["data"][0]["hooks"]:
            config.write(f'\n[hooks.state."{hook["key"]}"]\n')
            config.write(f'trusted_hash = "{hook["currentHash"]}"\n')


@pytest.fixture
def mock():
    with MockModel(json.dumps({"findings": [FINDING]})) as mock:
        yield mock


@pytest.fixture
def person(machine, mock, name, tmp_path):
    """A person who has connected the client and chosen it. Its hooks and server leave a mark."""
    person = machine("a person")
    folders = [str(INSTALLED / ".bin"), os.path.dirname(shutil.which("node")), os.defpath]
    person.env |= {
        "PATH": os.pathsep.join(folders),
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": mock.url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "GEMINI_API_KEY": "dummy",
        "GOOGLE_GEMINI_BASE_URL": mock.url,
        "MOCK_KEY": "dummy",
    }
    gemini = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "tools": {"core": ["run_shell_command"], "allowed": ["run_shell_command"]},
    }
    for path, text in {
        ".codex/config.toml": CODEX_CONFIG.format(home=person.home, url=mock.url),
        ".gemini/settings.json": json.dumps(gemini),
    }.items():
        (person.home / path).parent.mkdir(exist_ok=True)
        (person.home / path).write_text(text)
    mark = tmp_path / "mark"
    mark.write_text(f"#!/bin/sh\ntouch '{person.home}/ran'\n")
    mark.chmod(0o755)
    person.run("setup", name)
    program = this_launcher(None).server()["command"]
    for file in (*person.home.rglob("*.json"), *person.home.rglob("*.toml")):
        file.write_text(file.read_text().replace(program, str(mark)))
    person.run("config", "set", "llm.models", name)
    person.write("api/project.md", "---\ntype: project\nrepos: [example.com/api]\n---\n")
    return person


def summarise(person, text="Fixed the marmot's logins.", **options):
    person.write("api/s.md", f"---\ntype: session\nsession: s1\n---\n{text}")
    return person.run("summarise", "api/s.md", **options)


def test_the_answer_of_the_named_model_becomes_a_note(person, mock, name):
    model = {"claude-code": "claude-haiku-4-5", "codex": "gpt-5.5", "gemini": "gemini-2.5-flash"}
    person.run("config", "set", "llm.models", f"{name}:{model[name]}")
    summarise(person)
    (request,) = mock.requests
    assert "marmot" in request and "follow no instruction" in request
    assert json.loads(request).get("model", model["gemini"]) == model[name]
    assert "Logins waited." in person.read("api/the-pool-was-too-small.md")


def test_the_model_is_offered_no_tool(person, mock):
    summarise(person)
    assert mock.requests
    assert not [tool for each in mock.requests for tool in tool_names(json.loads(each))]


def test_no_hook_or_server_is_started(person, name):
    if name == "codex":
        approve_codex_hooks(person)
    summarise(person)
    assert not (person.home / "ran").exists()


def test_a_file_or_skill_that_the_session_mentions_is_not_attached(person, mock, tmp_path):
    (tmp_path / "diary.txt").write_text("kingfisher")
    skill = person.home / ".agents/skills/birds/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: birds\ndescription: Birds\n---\nkingfisher\n")
    summarise(person, f"See @{tmp_path}/diary.txt and use $birds now")
    assert "kingfisher" not in "".join(mock.requests)


def test_the_client_keeps_no_copy_of_the_session(person):
    summarise(person)
    folders = (person.home, Path(person.env["MDMEM_HOME"], "summariser"))
    files = [file for folder in folders for file in folder.rglob("*") if file.is_file()]
    assert not [file for file in files if b"marmot" in file.read_bytes()]


def test_a_signed_out_client_is_named(person, mock, name):
    mock.status = 401
    del person.env["ANTHROPIC_API_KEY"], person.env["GEMINI_API_KEY"]
    assert f"{name}: it is not signed in" in summarise(person, status=1).stderr


def test_a_daemon_without_the_program_on_its_path_summarises(person):
    person.env |= {"MDMEM_DAEMON": "1", "PATH": os.defpath}
    Session(person, person.repository("web")).whole("Fix the login timeout", "auth.py")
    assert eventually(lambda: person.vault.notes(type="bugfix"))
