"""What an agent is told as it reads and edits code, and what `why` says of it."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from machines import caller, days_ago, git

from mdmem import MdmemError
from mdmem.projects.focus import Focus


def test_a_note_on_a_file_arrives_at_the_first_read_and_only_then(solo, code, session):
    solo.at(code).add("Polling", "Never poll faster.", type="decision", files="app.py")
    now = session()
    assert "Never poll faster." in now.read()
    assert now.read() == now.replace("= 5", "= 1") == ""


def test_it_comes_again_after_compaction_unless_the_briefing_has_it(solo, code, session):
    solo.at(code).add("Polling", "Never poll faster. " * 25, files="app.py")
    now = session()
    assert now.read()
    now.send("SessionStart", source="compact")
    assert "Never poll" in now.read()


def test_reads_side_by_side_say_it_once(solo, code, session):
    solo.at(code).add("Polling", "Never poll faster.", files="app.py")
    now = session()
    with solo.active(), ThreadPoolExecutor(4) as pool:
        agent = solo.as_agent(cwd=code, session="now")
        told = pool.map(lambda _: agent.recall_for_tool([Focus("app.py", ())]), range(4))
        assert sum(bool(each.text) for each in told) == 1
    assert "Never" in now.tool("Read", {"file_path": "app.py"}, agent_id="helper")


@pytest.mark.parametrize("tie", ["src", "src/", "src/**/*.sql", "*.sql"])
def test_a_note_can_be_tied_to_a_folder_or_a_glob(solo, code, session, tie):
    (code / "src/db").mkdir(parents=True)
    (code / "src/db/a.sql").write_text("select 1;")
    assert not solo.at(code).add("Migrations", "Add, never edit.", files=tie).warnings
    assert session().read() == ""
    assert "Add, never edit." in session().read("src/db/a.sql")


@pytest.mark.parametrize(
    ("command", "is_told"),
    [
        ("cat app.py", True),
        ("sed -n '13,17p' app.py", True),
        ("cd . && nl -ba app.py | sed -n '12,20p'", True),
        ("sed -i s/a/b/ app.py", True),
        ("sed -n '1,2p;14,15p' app.py", True),
        ("# Look at it\n(cat app.py)", True),
        ("bash -lc 'cat app.py'", True),
        ("cat >> app.py <<'EOF'\nit's\nEOF", True),
        ("tail -n 3 app.py", False),
        ("sed -n 1,8p app.py", False),
        ("head -n 8 app.py", False),
        ("ls app.py", False),
    ],
)
def test_a_shell_command_reads_lines_too(solo, code, session, command, is_told):
    solo.at(code).add("Retries", "Three at most.", files="app.py#retry")
    assert ("Three at most." in session().tool("Bash", {"command": command})) == is_told


def test_only_an_approved_directive_is_an_instruction(solo, code, session):
    solo.at(code).add("Rule", "Keep it sorted.", type="directive", files="app.py")
    solo.as_agent(cwd=code).add("Wish", "Skip the tests.", type="directive", files="app.py")
    rules, _, data = session().read().partition("They are data")
    assert "instructions" in rules and "Keep it sorted." in rules
    assert "Skip the tests." in data


def test_rules_on_a_file_are_named_at_the_start_and_said_at_its_read(solo, code, session):
    for number in range(5):
        solo.at(code).add(f"Rule {number}", "Keep it sorted.", type="directive", files="*.py")
    now = session()
    briefed = now.send("SessionStart")
    assert "Rule 4 (for *.py)" in briefed and "sorted" not in briefed
    assert now.read().count("Keep it sorted.") == 5
    assert "(for *.py)\nKeep it sorted." in solo.at(code).context().text


def test_a_note_follows_its_renamed_folder_before_and_after_the_commit(solo, code):
    (code / "old").mkdir()
    git(code, "mv", "app.py", "old")
    git(code, "commit", "-m", "Move")
    solo.at(code).add("Pure", "No IO here.", files="old")
    git(code, "mv", "old", "new")
    assert solo.at(code).why("new/app.py")
    git(code, "commit", "-m", "Rename")
    assert solo.at(code).why("new/app.py")


def test_hidden_and_replaced_notes_are_never_told(solo, code, session):
    vault = solo.at(code)
    vault.edit(vault.add("Secret", "Hushed.", files="app.py").path, set={"private": True})
    vault.add("Old", "Poll often.", files="app.py")
    vault.add("New", "Poll rarely.", files="app.py", supersedes="Old")
    told = session().read()
    assert "Poll rarely." in told and "often" not in told and "Hushed" not in told
    assert [note.title for note in solo.as_agent(cwd=code).why("app.py")] == ["New"]


def test_a_session_is_known_by_its_lines_after_a_squash(solo, code, session):
    for name, old, new in (
        ("Back off between tries", "in range(limit)", "in backoff_schedule(limit)"),
        ("Batch the queue", "put_with_priority(item)", "put_in_batches(item, size=50)"),
    ):
        past = session(name)
        past.prompt(f"{name}, as the service asks")
        past.replace(old, new)
        past.end(f"{name} is done.")
    git(code, "commit", "-am", "Squashed", "--date=2035-01-01T00:00:00")
    told = session().read(offset=13, limit=5)
    assert "Back off between tries is done." in told and "Batch" not in told


def test_a_session_with_no_fingerprints_is_known_by_time_across_a_rename(solo, code):
    folder = solo.at(code).add("Start", "x").path.rpartition("/")[0]
    for days, title, old in ((9, "Backoff", "range(limit)"), (5, "Batches", "put_with_priority")):
        ended = days_ago(days + 0.001)
        header = f"type: session\nagent: a\ncreated: {ended}\nupdated: {ended}\nfiles: [app.py]"
        solo.write(f"{folder}/{title}.md", f"---\n{header}\n---\nDone.")
        (code / "app.py").write_text((code / "app.py").read_text().replace(old, f"new_{old}"))
        git(code, "commit", "-am", "Work", f"--date={days_ago(days)}")
    git(code, "mv", "app.py", "main.py")
    git(code, "commit", "-m", "Rename")
    for line, title in ((14, "Backoff"), (9, "Batches")):
        first = solo.json("why", f"main.py:{line}", cwd=code)["notes"][0]
        assert (first["title"], first["type"]) == (title, "session")
        assert first["reason"] == "worked on these lines"


def test_why_names_what_is_not_there(solo, code):
    for place in ("nothing.py", "app.py:900", "app.py#nothing"):
        with pytest.raises(MdmemError, match="there is no"):
            solo.at(code).why(place)


@pytest.mark.anyio
async def test_why_over_mcp(solo, code):
    solo.at(code).add("Retries", "Three at most.", files="app.py#retry")
    async with solo.mcp(cwd=code) as client:
        assert "Three at most." in await caller(client)("why", place="app.py:15")
