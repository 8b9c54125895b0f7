"""The real coding agents, each in a scratch home against a mock model. See `make test-clients`."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from machines import MDMEM, eventually
from mock_models import MockModel

INSTALLED = Path(os.environ.get("MDMEM_TEST_CLIENTS", "none"), "node_modules").absolute()
pytestmark = pytest.mark.skipif(not INSTALLED.is_dir(), reason="MDMEM_TEST_CLIENTS names none")


def merge(file, settings):
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))


def claude_code(home, repo, url):
    env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"}
    env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
    program = next(INSTALLED.glob("@anthropic-ai/claude-code-*/claude"))
    calls = [
        ("Write", {"file_path": str(repo / "retry.py"), "content": "LIMIT = 3\n"}),
        ("Bash", {"command": "sh check.sh"}),
    ]
    return [program, "--allowedTools=Write,Bash", "-p"], env, calls


def codex(home, repo, url):
    provider = f'{{name="mock", base_url="{url}/v1", env_key="MOCK_KEY", wire_api="responses"}}'
    settings = ('model="mock"', 'model_provider="mock"', f"model_providers.mock={provider}")
    # A mock answers before any server could start, which a real model does not.
    settings += ("mcp_servers.mdmem.required=true",)
    options = [word for setting in settings for word in ("-c", setting)]
    options += ["--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"]
    patch = (
        "apply_patch <<'E'\n*** Begin Patch\n*** Add File: retry.py\n+LIMIT = 3\n*** End Patch\nE"
    )
    calls = [("exec_command", {"cmd": command}) for command in (patch, "sh check.sh")]
    return [INSTALLED / ".bin/codex", "exec", *options], {"MOCK_KEY": "dummy"}, calls


def gemini(home, repo, url):
    auth = {"auth": {"selectedType": "gemini-api-key"}}
    merge(
        home / ".gemini/settings.json",
        {"security": auth, "privacy": {"usageStatisticsEnabled": False}},
    )
    env = {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url}
    env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    calls = [
        ("write_file", {"file_path": str(repo / "retry.py"), "content": "LIMIT = 3\n"}),
        ("run_shell_command", {"command": "sh check.sh"}),
    ]
    return [INSTALLED / ".bin/gemini", "--yolo", "-m", "gemini-2.5-flash", "-p"], env, calls


def opencode(home, repo, url):
    options = {"baseURL": f"{url}/v1", "apiKey": "dummy"}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}
    merge(
        home / ".config/opencode/opencode.json", {"model": "mock/m", "provider": {"mock": provider}}
    )
    env = {f"OPENCODE_DISABLE_{name}": "1" for name in ("MODELS_FETCH", "AUTOUPDATE")}
    calls = [
        ("write", {"filePath": str(repo / "retry.py"), "content": "LIMIT = 3\n"}),
        ("bash", {"command": "sh check.sh", "description": "Check"}),
    ]
    program = min(INSTALLED.glob("opencode-*-*/bin/opencode"), key=lambda path: len(str(path)))
    return [program, "run"], env | {"npm_config_offline": "true"}, calls


def opencode_2(home, repo, url):
    _, env, _ = opencode(home, repo, url)
    env["XDG_DATA_HOME"] = str(home / "opencode-2")
    calls = [
        ("write", {"path": "retry.py", "content": "LIMIT = 3\n"}),
        ("shell", {"command": "sh check.sh"}),
    ]
    programs = INSTALLED.parent.glob("next/node_modules/@opencode/cli-*/bin/opencode")
    return [min(programs, key=lambda path: len(str(path))), "run", "--standalone"], env, calls


CLIENTS = {
    "claude-code": claude_code,
    "codex": codex,
    "gemini": gemini,
    "opencode": opencode,
    "opencode 2": opencode_2,
}


def known_as(name):
    return name.split()[0]


def searching(name, query):
    """OpenCode 2 offers MCP tools to code that the model writes, once their server has started."""
    if name != "opencode 2":
        return [("memory_search", {"query": query})]
    code = f"return await tools.mdmem.memory_search({json.dumps({'query': query})})"
    return [("shell", {"command": "sleep 5"}), ("execute", {"code": code})]


@pytest.fixture
def person(machine, model):
    person = machine("a person", daemon=True)
    person.run("setup", *map(known_as, CLIENTS))
    person.run("config", "set", "hooks.patience", "9")
    person.repo = person.repository("api", "git@example.com:acme/api.git")
    (person.repo / "check.sh").write_text("echo '2 failed, 5 passed'; exit 1\n")
    return person


def work(person, name, prompt, *, calls=(), edits=False, said="done", options=(), into=None):
    """Everything that the model was sent. Each request is also added to the list `into`."""
    with MockModel(said) as model:
        (program, *words), env, own = CLIENTS[name](person.home, person.repo, model.url)
        model.calls = [*calls, *(own if edits else ())]
        (person.home / "tmp").mkdir(exist_ok=True)
        env |= {"HOME": str(person.home), "TMPDIR": str(person.home / "tmp")}
        env["PATH"] = os.pathsep.join([os.path.dirname(shutil.which("node")), os.defpath])
        done = subprocess.run(
            [program, *options, *words, prompt],
            cwd=person.repo,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=180,
        )
    assert model.requests and not model.calls, done.stdout + done.stderr
    if into is not None:
        into += model.requests
    return "\n".join(model.requests)


@pytest.mark.parametrize(
    ("first", "second"), list(zip(CLIENTS, [*CLIENTS][1:] + [*CLIENTS][:1], strict=True))
)
def test_work_begun_in_one_client_is_picked_up_in_another(person, first, second):
    vault = person.at(person.repo)
    vault.add("Style", "Answer in haiku.", type="directive")
    vault.add("Webhook retries", "Payment webhooks are retried with a backoff of 47 seconds.")
    vault.add("Mascot", "The mascot is an axolotl.")
    person.run("index")
    sent = work(
        person,
        first,
        "Limit how often payment webhooks are retried <private>for Contoso</private>",
        calls=searching(first, "mascot"),
        edits=True,
        said="Retries now stop after three tries.",
    )
    assert "Answer in haiku." in sent and "47 seconds" in sent and "axolotl" in sent
    eventually(lambda: vault.handoffs())
    (session,) = vault.notes(type="session")
    note = vault.read(session.path)
    assert note.title == "Limit how often payment webhooks are retried", note.body
    assert (note.meta["agent"], note.meta["files"]) == (known_as(first), ["retry.py"])
    assert "2 failed, 5 passed" in note.body and "after three tries" in note.body
    assert not [word for word in ("Contoso", "haiku", "axolotl", "47 s") if word in note.body]
    assert "Left uncommitted: `retry.py`" in work(person, second, "Go on")
    checks = {each["name"]: each for each in person.json("doctor")["checks"]}
    assert "MCP answers" in checks[known_as(first)]["detail"]


def test_claude_code_is_briefed_again_after_compaction(person):
    work(person, "claude-code", "hello")
    person.vault.add("Style", "Answer in haiku.", type="directive")
    work(person, "claude-code", "/compact", options=["--continue"])
    assert "haiku" in person.run("context", "--last").stdout


@pytest.mark.parametrize("name", ["claude-code", "gemini", "opencode", "opencode 2"])
def test_a_client_still_works_once_mdmem_is_gone(person, name):
    for file in person.home.rglob("*.js*"):
        file.write_text(file.read_text().replace("bin/mdmem", "bin/gone-mdmem"))
    assert "Are you there" in work(person, name, "Are you there")


@pytest.mark.parametrize("name", CLIENTS)
def test_a_command_in_an_agents_shell_gets_the_rules_for_agents(person, name):
    person.write("global/diary.md", "---\nprivate: true\n---\nThe kingfisher is a secret.\n")
    person.write("global/open.md", "The heron is no secret.\n")
    command = shlex.join(["env", f"MDMEM_HOME={person.env['MDMEM_HOME']}", *MDMEM])
    (person.repo / "check.sh").write_text(f"{command} show diary; {command} show open\n")
    sent = work(person, name, "Check", edits=True)
    assert "heron is no secret" in sent and "kingfisher" not in sent


def reading_and_failing(name, repo):
    file = str(repo / "retry.py")
    return {
        "claude-code": [("Read", {"file_path": file}), ("Bash", {"command": "sh check.sh"})],
        "codex": [("exec_command", {"cmd": each}) for each in ("cat retry.py", "sh check.sh")],
        "gemini": [
            ("read_file", {"file_path": file}),
            ("run_shell_command", {"command": "sh check.sh"}),
        ],
        "opencode": [
            ("read", {"filePath": file}),
            ("bash", {"command": "sh check.sh", "description": "Check"}),
        ],
        "opencode 2": [("read", {"path": "retry.py"}), ("shell", {"command": "sh check.sh"})],
    }[name]


@pytest.mark.parametrize("name", CLIENTS)
def test_the_request_after_a_read_or_a_failure_holds_its_note_once(person, name):
    (person.repo / "retry.py").write_text("LIMIT = 3\n")
    (person.repo / "check.sh").write_text("echo \"KeyError: 'tenant_id'\" >&2; exit 1\n")
    vault = person.at(person.repo)
    vault.add("Limit", "The partner bans a fourth try.", files="retry.py")
    vault.add("Tenants", "For KeyError: 'tenant_id', log in as the heron.", type="bugfix")
    hidden = vault.add("Hidden", "KeyError: 'tenant_id' is a kingfisher.", files="retry.py")
    vault.edit(hidden.path, set={"private": True})
    person.run("config", "set", "context.budget", "1")
    requests = []
    work(person, name, "Check", calls=reading_and_failing(name, person.repo) * 2, into=requests)
    turns = [each for each in requests if "sh check.sh" in each or "LIMIT = 3" in each]
    assert "fourth try" in turns[0] and "the heron" not in turns[0]
    assert "the heron" in turns[1]
    assert turns[-1].count("fourth try") == turns[-1].count("the heron") == 1
    assert "kingfisher" not in "".join(requests)
