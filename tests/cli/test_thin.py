"""Commands that a thin client hands to the daemon. The same command without one is the oracle."""

import json
import os
import select
import subprocess

import platformdirs
import pytest
from machines import MDMEM

from mdmem.cli.thin import state_folder

IMPORTS = {"PYTHONPROFILEIMPORTTIME": "1"}


@pytest.fixture
def served(machine):
    served = machine("served", daemon=True).init()
    served.write("global/pie.md", "# Apple pie\n\nBake the apple for an hour. Grüße!\n")
    served.write("global/diary.md", "---\nprivate: true\n---\nAn apple a day.\n")
    served.run("daemon", "start")
    return served


def test_commands_print_the_same_in_the_daemon_and_load_no_more_than_a_hook(served):
    for words in (
        ["search", "apple", "--json"],
        ["search", "apple"],
        ["show", "pie", "--lines=1:3"],
    ):
        thin, alone = served.run(*words), served.run(*words, MDMEM_DAEMON="0")
        assert (thin.stdout, thin.stderr) == (alone.stdout, alone.stderr)
        assert "Grüße" in thin.stdout
        assert " click\n" not in served.run(*words, **IMPORTS).stderr


def test_an_agents_shell_is_still_an_agents(served):
    assert "diary" in served.run("search", "apple").stdout
    assert "diary" not in served.run("search", "apple", CLAUDECODE="1").stdout
    assert served.run("show", "global/diary.md", CLAUDECODE="1", status=1).stdout == ""


def test_a_daemon_leaves_another_vaults_command_alone(served, tmp_path):
    (other := tmp_path / "other").mkdir()
    (other / "cider.md").write_text("Press the apple.")
    try:
        found = served.json("search", "apple", MDMEM_VAULT=str(other))["hits"]
    finally:
        served.run("--vault", other, "daemon", "stop")
    assert [hit["path"] for hit in found] == ["cider.md"]


def test_help_and_mistakes_reach_the_caller(served):
    assert "Example" in served.run("search", "--help").stdout
    assert "--nonsense" in served.run("search", "apple", "--nonsense", status=2).stderr


@pytest.mark.posix("a pseudo-terminal")
def test_a_terminal_gets_colours_unless_it_wants_none(served):
    def shown(**variables):
        ours, theirs = os.openpty()
        env = os.environ | served.env | variables
        subprocess.run([*MDMEM, "search", "apple"], env=env, stdout=theirs, check=True)
        # macOS drops what is unread once the other end is closed.
        with open(ours, "rb", buffering=0) as terminal, open(theirs, "wb"):
            assert select.select([terminal], [], [], 60)[0]
            return terminal.read(10_000)

    assert b"\x1b[" in shown()
    assert b"\x1b[" not in shown(NO_COLOR="1")


def test_a_hook_is_recorded_and_redacted_by_the_daemon(served):
    repo = served.repository("app")
    event = {"event": "prompt", "session": "s", "text": "Deploy with password=Tr0ub4dor&3x"}
    done = served.run("hook", "generic", stdin=json.dumps(event), cwd=repo, **IMPORTS)
    assert "mdmem.config.settings" not in done.stderr
    assert b"Deploy with" in served.on_disk()
    assert b"Tr0ub4dor" not in served.on_disk()


@pytest.mark.parametrize("xdg", [None, "/somewhere/state"])
def test_the_state_folder_is_the_platforms(monkeypatch, xdg):
    monkeypatch.delenv("MDMEM_HOME")
    if xdg:
        monkeypatch.setenv("XDG_STATE_HOME", xdg)
    assert state_folder(dict(os.environ)) == platformdirs.user_state_dir("mdmem", appauthor=False)
