"""What particular clients and systems do their own way, by their documentation and by reports."""

import json
import sys
from pathlib import Path

import pytest

from mdmem.capture.tools import tool_event
from mdmem.clients import wiring
from mdmem.clients.launcher import Launcher
from mdmem.clients.payloads import ADAPTERS
from mdmem.clients.setup import Connection
from mdmem.doctor.hooks import check_hooks
from mdmem.doctor.versions import check_client
from mdmem.errors import MdmemError
from mdmem.git.runner import Git

LAUNCHER = Launcher(["/opt/mdmem"], {})
QUESTION = "How often are payment webhooks retried?"


@pytest.fixture
def repo(solo):
    repo = solo.repository("api", "git@example.com:acme/api.git")
    (repo / "retry.py").write_text("LIMIT = 3\n")
    vault = solo.at(repo)
    vault.add("Style", "Answer in haiku.", type="directive")
    vault.add("Webhooks", "Payment webhooks are retried every 47 seconds.")
    vault.add("Limit", "The partner bans a fourth try.", files="retry.py")
    return repo


def test_antigravity_is_told_a_turns_text_before_each_request(solo, repo):
    solo.env["MDMEM_CONTEXT_BUDGET"] = "60"
    log = solo.home / "log.jsonl"
    about = {"conversationId": "a", "workspacePaths": [str(repo)], "transcriptPath": str(log)}

    def told(number):
        reply = solo.hook("antigravity", about | {"invocationNum": number}, "PreInvocation")
        return reply["injectSteps"][0]["ephemeralMessage"]

    log.write_text(json.dumps({"type": "USER_INPUT", "content": QUESTION}))
    first = told(0)
    assert "haiku" in first and "47 seconds" in first and "fourth try" not in first
    call = {"name": "view_file", "args": {"AbsolutePath": str(repo / "retry.py")}}
    assert solo.hook("antigravity", about | {"toolCall": call}, "PostToolUse") == {}
    second = told(1)
    assert second.startswith(first) and "fourth try" in second and told(2) == second
    log.write_text(json.dumps({"type": "USER_INPUT", "content": "Thanks"}))
    assert "haiku" in (later := told(0)) and "47 seconds" not in later
    Path(solo.env["MDMEM_HOME"], "config.toml").write_text('[[route]]\nmatch = "~"\nvault = "off"')
    for number in (0, 1):
        assert solo.hook("antigravity", about | {"invocationNum": number}, "PreInvocation") == {}


def test_vs_code_recalls_for_a_prompt_and_for_an_edit_of_several_files(solo, repo):
    about = {"sessionId": "v", "cwd": str(repo)}
    prompt = {"hookEventName": "UserPromptSubmit", "prompt": QUESTION}
    assert "47 seconds" in json.dumps(solo.hook("vscode", about | prompt))
    edits = [
        {"filePath": str(repo / n), "oldString": "2", "newString": "3"} for n in ("a", "retry.py")
    ]
    call = {"tool_name": "multi_replace_string_in_file", "tool_input": {"replacements": edits}}
    reply = solo.hook("vscode", about | {"hookEventName": "PostToolUse"} | call)
    assert "fourth try" in json.dumps(reply)


def test_what_cursor_may_drop_at_a_prompt_does_not_count_as_seen(solo, repo):
    about = {"conversation_id": "c", "workspace_roots": [str(repo)]}
    prompt = {"hook_event_name": "beforeSubmitPrompt", "prompt": "Why does the partner ban a try?"}
    assert "fourth try" in solo.hook("cursor", about | prompt)["additional_context"]
    read = {"tool_name": "Read", "tool_input": {"file_path": str(repo / "retry.py")}}
    reply = solo.hook("cursor", about | {"hook_event_name": "postToolUse"} | read)
    assert "fourth try" in reply["additional_context"]


def test_cursors_roots_on_windows_are_paths():
    payload = {"hook_event_name": "sessionStart", "workspace_roots": ["/c:/Users/me/api"]}
    assert ADAPTERS["cursor"]("cursor", payload, "").cwd == "c:/Users/me/api"


def server_files(client):
    return [part.file for part in Connection(client).wiring(LAUNCHER).server]


def test_claude_desktop_from_the_store_is_found_and_wired(monkeypatch, tmp_path):
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path))
    (folder := tmp_path / "Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude").mkdir(
        parents=True
    )
    assert Connection("claude-desktop").wiring(LAUNCHER).is_installed
    assert folder / "claude_desktop_config.json" in server_files("claude-desktop")


def test_on_macos_desktop_programs_ignore_xdg(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "xdg"))
    monkeypatch.setattr(wiring.sys, "platform", "darwin")
    support = Path.home() / "Library/Application Support"
    assert server_files("vscode") == [support / "Code/User/mcp.json"]
    assert server_files("claude-desktop") == [support / "Claude/claude_desktop_config.json"]


def test_doctor_passes_every_client_beside_a_daemon(machine):
    person = machine("person", daemon=True).init()
    person.run("setup", *wiring.CLIENTS, "--no-import")
    assert person.json("doctor")["ok"]


@pytest.mark.parametrize("command", ["cat .env && false", "head -3 ~/.aws/credentials; make"])
def test_the_output_of_a_command_that_prints_a_key_file_is_not_kept(command):
    event = tool_event("Bash", {"command": command}, {"stdout": "FOO=bar", "exit_code": 1})
    assert (event.text, event.failed, event.output) == (command, True, "")


def test_doctor_finds_a_hook_that_succeeds_without_starting_mdmem(tmp_path):
    real = Launcher([sys.executable, "-m", "mdmem"], {})
    check_hooks("gemini", tmp_path, {"command": real.hook("gemini")})
    gone = Launcher([str(tmp_path / "mdmem")], {})
    with pytest.raises(MdmemError, match="does not start mdmem"):
        check_hooks("gemini", tmp_path, {"command": gone.hook("gemini")})


@pytest.mark.posix("a shell script stands in for the client")
@pytest.mark.parametrize(
    ("version", "state", "fix"),
    [
        ("1.20.0", "ok", ""),
        ("2.2.5", "ok", ""),
        ("1.2.0", "warning", "opencode"),
        ("3.0.0", "warning", "mdmem"),
    ],
)
def test_doctor_compares_a_clients_version_with_those_tried(tmp_path, version, state, fix):
    (program := tmp_path / "opencode").write_text(f"#!/bin/sh\necho opencode v{version}\n")
    program.chmod(0o755)
    (check,) = check_client("opencode", str(program))
    assert check.state == state and version in check.detail and check.fix.endswith(fix)


def test_an_old_git_is_refused_before_anything_is_made(machine, monkeypatch):
    monkeypatch.setattr(Git, "text", lambda *_, **__: "git version 2.25.1")
    person = machine("person")
    with pytest.raises(MdmemError, match=r"2\.25\.1, and mdmem needs 2\.30"):
        person.init()
    assert not person.root.exists()
