"""The command line's own contract: output, exit status and help."""

import json
import os
import re
import subprocess

import click
import pytest
from machines import CHECKOUT, MDMEM

from mdmem.cli.main import cli

cli.get_command(None, "loads every command")


def every_command(group=cli, prefix="mdmem"):
    for name, command in group.commands.items():
        yield f"{prefix} {name}", command
        if isinstance(command, click.Group):
            yield from every_command(command, f"{prefix} {name}")


def test_every_command_shows_an_example():
    for name, command in every_command():
        assert name in command.help.partition("Example:")[2]


def test_the_documented_json_keys(solo):
    added = solo.json(
        "add", "Port", "-", "--tag", "infra", "--type", "fact", stdin="\ufeffIt is 8443.\r\n"
    )
    assert {"path", "id", "similar"} <= added.keys()
    shown = solo.json("show", "Port")
    assert {"path", "title", "type", "tags", "meta", "body", "hash"} <= shown.keys()
    assert shown["body"] == "It is 8443.\n"
    assert {"path", "title", "type", "tags", "created"} <= solo.json("ls", "global")["notes"][
        0
    ].keys()
    found = solo.json("search", "8443", "--where", "type=fact")
    assert (found["mode"], found["warnings"]) == ("keyword", [])
    assert {"path", "title", "type", "tags", "score", "line", "snippet", "tokens"} <= found["hits"][
        0
    ].keys()
    assert {"notes", "passages", "embedded", "problems"} <= solo.json("index").keys()
    assert solo.json("tags") == {"tags": [{"tag": "infra", "count": 1}]}


def test_exit_status_and_errors(solo):
    assert solo.run("search", "nothing").stdout == ""
    failed = solo.run("show", "nothing", status=1)
    assert (failed.stdout, failed.stderr.count("\n")) == ("", 1)
    assert solo.json("show", "nothing", status=1)["error"].keys() == {"code", "message", "hint"}
    for wrong in (
        ["search"],
        ["search", "x", "--limt", "3"],
        ["edit", "x", "--set", "k"],
        ["nope"],
    ):
        solo.run(*wrong, status=2)
    assert "not a date" in solo.run("ls", "--since", "soon", status=1).stderr
    assert "not UTF-8" in solo.run("add", "T", "-", stdin=b"\xff", status=1).stderr


def test_values_and_dashes_stay_text(solo):
    solo.run("add", "List", "- one")
    values = ["v=1.10", "n=3", "ok=true", "why=a: b # c", "l=[a, b]", "link=[[X]]", "title=2024"]
    solo.run(
        "edit", "List", "--append", "- two", "--unset", "type", *(f"--set={v}" for v in values)
    )
    note = solo.vault.read("2024")
    assert note.body == "- one\n- two\n"
    wanted = {"v": "1.10", "n": 3, "ok": True, "why": "a: b # c", "l": ["a", "b"], "link": "[[X]]"}
    assert wanted.items() <= note.meta.items() and "type" not in note.meta
    assert solo.json("search", "-r two")["hits"]


def test_a_batch_gives_a_result_for_each_line(solo):
    solo.write("a.md", "apple")
    queries = "\ufeffapple\r\n\r\n" + "x" * 9000 + "\r\npear"
    lines = solo.run(
        "search", "--batch", "-", "--json", stdin=queries, status=1
    ).stdout.splitlines()
    results = [json.loads(line) for line in lines]
    assert [len(result.get("hits", "?!")) for result in results] == [1, 0, 2, 0]
    assert results[2]["error"]["code"] == "limit"


def test_edit_opens_the_editor_and_commits_both_versions(solo):
    solo.write("a.md", "Before\n")
    solo.run("edit", "a", status=2)
    assert "Edited a.md" in solo.run("edit", "a", EDITOR="sed -i.tmp s/Before/After/").stdout
    assert [solo.git("show", f"HEAD~{n}:a.md") for n in (1, 0)] == ["Before", "After"]


def test_a_note_cannot_drive_the_terminal(solo):
    solo.write("a.md", "# Title\x1b]0;x\x07\n\nword \x1b[2J")
    for command in (["show", "a"], ["search", "word"], ["ls"]):
        assert "\x1b" not in solo.run(*command).stdout


@pytest.mark.skipif(os.name == "nt", reason="it needs a pseudo-terminal")
def test_a_terminal_gets_colour_and_a_progress_bar(solo):
    import pty

    solo.write("a.md", "word")
    ours, theirs = pty.openpty()
    for command in (["index"], ["search", "word"]):
        subprocess.run([*MDMEM, *command], env=os.environ | solo.env, stdout=theirs, stderr=theirs)
    shown = os.read(ours, 10_000)
    os.close(ours), os.close(theirs)
    assert b"Reading notes" in shown and b"\x1b[36ma.md" in shown


def test_completion_offers_commands_and_notes(solo):
    solo.write("alpha.md", "x")
    assert "_MDMEM_COMPLETE" in solo.run("completion", "zsh").stdout
    for words, offered in (("mdmem sea", "search"), ("mdmem show al", "alpha.md")):
        asked = {
            "_MDMEM_COMPLETE": "bash_complete",
            "COMP_WORDS": words,
            "COMP_CWORD": str(words.count(" ")),
        }
        assert solo.run(**asked).stdout.strip() == f"plain,{offered}"


def test_a_path_completed_in_a_subfolder_is_a_ref(solo):
    solo.write("sub/a.md", "x")
    assert solo.json("show", "./a.md", cwd=solo.root / "sub")["path"] == "sub/a.md"


def test_every_json_key_is_documented(laptop, desktop):
    """Results are dataclasses, so a new field would become part of the contract unnoticed."""

    def keys(value):
        if isinstance(value, list):
            return {key for item in value for key in keys(item)}
        if not isinstance(value, dict):
            return set()
        return {
            *value,
            *keys([item for key, item in value.items() if key not in ("meta", "types")]),
        }

    for each in (laptop, desktop):
        each.write("a.md", "Shared [[b]] [[none]]\n\nlines\nof text\n" + each.root.parent.name)
    laptop.write("b.md", "#tag")
    laptop.write("c.md", "#tag")
    laptop.sync()
    commands = [
        "sync",
        "init",
        "add T",
        "show T",
        "search shared",
        "ls",
        "tags",
        "links b",
        "links",
    ]
    commands += ["conflicts", "conflicts show a", "mv T u", "rm T", "trash", "restore T", "undo"]
    commands += ["history", "index", "status", "config"]
    found = {key for command in commands for key in keys(desktop.json(*command.split()))}
    repo = desktop.repository("api")
    (repo / "a.py").write_text("one")
    desktop.run("add", "Code", "--file", "a.py", "--ttl", "0h", cwd=repo)
    desktop.run("add", "More", "--file", "a.py", cwd=repo)
    (repo / "a.py").write_text("two")
    commands = [
        "handoff begin --summary S",
        "handoff list",
        "context",
        "timeline",
        "stale",
        "sweep",
    ]
    for command in (*commands, "project"):
        found |= keys(desktop.json(*command.split(), cwd=repo))
    found |= keys(desktop.json("stats") | {"projects": 0})
    manual = "".join(
        (CHECKOUT / "docs" / name).read_text() for name in ("commands.md", "search.md")
    )
    assert found - set(re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", manual)))) == set()


def test_having_no_vault_and_getting_one_are_both_said(machine):
    new = machine("new")
    del new.env["MDMEM_VAULT"]
    assert "no vault yet" in new.run("search", "anything").stderr
    assert "no vault" in new.run("backup", status=1).stderr
    assert "created the vault" in new.run("add", "First").stderr
    assert not new.run("add", "Second").stderr
