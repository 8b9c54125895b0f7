"""The recipes in the docs, run in the real programs."""

import os
import re
import select
import shlex
import subprocess

import pytest
from machines import CHECKOUT, MDMEM, eventually
from servers import program, script


def recipe(language):
    return re.search(rf"(?s)```{language}\n(.*?)```", (CHECKOUT / "docs/editors.md").read_text())[1]


@pytest.fixture
def env(solo, tmp_path):
    solo.write("my notes/a.md", "# A\n\nFirst.\n\n- [ ] Feed the walrus, see [[b]]\n")
    solo.write("b.md", "Other")
    command = script(tmp_path / "bin" / "mdmem", f'exec {shlex.join(MDMEM)} "$@"')
    return os.environ | solo.env | {"PATH": f"{command.parent}{os.pathsep}{os.environ['PATH']}"}


@pytest.mark.parametrize("command", ["Notes the walrus's -food", "Tasks", "Backlinks"])
@pytest.mark.posix("a shell script stands in for mdmem")
def test_neovim(solo, env, tmp_path, command):
    (tmp_path / "init.vim").write_text(recipe("vim"))
    steps = [command, "cfirst", "call writefile([getline('.')], 'out')", "qa"]
    words = [program("nvim"), "--headless", "-u", "init.vim", solo.root / "b.md"]
    words += [word for step in steps for word in ("-c", step)]
    subprocess.run(words, cwd=tmp_path, env=env, check=True, timeout=120)
    assert "Feed the walrus" in (tmp_path / "out").read_text()


@pytest.mark.linux("the setsid program")
def test_fzf(solo, env, tmp_path):
    program("fzf")
    editor = script(tmp_path / "bin" / "nvim", f'echo "$@" > {tmp_path}/opened')
    command = f"stty rows 30 cols 160; {recipe('bash')}\nnotes"
    ours, theirs = os.openpty()
    with subprocess.Popen(
        ["setsid", "--ctty", "bash", "-c", command],
        env=env | {"EDITOR": str(editor), "TERM": "xterm"},
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
    ) as process:
        screen = bytearray()

        def shows(text):
            while select.select([ours], [], [], 0)[0]:
                screen.extend(os.read(ours, 65536))
            return text in screen

        try:
            eventually(lambda: shows(b">"))
            os.write(ours, b"walrus")
            eventually(lambda: shows(b"First."))
            os.write(ours, b"\r")
            eventually(lambda: shows(b"Edited") or shows(b"No change"))
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    assert (tmp_path / "opened").read_text().strip() == f"+5 {solo.root}/my notes/a.md"
