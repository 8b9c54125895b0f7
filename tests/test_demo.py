import os
import re
import subprocess
import sys

import demo
import psutil
from machines import CHECKOUT

import mdmem


def run_demo(tmp_path, **env):
    (temporary := tmp_path / "tmp").mkdir()
    env = os.environ | env | {"TMPDIR": str(temporary)}
    done = subprocess.run(
        [sys.executable, demo.__file__], env=env, capture_output=True, encoding="utf-8", timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    commands = (" ".join(each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"]))
    assert [command for command in commands if str(temporary) in command] == []
    assert list(temporary.glob("mdmem-demo-*")) == []
    assert "$ mdmem sync" not in done.stdout
    return done.stdout


def test_demo_finds_a_saved_file_on_the_other_machine_by_meaning(tmp_path, model):
    assert not set(demo.PARAPHRASE.split()) & set(re.findall(r"\w+", demo.NOTE.lower()))
    _, found, hits = run_demo(tmp_path).partition(f"search '{demo.PARAPHRASE}' -n 1")
    assert found and demo.PATH in hits


def test_demo_says_so_and_uses_keywords_when_there_is_no_model(tmp_path):
    output = run_demo(tmp_path, MDMEM_MODEL_CACHE=str(tmp_path / "empty"), HF_HUB_OFFLINE="1")
    assert "this demo searches by keyword only" in output
    assert demo.PATH in output.partition(f"search '{demo.KEYWORDS}'")[2]


def test_example_notes_are_readable_and_their_links_resolve():
    with mdmem.open_vault(CHECKOUT / "vault") as vault:
        assert vault.index().problems == []
        notes = vault.notes()
        assert len({note.id for note in notes} - {None}) == len(notes) > 0
        for note in notes:
            links = re.findall(r"\[\[.+?\]\]", vault.read(note.path).body)
            assert {vault.read(link).path for link in links} - {note.path}, note.path
