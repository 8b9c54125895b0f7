"""What Windows does its own way. These need no git, so they also run under Wine."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest
from machines import eventually

from mdmem.config.location import find_location
from mdmem.daemon import control, service
from mdmem.errors import MdmemError
from mdmem.files import in_use
from mdmem.files.state import read_json, write_json
from mdmem.git.waiting import output_of

on_windows = pytest.mark.skipif(os.name != "nt", reason="only Windows locks an open file")


@pytest.fixture
def person(machine):
    return machine("a person").init(sync="off")


def test_a_state_file_is_replaced_while_another_thread_reads_it(tmp_path):
    file, done, seen = tmp_path / "state.json", threading.Event(), []
    write_json(file, {"number": 0})

    def read():
        while not done.wait(0.01):
            with suppress(PermissionError), open(file):
                time.sleep(0.005)
            seen.append(read_json(file).get("number"))

    (reader := threading.Thread(target=read)).start()
    try:
        for number in range(200):
            write_json(file, {"number": number}, durable=False)
    finally:
        done.set()
        reader.join()
    assert None not in seen and read_json(file) == {"number": 199}


def test_a_rename_may_change_only_the_case(person):
    person.write("plan.md", "The plan.\n")
    person.write("index.md", "See [it](plan.md).\n")
    assert person.vault.move("plan.md", "Plan.md").path == "Plan.md"
    assert "Plan.md" in os.listdir(person.root) and "plan.md" not in os.listdir(person.root)
    assert person.read("Plan.md") == "The plan.\n"


@on_windows
def test_an_edit_waits_for_a_program_that_has_the_note_open(person):
    with open(person.write("a.md", "One.\n")) as stream:
        threading.Timer(1, stream.close).start()
        person.vault.edit("a", append="Two.")
    assert "Two." in person.read("a.md")


@on_windows
def test_a_note_that_stays_open_is_named_with_the_cause(person, monkeypatch):
    monkeypatch.setattr(in_use, "PATIENCE_SECONDS", 0.2)
    with open(person.write("a.md", "One.\n")), pytest.raises(MdmemError) as caught:
        person.vault.edit("a", append="Two.")
    assert "a.md: another program has it open" in str(caught.value)
    assert person.read("a.md") == "One.\n"


@pytest.mark.parametrize("is_silent", [False, True])
def test_a_transfer_may_outlast_the_timeout_only_while_it_reports_progress(is_silent):
    step = "time.sleep(60)" if is_silent else "time.sleep(0.1)"
    code = f"import os, time\nfor _ in range(40): os.write(2, b'.'); {step}\nos.write(1, b'done')"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        assert output_of(process, None, 3) == (None if is_silent else (b"done", b"." * 40))


def test_a_rebuild_leaves_no_earlier_index_behind(person):
    person.write("a.md", "A pelican.")
    for rebuild in (False, True):
        person.vault.index(rebuild=rebuild)
    assert len(list(Path(person.env["MDMEM_HOME"]).rglob("catalog.sqlite"))) == 1


def test_the_logon_tasks_program_logs_and_serves(person):
    from xml.etree import ElementTree

    with person.active():
        location = find_location()
        task = ElementTree.fromstring(service.plan(location, "win32").content)
    words = task.findtext(".//{*}Arguments")
    if os.name == "nt":
        command = f'"{task.findtext(".//{*}Command")}" {words}'
    else:
        code = words.partition('"')[2].partition('" --vault')[0]
        command = [sys.executable, "-c", code, "--vault", person.root, "watch"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as daemon:
        try:
            with person.active():
                eventually(lambda: control.describe(location).get("watching"))
            assert "watching" in control.log_of(location).read_text("utf-8")
        finally:
            daemon.terminate()
