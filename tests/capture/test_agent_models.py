"""An installed agent as the summariser's model, with a script in the place of its program."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from machines import MDMEM, eventually

from mdmem import MdmemError
from mdmem.clients.launcher import this_launcher
from mdmem.config.dirs import AppDirs
from mdmem.doctor.agents import check_agents

pytestmark = pytest.mark.posix("scripts stand in for the agents")

FINDING = {"type": "bugfix", "title": "The pool was too small", "text": "Logins waited."}
ANSWER = json.dumps({"findings": [FINDING]})
NOTE = "api/the-pool-was-too-small.md"
SCRIPT = """#!{python} -IS
import json, os, sys
seen = dict(argv=sys.argv, stdin=sys.stdin.read(), env=dict(os.environ))
seen |= dict(cwd=os.getcwd(), files=os.listdir())
with open(sys.argv[0] + ".json", "w") as file:
    json.dump(seen, file)
{body}
"""


class Programs:
    def __init__(self, folder):
        self.folder = folder

    def install(self, name="claude", body=f"print({ANSWER!r})"):
        (self.folder / name).write_text(SCRIPT.format(python=sys.executable, body=body))
        (self.folder / name).chmod(0o755)

    def seen(self):
        return json.loads((self.folder / "claude.json").read_text())


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """The PATH has these programs and git, and none of this machine's agents."""
    for name in ("agents", "tools"):
        (tmp_path / name).mkdir()
    (tmp_path / "tools/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", f"{tmp_path / 'agents'}:{tmp_path / 'tools'}")
    programs = Programs(tmp_path / "agents")
    programs.install()
    return programs


@pytest.fixture
def summarise(solo, programs):
    solo.write("api/project.md", "---\ntype: project\nrepos: [example.com/api]\n---\n")
    solo.write("api/s.md", "---\ntype: session\nsession: s1\n---\nFixed logins in @auth.py, $x")

    def run(*models):
        with solo.active():
            if models:
                solo.vault.configure("llm.models", list(models))
            return solo.vault.summarise("api/s.md").paths

    return run


def test_an_agent_needs_no_extra(summarise, monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic_ai", None)
    monkeypatch.delitem(sys.modules, "mdmem.capture.llm", raising=False)
    assert summarise("anthropic:m", "claude-code") == [NOTE]


def test_the_session_goes_on_standard_input_with_nothing_to_expand(summarise, programs):
    summarise("claude-code")
    seen = programs.seen()
    assert "Fixed logins in @auth.py, $x" in json.loads(seen["stdin"])
    assert not {"@", "$"} & set(seen["stdin"]) and "logins" not in str(seen["argv"])


def test_the_agent_runs_in_an_empty_folder_that_is_then_removed(summarise, programs):
    summarise("claude-code")
    assert not programs.seen()["files"] and not Path(programs.seen()["cwd"]).exists()


def test_the_agent_runs_outside_any_session_with_hooks_off(summarise, programs, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "s1")
    summarise("claude-code")
    env = programs.seen()["env"]
    assert env["MDMEM_OFF"] == "1" and "CLAUDE_CODE_SESSION_ID" not in env


def test_an_answer_may_have_prose_and_a_fence_around_it(summarise, programs):
    answer = f"Here {{they}} are:\n```json\n{ANSWER}\n```"
    programs.install(body=f"print({answer!r})")
    assert summarise("claude-code") == [NOTE]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("print('Not logged in'); sys.exit(1)", "not signed in .* sign in to `claude`"),
        ("sys.exit('error: unknown option\\nUsage')", "error: unknown option"),
        (r"sys.exit('\x1b[31mNo quota\x1b[0m')", r"(?<=: )No quota\)"),
        (f"print({ANSWER.replace('bugfix', 'directive')!r})", "not a list of findings"),
    ],
)
def test_a_failure_is_explained(summarise, programs, body, message):
    programs.install(body=body)
    with pytest.raises(MdmemError, match=f"claude-code: .*{message}"):
        summarise("claude-code")


def test_the_next_model_is_tried_after_a_missing_program(summarise):
    assert summarise("codex", "claude-code") == [NOTE]


def test_codex_is_sent_nothing_if_its_tools_cannot_be_listed(summarise, programs):
    programs.install("codex", "print('something new')")
    with pytest.raises(MdmemError, match="cannot be run without tools"):
        summarise("codex")


def test_the_timeout_ends_the_agent_and_its_children(solo, summarise, programs):
    file = programs.folder / "pids"
    body = (
        "import time\nif not os.fork(): os.setsid()\n"
        f"with open({str(file)!r}, 'a') as file: print(os.getpid(), file=file)\ntime.sleep(60)"
    )
    programs.install(body=body)
    solo.vault.configure("llm.timeout", 1)
    with pytest.raises(MdmemError, match=r"llm\.timeout"):
        summarise("claude-code")

    def ended(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    parent, child = map(int, file.read_text().split())
    assert eventually(lambda: ended(parent) and ended(child), seconds=10)


def test_a_path_without_the_program_finds_it_where_it_was_when_chosen(
    solo, summarise, tmp_path, monkeypatch
):
    with solo.active():
        solo.vault.configure("llm.models", "claude-code")
    monkeypatch.setenv("PATH", str(tmp_path / "tools"))
    assert summarise() == [NOTE]


@pytest.mark.parametrize(
    ("entry", "warning"),
    [
        ("codex", "the program `codex` is not on the PATH"),
        ("claude-code:a&b", "write claude-code or claude-code:MODEL"),
        ("claude-code@http://localhost", "with no address"),
    ],
)
def test_an_entry_that_cannot_work_is_named_when_it_is_set(solo, programs, entry, warning):
    assert warning in str(solo.vault.configure("llm.models", entry))


@pytest.mark.parametrize(
    ("body", "state"), [(f"print({ANSWER!r})", "ok"), ("sys.exit('Not logged in')", "warning")]
)
def test_the_doctor_tries_the_agent(programs, monkeypatch, body, state):
    programs.install(body=body)
    monkeypatch.setenv("MDMEM_LLM_MODELS", "claude-code")
    checks = check_agents(AppDirs(), this_launcher(None), None)
    assert [check.state for check in checks if check.name == "summariser"] == [state]


def test_setup_without_a_terminal_only_names_the_command(solo, programs):
    output = solo.run("setup", "--yes", "codex", "claude-code").stdout
    assert "mdmem config set llm.models claude-code" in output
    assert not Path(solo.env["MDMEM_HOME"], "summariser").exists()


@pytest.mark.parametrize(("typed", "chosen"), [(b"y\n", True), (b"\n", False)])
def test_setup_on_a_terminal_asks(solo, programs, typed, chosen):
    ours, theirs = os.openpty()
    os.write(ours, typed)
    command = [*MDMEM, "setup", "claude-code"]
    done = subprocess.run(
        command, env=os.environ | solo.env, stdin=theirs, capture_output=True, timeout=60
    )
    os.close(ours)
    os.close(theirs)
    config = Path(solo.env["MDMEM_HOME"], "config.toml")
    assert b"spends your subscription" in done.stderr
    assert (config.exists() and "claude-code" in config.read_text()) == chosen
