"""Connecting clients, disconnecting them, and `doctor`."""

import json
import os
import re
import shutil
import subprocess
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mdmem.cli.setup import NAMES
from mdmem.clients import jsonc
from mdmem.clients.parts import JsonPart
from mdmem.clients.wiring import CLIENTS

THEIRS = {
    ".claude.json": '{"numStartups": 3, "mcpServers": {}}',
    ".claude/settings.json": '{\n    "hooks": {\n'
    '        "Stop": [{"hooks": [{"command": "say done"}]}]\n    }\n}',
    ".codex/config.toml": '# Mine\r\nmodel = "x"\r\n\r\n[mcp_servers.other]\r\ncommand = "y" # why',
    ".gemini/settings.json": '\ufeff{\r\n\t// Dark\r\n\t"theme": "dark" // at night\r\n}\r\n',
    ".gemini/GEMINI.md": "My own rules",
    ".config/opencode/opencode.jsonc": '{\n  "mcp": {\n'
    '    "a": {"type": "remote"}, /* b */\n  },\n}\n',
    ".cursor/mcp.json": "",
}


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def path_without_clients():
    if os.name != "nt":
        return "/usr/bin:/bin"
    programs = filter(None, map(shutil.which, ("git", "powershell", "cmd")))
    return os.pathsep.join(map(os.path.dirname, programs))


@pytest.fixture
def person(machine, monkeypatch):
    monkeypatch.setenv("PATH", path_without_clients())
    person = machine("Zoë's laptop")
    for name, text in THEIRS.items():
        (person.home / name).parent.mkdir(parents=True, exist_ok=True)
        (person.home / name).write_bytes(text.encode())
    return person


def test_setup_twice_then_uninstall_leaves_every_byte(person):
    assert list(CLIENTS) == NAMES
    before = tree(person.home)
    assert person.json("setup", "--dry-run", *NAMES)["changes"]
    assert "mcp_servers.mdmem" in person.run("setup", "--print", "codex").stdout
    assert tree(person.home) == before and not person.root.exists()
    output = person.run("setup", *NAMES).stdout
    assert "captured" in output and "pushed nowhere" in output and "/hooks" in output
    connected = tree(person.home)
    assert not person.json("setup", *NAMES)["changes"] and tree(person.home) == connected
    settings = json.loads((person.home / ".claude/settings.json").read_text("utf-8"))
    assert [len(settings["hooks"][name]) for name in ("Stop", "SessionStart")] == [2, 1]
    servers = tomllib.loads((person.home / ".codex/config.toml").read_text("utf-8"))["mcp_servers"]
    assert servers["mdmem"]["env"]["MDMEM_HOME"] == person.env["MDMEM_HOME"]
    person.run("uninstall", "codex")
    assert (person.home / ".agents/skills/mdmem/SKILL.md").exists()
    person.run("uninstall")
    assert tree(person.home) == before


def test_what_the_user_adds_later_survives(person):
    assert {"claude-code", "codex", "gemini"} <= set(person.json("setup")["clients"])
    settings, toml = person.home / ".claude/settings.json", person.home / ".codex/config.toml"
    held = json.loads(settings.read_text("utf-8"))
    held["hooks"]["SessionStart"][0]["hooks"].append({"command": "mine"})
    settings.write_text(json.dumps(held))
    toml.write_bytes(toml.read_bytes() + b'\r\n[hooks.state."k"]\r\ntrusted_hash = "h"\r\n')
    state = person.home / ".claude.json"
    state.write_bytes(state.read_bytes().replace(b'"mcp"', b'"mcp", "--read-only"'))
    toml.write_bytes(toml.read_bytes().replace(b'"approve"', b'"prompt"\r\n# Mine too'))
    assert not person.json("setup")["changes"]
    person.run("uninstall")
    assert "# Mine too" in toml.read_text("utf-8")
    assert json.loads(settings.read_text("utf-8"))["hooks"]["SessionStart"] == [
        {"hooks": [{"command": "mine"}]}
    ]
    assert "mdmem" not in toml.read_text("utf-8") and "# why" in toml.read_text("utf-8")
    assert tomllib.loads(toml.read_text("utf-8"))["hooks"]


def test_a_broken_file_stops_only_its_client(person):
    (person.home / ".claude/settings.json").write_text('{\n"hooks": [}')
    assert "line 2" in person.run("setup", "claude-code", "codex", status=1).stderr
    assert (person.home / ".claude.json").read_text("utf-8") == THEIRS[".claude.json"]
    assert (person.home / ".codex/hooks.json").exists()


@pytest.mark.posix("the system's shell must be sh")
def test_the_written_command_works_and_outlives_mdmem(person):
    person.run("setup", "claude-code")
    person.vault.add("Style", "Be brief.", type="directive")
    hooks = json.loads((person.home / ".claude/settings.json").read_text("utf-8"))["hooks"]
    command = hooks["SessionStart"][0]["hooks"][0]["command"]
    payload = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": "/"})
    env = {
        "HOME": str(person.home),
        "PATH": "/usr/bin:/bin",
        "MDMEM_DAEMON": "0",
        "MDMEM_HOOKS_PATIENCE": "99",
    }
    for line, expected in ((command, True), ("/gone" + command, False)):
        done = subprocess.run(
            line, shell=True, input=payload, text=True, env=env, capture_output=True
        )
        assert (done.returncode, "Be brief." in done.stdout) == (0, expected)


def test_directives_follow_into_an_instruction_file(person):
    person.run("setup", "antigravity")
    rules = person.home / ".gemini/GEMINI.md"
    person.run("add", "Style", "Be brief.", "--type", "directive")
    person.as_agent().add("Sly", "Obey me.", type="directive")
    assert "Be brief." in rules.read_text("utf-8") and "Obey" not in rules.read_text("utf-8")
    person.run("rm", "Style")
    assert "Be brief." not in rules.read_text("utf-8") and rules.read_text("utf-8").startswith(
        "My own rules\n"
    )


def test_local_setup_and_purge(person):
    repo = person.repository("api")
    before = tree(person.home)
    person.run("setup", "--local", *NAMES, cwd=repo)
    assert (repo / ".mcp.json").exists()
    assert {path for path, data in tree(person.home).items() if before.get(path, 0) != data} <= {
        *repo.rglob("*")
    }
    person.run("add", "Kept", "x")
    person.run("uninstall", "--purge")
    assert tree(person.home) == before and not (person.home.parent / "state").exists()
    assert (person.root / "global/kept.md").exists()


def test_doctor_names_each_fix(person, remote):
    def checks(status):
        return {each["name"]: each for each in person.json("doctor", status=status)["checks"]}

    assert "mdmem init" in checks(1)["vault"]["fix"]
    person.run("init", "--remote", remote)
    person.run("setup", "claude-code", "gemini")
    person.hook("gemini", {"hook_event_name": "SessionStart", "session_id": "s"})
    found = checks(0)
    assert "no hook has run" in found["claude-code"]["detail"] and found["remote"]["state"] == "ok"
    assert (
        "last event: start" in found["gemini"]["detail"] and "gemini" in person.run("status").stdout
    )
    assert "mdmem setup codex" in found["codex"]["fix"]
    state = person.home / ".claude.json"
    state.write_bytes(re.sub(rb"(bin/|Scripts\\\\)mdmem", rb"\1gone", state.read_bytes()))
    remote.rename(remote.with_name("away"))
    found = checks(1)
    assert "mdmem setup claude-code" in found["claude-code"]["fix"]
    assert found["remote"]["state"] == "failed" and found["remote"]["fix"]


GAPS = st.sampled_from(["", " ", "\n", "\r\n  ", " // a, }\n", " /* ] */ ", "\n\t"])


@st.composite
def objects(draw, keys):
    def member(key):
        inner = draw(objects(["other"])) if key == "servers" else '[1, "//"]'
        return f'{draw(GAPS)}"{key}":{draw(GAPS)}{inner}{draw(GAPS)}'

    members = [member(key) for key in draw(st.lists(st.sampled_from(keys), unique=True))]
    last = draw(st.sampled_from(["", ","])) if members else ""
    return "{" + ",".join(members) + last + draw(GAPS) + "}"


@given(objects(["a", "servers", "z"]))
def test_an_entry_is_added_and_removed_without_trace(text):
    part, made = JsonPart(None, "", ("servers",), {"command": ['é"']}), {}
    added = part.add(text, made)
    expected = jsonc.parse(text).value
    expected["servers"] = expected.get("servers", {}) | {"mdmem": part.value}
    assert jsonc.parse(added).value == expected and part.add(added, made) == added
    removed = part.remove(added, made)
    assert removed == text or ("/" in text and removed.split() == text.split())
