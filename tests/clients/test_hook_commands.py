"""Each hook's command line, in the shells that clients run it with."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from machines import MDMEM

from mdmem.clients.launcher import Launcher, shell_word
from mdmem.clients.setup import Connection, printed
from mdmem.clients.wiring import CLIENTS
from mdmem.doctor.hooks import _git_bash

SHELLS = {
    "sh": ["-c"],
    "bash": ["-c"],
    "fish": ["-c"],
    "pwsh": ["-NoProfile", "-Command"],
    "powershell": ["-NoProfile", "-Command"],
}
AWKWARD = "Zoë O'Brien’s $HOME & (more); `x` “y” 100% #1, @a {b} [c]!"
# What came with PowerShell 7: chains, the ternary and null operators, and a job's trailing &.
NEWER_THAN_5_1 = """
$tokens = $errors = $null
$tree = [System.Management.Automation.Language.Parser]::ParseInput(
    $env:LINES_TO_PARSE, [ref]$tokens, [ref]$errors)
$errors.Count
$tree.FindAll({ $true }, $true) | ForEach-Object { $_.GetType().Name } | Sort-Object -Unique
$tokens | ForEach-Object { $_.Kind.ToString() } | Sort-Object -Unique
"""


def run_in(shell, line, stdin="", **env):
    # On Windows, the one on the PATH may be WSL's.
    program = _git_bash() if (os.name, shell) == ("nt", "bash") else shutil.which(shell)
    if not program:
        pytest.skip(f"{shell} is not installed")
    env = os.environ | {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"} | env
    words = [program, *SHELLS[shell], line]
    return subprocess.run(
        words, input=stdin, env=env, capture_output=True, encoding="utf-8", errors="replace"
    )


def commands_of(launcher):
    files = printed(map(Connection, CLIENTS), launcher)
    quoted = {c for each in files for c in re.findall(r'"command": (".* hook .*"),?\n', each.text)}
    return sorted(map(json.loads, quoted))


@pytest.fixture
def launcher(machine, tmp_path):
    """mdmem as a script in an awkward folder, with its state and its vault in another."""
    one = machine(AWKWARD).init()
    one.vault.add("Style", "Answer in haiku.", type="directive")
    program = MDMEM
    if os.name != "nt":
        (script := one.home / "mdmem").write_text(
            f'#!/bin/sh\nexec "{sys.executable}" -m mdmem "$@"'
        )
        script.chmod(0o755)
        program = [str(script)]
    return Launcher(program, {name: one.env[name] for name in ("MDMEM_HOME", "MDMEM_VAULT")})


@pytest.mark.parametrize("shell", SHELLS)
def test_every_hook_runs_from_an_awkward_path(launcher, shell, tmp_path):
    commands = commands_of(launcher)
    assert len(commands) == 8
    # Their words differ only in plain ones, and PowerShell is slow to start.
    for number, command in enumerate(commands if shell in ("bash", "pwsh") else commands[:1]):
        start = {"hook_event_name": "SessionStart", "cwd": str(tmp_path), "session_id": str(number)}
        is_briefed = not re.search("antigravity (Stop|PostToolUse)", command)
        done = run_in(shell, command, json.dumps(start))
        assert (done.returncode, "haiku" in done.stdout) == (0, is_briefed), done.stderr
        assert json.loads(done.stdout) is not None
    gone = launcher._replace(program=[str(tmp_path / "no such" / "mdmem")])
    assert run_in(shell, gone.hook("gemini"), "{}").returncode == 0


def test_no_hook_uses_what_powershell_5_1_lacks():
    def kinds(text):
        errors, *found = run_in("pwsh", NEWER_THAN_5_1, LINES_TO_PARSE=text).stdout.split()
        return {*found} if errors == "0" else {"error"}

    lines = commands_of(Launcher([f"C:/{AWKWARD}/mdmem.exe"], {"MDMEM_HOME": f"C:/{AWKWARD}"}))
    known = kinds("C:/a.exe hook --env A=b ; exit 0\n")
    assert kinds("\n".join(lines)) <= known
    assert not kinds("C:/a.exe hook || exit 0") <= known


@pytest.mark.parametrize("shell", ["bash", "pwsh"])
@settings(max_examples=2)
@given(
    st.lists(st.text("ab /=\"'`$!%&;,@#(){}[]*?~<>|\u201c\u201d\u2019é-", max_size=8), min_size=60)
)
def test_a_word_arrives_as_it_was_given(shell, texts):
    words = [f"NAME={text}" for text in texts]
    echo = [sys.executable, "-c", "import json,sys;print(json.dumps(sys.argv[1:]))"]
    line = " ".join(map(shell_word, echo + words))
    # Git Bash would take NAME=/a for a path of its own, and translate it.
    assert json.loads(run_in(shell, line, MSYS2_ARG_CONV_EXCL="*").stdout) == words
