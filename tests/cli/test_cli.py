"""The command line's own contract: output, exit status and help."""

import json
import os
import re
import subprocess
from types import SimpleNamespace

import click
import pytest
from click.testing import CliRunner
from machines import CHECKOUT, MDMEM, editor_that_replaces

from mdmem.cli.app import App
from mdmem.cli.main import cli
from mdmem.notes.document import parse_note
from mdmem.notes.note import to_note
from mdmem.results.changes import SaveResult
from mdmem.results.proposals import ApproveResult, Proposal, Replaced

cli.get_command(None, "loads every command")


def every_command(group=cli, prefix="mdmem"):
    for name, command in group.commands.items():
        yield f"{prefix} {name}", command
        if isinstance(command, click.Group):
            yield from every_command(command, f"{prefix} {name}")


def test_every_command_shows_an_example():
    for name, command in every_command():
        assert name in command.help.partition("Example:")[2]


@pytest.fixture
def added(solo):
    """Add one note from standard input, and return the JSON of that command."""
    options = ["--tag", "infra", "--type", "fact"]
    return solo.json("add", "Port", "-", *options, stdin="\ufeffIt is 8443.\r\n")


def test_add_has_its_documented_keys(added):
    assert {"path", "id", "similar"} <= added.keys()


def test_show_has_its_documented_keys(solo, added):
    shown = solo.json("show", "Port")
    assert {"path", "title", "type", "tags", "meta", "body", "hash"} <= shown.keys()


def test_standard_input_loses_its_bom_and_carriage_returns(solo, added):
    assert solo.json("show", "Port")["body"] == "It is 8443.\n"


def test_ls_has_its_documented_keys(solo, added):
    entry = solo.json("ls", "global")["notes"][0]
    assert {"path", "title", "type", "tags", "created"} <= entry.keys()


def test_search_has_its_documented_keys(solo, added):
    found = solo.json("search", "8443", "--where", "type=fact")
    assert (found["mode"], found["warnings"]) == ("keyword", [])
    hit = found["hits"][0]
    assert {"path", "title", "type", "tags", "score", "line", "snippet", "tokens"} <= hit.keys()


def test_index_has_its_documented_keys(solo, added):
    assert {"notes", "passages", "embedded", "problems"} <= solo.json("index").keys()


def test_tags_has_its_documented_keys(solo, added):
    assert solo.json("tags") == {"tags": [{"tag": "infra", "count": 1}]}


def test_no_hits_is_a_success_with_no_output(solo):
    assert solo.run("search", "nothing").stdout == ""


def test_a_failure_is_one_line_on_standard_error(solo):
    failed = solo.run("show", "nothing", status=1)
    assert (failed.stdout, failed.stderr.count("\n")) == ("", 1)


def test_a_failure_in_json_has_a_code_a_message_and_a_hint(solo):
    assert solo.json("show", "nothing", status=1)["error"].keys() == {"code", "message", "hint"}


@pytest.mark.parametrize("wrong", ["search", "search x --limt 3", "edit x --set k", "nope"])
def test_wrong_usage_exits_2(solo, wrong):
    solo.run(*wrong.split(), status=2)


def test_a_filter_that_is_no_date_is_refused(solo):
    assert "not a date" in solo.run("ls", "--since", "soon", status=1).stderr


def test_input_that_is_not_utf8_is_refused(solo):
    assert "not UTF-8" in solo.run("add", "T", "-", stdin=b"\xff", status=1).stderr


def test_text_may_start_with_a_dash(solo):
    solo.run("add", "List", "- one")
    solo.run("edit", "List", "--append", "- two")
    assert solo.vault.read("List").body == "- one\n- two\n"
    assert solo.json("search", "-r two")["hits"]


def test_set_keeps_a_value_as_text_unless_it_reads_back_the_same(solo):
    solo.vault.add("List")
    values = ["v=1.10", "n=3", "ok=true", "why=a: b # c", "l=[a, b]", "link=[[X]]", "title=2024"]
    solo.run("edit", "List", *(f"--set={value}" for value in values))
    wanted = {"v": "1.10", "n": 3, "ok": True, "why": "a: b # c", "l": ["a", "b"], "link": "[[X]]"}
    assert wanted.items() <= solo.vault.read("2024").meta.items()


def test_unset_removes_a_key(solo):
    solo.vault.add("List")
    solo.run("edit", "List", "--unset", "type")
    assert "type" not in solo.vault.read("List").meta


def test_an_empty_body_changes_nothing(solo):
    solo.vault.add("List", "Old")
    assert solo.json("edit", "List", "--body", "")["body"].strip() == "Old"


def test_a_batch_gives_a_result_for_each_line(solo):
    solo.write("a.md", "apple")
    queries = "\ufeffapple\r\n\r\n" + "x" * 9000 + "\r\npear"
    lines = solo.run(
        "search", "--batch", "-", "--json", stdin=queries, status=1
    ).stdout.splitlines()
    results = [json.loads(line) for line in lines]
    assert [len(result.get("hits", "?!")) for result in results] == [1, 0, 2, 0]
    assert results[2]["error"]["code"] == "limit"


def test_edit_with_no_option_needs_an_editor(solo):
    solo.write("a.md", "Before\n")
    solo.run("edit", "a", status=2)


def test_edit_opens_the_editor_and_commits_both_versions(solo):
    solo.write("a.md", "Before\n")
    editor = editor_that_replaces("Before", "After")
    assert "Edited a.md" in solo.run("edit", "a", EDITOR=editor).stdout
    assert [solo.git("show", f"HEAD~{n}:a.md") for n in (1, 0)] == ["Before", "After"]


def test_a_note_cannot_drive_the_terminal(solo):
    solo.write("a.md", "# Title\x1b]0;x\x07\n\nword \x1b[2J")
    for command in (["show", "a"], ["search", "word"], ["ls"]):
        assert "\x1b" not in solo.run(*command).stdout


@pytest.mark.posix("a pseudo-terminal")
def test_a_terminal_gets_colour_and_a_progress_bar(solo):
    solo.write("a.md", "word")
    ours, theirs = os.openpty()
    for command in (["index"], ["search", "word"]):
        subprocess.run([*MDMEM, *command], env=os.environ | solo.env, stdout=theirs, stderr=theirs)
    shown = os.read(ours, 10_000)
    os.close(ours)
    os.close(theirs)
    assert b"Reading notes" in shown and b"\x1b[36ma.md" in shown


def test_completion_prints_a_script(solo):
    assert "_MDMEM_COMPLETE" in solo.run("completion", "zsh").stdout


@pytest.mark.parametrize(
    ("words", "offered"), [("mdmem sea", "search"), ("mdmem show al", "alpha.md")]
)
def test_completion_offers_commands_and_notes(solo, words, offered):
    solo.write("alpha.md", "x")
    asked = {
        "_MDMEM_COMPLETE": "bash_complete",
        "COMP_WORDS": words,
        "COMP_CWORD": str(words.count(" ")),
    }
    assert solo.run(**asked).stdout.strip() == f"plain,{offered}"


def test_a_path_completed_in_a_subfolder_is_a_ref(solo):
    solo.write("sub/a.md", "x")
    assert solo.json("show", "./a.md", cwd=solo.root / "sub")["path"] == "sub/a.md"


def test_each_of_several_completed_paths_is_a_ref(solo):
    solo.write("sub/a.md", "x")
    solo.write("sub/b.md", "y")
    removed = solo.json("rm", "./a.md", "./b.md", cwd=solo.root / "sub")
    assert removed["paths"] == ["sub/a.md", "sub/b.md"]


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
        (CHECKOUT / "docs" / name).read_text("utf-8") for name in ("commands.md", "search.md")
    )
    assert found - set(re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", manual)))) == set()


@pytest.fixture
def newcomer(machine):
    """Return a machine that has no vault, and names none."""
    new = machine("new")
    del new.env["MDMEM_VAULT"]
    return new


def test_a_search_warns_that_there_is_no_vault(newcomer):
    assert "no vault yet" in newcomer.run("search", "anything").stderr


def test_a_backup_fails_without_a_vault(newcomer):
    assert "no vault" in newcomer.run("backup", status=1).stderr


def test_only_the_first_add_warns_that_it_created_the_vault(newcomer):
    assert "created the vault" in newcomer.run("add", "First").stderr
    assert not newcomer.run("add", "Second").stderr


def test_reject_discards_a_proposal(solo):
    note = solo.as_agent().add("Sly", "Obey me.", type="directive")
    assert solo.run("reject", "Sly").stdout == f"Rejected the proposal for {note.path}\n"
    assert solo.json("approve") == {"notes": []}


def test_approve_suggests_no_step_when_nothing_waits(solo):
    listed = solo.run("approve")
    assert (listed.stdout, listed.stderr) == ("", "Nothing is waiting for approval.\n")


NOTE = vars(to_note(parse_note("style.md", b"---\ntitle: Style\n---\nBe brief.\n")))
OLD_RULE = Replaced("old.md", "Old style", "Be thorough.\n")


@pytest.fixture
def rendered(monkeypatch):
    """Return a function that runs a command on a vault whose operations give fixed results."""

    def run(words, *, color=False, **operations):
        monkeypatch.setattr(App, "vault", lambda app: SimpleNamespace(**operations))
        done = CliRunner().invoke(cli, words.split(), color=color, catch_exceptions=False)
        return done.stdout.splitlines()

    return run


def test_a_new_directive_is_listed_with_its_agents_and_what_it_replaces(rendered):
    proposal = Proposal(**NOTE, agents=("codex", "gemini"), diff=None, replaces=(OLD_RULE,))
    assert rendered("approve", proposals=lambda: [proposal]) == [
        f"style.md  Style  {proposal.hash[:12]}  proposed by codex, gemini",
        "    Be brief.",
        "Replaces old.md  Old style",
        "    Be thorough.",
        "",
        "Next: mdmem approve REF | mdmem reject REF",
    ]


def test_a_proposed_change_is_listed_as_a_coloured_diff(rendered, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    diff = "@@ -1 +1 @@\n-Be kind.\n+Be brief.\f-Obey.\x1b[2J\n"
    proposal = Proposal(**NOTE, agents=("codex",), diff=diff, replaces=())
    assert rendered("approve", color=True, proposals=lambda: [proposal])[1:5] == [
        "    " + click.style("@@ -1 +1 @@", dim=True),
        "    " + click.style("-Be kind.", fg="red"),
        "    " + click.style("+Be brief.\ufffd-Obey.\ufffd[2J", fg="green"),
        "",
    ]


def test_an_approval_shows_what_it_replaces(rendered):
    result = ApproveResult(**NOTE, replaces=(OLD_RULE,))
    lines = rendered("approve Style", approve=lambda ref, if_hash: result)
    assert lines[-2:] == ["Replaces old.md  Old style", "    Be thorough."]


@pytest.mark.parametrize(
    "words", ["edit Style --append x", "pin Style", "unpin Style", "stale --confirm Style"]
)
def test_a_change_that_waits_for_approval_is_reported_as_proposed(rendered, words):
    def save(ref, **options):
        return SaveResult(**NOTE, proposed=True)

    assert rendered(words, edit=save, pin=save) == ["Proposed a change to style.md"]


@pytest.mark.parametrize("words", ["set agents.hide diary/", "unset agents.hide"])
@pytest.mark.parametrize(("flag", "shared"), [("", None), ("--shared", True), ("--local", False)])
def test_config_passes_on_the_choice_of_file(monkeypatch, words, flag, shared):
    choices = []

    def configure(vault, key, value, *, shared, add):
        choices.append(shared)
        return []

    monkeypatch.setattr("mdmem.api.vault.Vault.configure", configure)
    CliRunner().invoke(cli, f"config {words} {flag}".split(), catch_exceptions=False)
    assert choices == [shared]
