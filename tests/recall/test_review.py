"""Notes that are put in doubt, by their code or by a later decision, and the queue of them."""

import pytest
from machines import git

from mdmem import MdmemError
from mdmem.anchors.symbols import definitions_of

TIES = [("app.py:13-17", "x"), ("app.py#retry", "x"), ("app.py", "`retry` gives up at its limit.")]


def change(code, old, new):
    (code / "app.py").write_text((code / "app.py").read_text().replace(old, new))


@pytest.mark.parametrize(("tie", "text"), TIES)
def test_only_a_change_to_its_own_lines_flags_a_note(solo, code, tie, text):
    vault = solo.at(code)
    vault.add("Retries", text, files=tie)
    change(code, "import queue", "import queue\n" * 40)
    change(code, "SETTING_NUMBER", "OPTION")
    change(code, "    ", "\t")
    assert not vault.stale()
    assert [note.title for note in vault.why("app.py:55")] == ["Retries"]
    change(code, "range(limit)", "range(9)")
    assert [note.title for note in vault.stale()] == ["Retries"]


@pytest.mark.parametrize(("tie", "text"), TIES[:2])
def test_a_note_follows_its_lines_into_another_file(solo, code, tie, text):
    vault = solo.at(code)
    vault.add("Retries", text, files=tie)
    function = "".join((code / "app.py").read_text().splitlines(keepends=True)[12:17])
    change(code, function, "")
    (code / "retries.py").write_text(f"import time\n\n{function}")
    assert not vault.stale()
    assert [note.title for note in vault.why("retries.py:4")] == ["Retries"]
    assert vault.edit("Retries", confirm=True).meta["files"] == ["retries.py"]


def test_a_whole_file_is_flagged_only_by_a_substantial_change(solo, code):
    (code / "new.py").write_text((code / "app.py").read_text() + "\nNEVER = 'committed'")
    solo.at(code).add("Both", "x", files=["app.py", "new.py"])
    change(code, "= 5", "= 6")
    (code / "new.py").write_text((code / "app.py").read_text())
    git(code, "add", ".")
    git(code, "commit", "-m", "Small")
    assert not solo.at(code).stale()
    change(code, "SETTING_NUMBER", "OPTION")
    assert [each.file for each in solo.at(code).stale()[0].files] == ["app.py"]


def test_a_rewritten_line_is_not_taken_for_its_twin_and_can_be_confirmed(solo, code):
    vault = solo.at(code)
    change(code, "SETTING_NUMBER_29 = 29", "POLL_SECONDS = 5")
    vault.add("Interval", "x", files="app.py:3")
    for old, new in (("= 5\n\n\ndef", "= 60\n\n\ndef"), ("= 60", "= 90")):
        change(code, old, new)
        assert [str(each) for each in vault.stale()[0].files] == ["app.py:3 changed"]
        assert list(vault.edit("Interval", confirm=True).meta["anchors"]) == ["app.py:3"]


def test_a_renamed_function_keeps_its_note(solo, code):
    solo.at(code).add("Retries", "x", files="app.py#retry")
    change(code, "def retry", "def again")
    solo.at(code).confirm()
    assert list(solo.vault.read("Retries").meta["anchors"]) == ["app.py:14-17"]


def test_a_stub_is_not_taken_for_the_function(solo, code):
    change(code, "import queue", "@overload\ndef retry(call): ...")
    assert "2 times" in solo.at(code).add("Retries", "x", files="app.py#retry").warnings[0]
    assert solo.at(code).why("app.py:16")[0].reason == "is about retry"


def test_a_name_that_no_system_takes_stops_nothing(solo, code):
    note = solo.at(code).add("Odd", "Still told.", files="app.py")
    solo.at(code).edit(note.path, set={"files": ["x" * 300]})
    assert "Still told." in solo.at(code).context().text


def test_decisions_on_two_functions_of_a_file_do_not_contradict(solo, code):
    vault = solo.at(code)
    vault.add("Alpha", "One.", type="decision", files="app.py#poll")
    assert not vault.add("Omega", "Two.", type="decision", files="app.py#retry").similar
    assert not vault.review().contradictions


@pytest.mark.parametrize("tie", ["app.py:900-910", "app.py:9-3", "app.py#nothing", "no.py#retry"])
def test_a_tie_to_nothing_is_refused(solo, code, tie):
    with pytest.raises(MdmemError, match="no "):
        solo.at(code).add("Retries", "x", files=tie)


def test_a_line_with_a_secret_leaves_no_fingerprint(solo, code):
    (code / "conf.py").write_text('PASSWORD = "Tr0ub4dor&3"\nPORT = 8443\n')
    note = solo.at(code).add("Settings", "x", files="conf.py:1-2")
    assert len(note.meta["anchors"]["conf.py:1-2"].split()) == 1


@pytest.mark.parametrize(
    "text",
    [
        "x = run()\ndef run(\n    a,\n) -> int:\n    return a\ny = 2",
        "int run(void);\nstatic int run(int a)\n{\n  return a;\n}\nint y;",
        "run();\nexport async function run(a) {\n  go();\n  return a;\n}\nlet y;",
        "// run\nfunc (s *S) run(a int) {\n\tgo()\n\treturn\n}\nvar y",
        "use run;\npub(crate) fn run(a: u8) {\n    go();\n    a\n}\nfn y() {}",
        "class A {\n  public int run(int a) {\n    go();\n    return a;\n  }\n}",
        "run\ndef run(a)\n  go\n  a\nend\ny",
    ],
)
def test_a_definition_is_found_in_common_languages(text):
    assert definitions_of("run", text.split("\n"))[0] == (2, 5)


def decide(vault, **options):
    vault.add("Sessions live in Redis", "Logins survive a restart that way.", type="decision")
    vault.add("The watcher polls every 5 seconds", "It is simple.", type="decision", **options)
    title = "The watcher uses filesystem events"
    return vault.add(title, "Changes are noticed at once.", type="decision", **options)


def test_a_decision_names_an_earlier_one_in_other_words(model, solo, code):
    assert [each.title for each in decide(solo.at(code)).similar] == [
        "The watcher polls every 5 seconds"
    ]


def test_one_queue_is_announced_and_confirmed_in_one_commit(solo, code):
    vault = solo.at(code)
    assert decide(vault, files="app.py#poll").similar[0].reason == "code"
    vault.add("Retries", "x", files="app.py#retry")
    solo.as_agent(cwd=code).add("Wish", "Be brief.", type="directive")
    change(code, "range(limit)", "range(9)")
    queue = solo.json("review", cwd=code)
    assert queue["contradictions"][0]["older"]["title"] == "The watcher polls every 5 seconds"
    waiting = "1 likely contradiction, 1 stale note, 1 proposal"
    assert waiting in solo.run("status", cwd=code).stdout and waiting in vault.context().text
    commits = len(vault.history())
    solo.run("review", "--confirm-all", cwd=code)
    assert (vault.status().review, len(vault.history())) == ("1 proposal", commits + 1)


def test_superseding_ends_a_contradiction(solo, code):
    vault = solo.at(code)
    newer = decide(vault, files="app.py#poll")
    vault.edit(newer.path, supersedes=newer.similar[0].path)
    assert not vault.review().contradictions
