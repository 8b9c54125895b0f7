"""Daily notes, tasks, and what editors are given."""

import json
import shutil
import subprocess
from datetime import datetime

import pytest
import time_machine
from servers import script

from mdmem.notes.moment import formatted

NOON = datetime(2027, 1, 2, 12, 5).astimezone()


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ("YYYY/MMMM/YYYY-MMM-DD ddd", "2027/January/2027-Jan-02 Sat"),
        ("dddd, MMMM Do YY, h:mm A", "Saturday, January 2nd 27, 12:05 PM"),
        ("GGGG-[W]WW gggg-[w]ww [Q]Q DDDD", "2026-W53 2027-w01 Q1 002"),
    ],
)
def test_formats_are_read_as_moment_reads_them(pattern, text):
    assert formatted(NOON, pattern) == text


@time_machine.travel(NOON.timestamp(), tick=False)
def test_obsidians_folder_format_and_template(solo):
    settings = {"folder": "Days/", "format": "YYYY/MM/DD-ddd", "template": "Templates/Day"}
    solo.write(".obsidian/daily-notes.json", json.dumps(settings))
    solo.write("Templates/Day.md", "---\nday: {{date:YYYY-MM-DD}}\n---\n# {{title}} {{time}}\n")
    solo.write("Days/2027/01/01-Fri.md", "New year.")
    note = solo.vault.today()
    assert note.path == "Days/2027/01/02-Sat.md"
    solo.vault.log("Fed the cat")
    assert not solo.vault.today().changed
    assert (
        solo.read(note.path) == "---\nday: 2027-01-02\n---\n# 02-Sat 12:05\n\n- 12:05 Fed the cat\n"
    )
    assert solo.vault.read("yesterday").body == "New year."
    assert solo.as_agent().log("Mine").path != note.path == solo.vault.read("today").path


@time_machine.travel(NOON.timestamp(), tick=False)
def test_logseqs_journal_and_template(solo):
    edn = ';; :journals-directory "old"\n{:default-templates\n {:journals "day"}}'
    solo.write("logseq/config.edn", edn)
    block = (
        "- Day\n  template:: day\n  template-including-parent:: false\n\t- Plan\n\t\t- <% today %>"
    )
    solo.write("pages/templates.md", f"- Before\n{block}\n- After\n")
    assert solo.vault.today().path == "journals/2027_01_02.md"
    assert solo.read("journals/2027_01_02.md") == "- Plan\n\t- [[Jan 2nd, 2027]]\n"


@time_machine.travel(NOON.timestamp(), tick=False)
@pytest.mark.parametrize(
    ("earlier", "expected"),
    [
        ("a.md", "daily/2027-01-02.md"),
        ("Daily/2023-09-12.md", "Daily/2027-01-02.md"),
        ("log/2023/09/2023-09-12.md", "log/2027/01/2027-01-02.md"),
    ],
)
def test_with_no_settings_it_goes_where_the_others_are(solo, earlier, expected):
    solo.write(earlier, "Text")
    assert solo.vault.today().path == expected


def test_with_no_terminal_today_prints_the_file(solo):
    (file,) = solo.run("today").stdout.splitlines()
    assert file == str(solo.root / solo.json("show", "today")["path"])


def test_open_tasks_are_listed_with_their_lines(solo):
    body = (
        "- [ ] Call Ann\n- [x] Done\n```\n- [ ] Code\n```\n> 1. [ ] Quoted\n- [ ] \n\t- TODO Pay\n"
    )
    solo.write("a.md", f"---\ntags: [home]\n---\n{body}".replace("\n", "\r\n"))
    solo.write("b.md", "---\nprivate: true\n---\n* [ ] Secret")
    solo.write("templates/t.md", "- [ ] Of a template")
    assert solo.json("tasks", "--tag", "home")["tasks"] == [
        {"path": "a.md", "line": 4, "text": "Call Ann"},
        {"path": "a.md", "line": 9, "text": "Quoted"},
        {"path": "a.md", "line": 11, "text": "TODO Pay"},
    ]
    assert (len(solo.vault.tasks()), len(solo.as_agent().tasks())) == (4, 3)


@pytest.fixture
def filled(solo):
    solo.write("my notes/a.md", "# A\n\nFirst.\n\n- [ ] Feed the walrus, see [[Nowhere]]\n")
    return solo


@pytest.mark.parametrize("words", [("search", "walrus"), ("tasks",), ("links", "--broken")])
def test_vim_reads_the_places(filled, words, tmp_path):
    vim = shutil.which("nvim") or pytest.skip("Neovim is not installed")
    (tmp_path / "list").write_text(filled.run(*words, "--format", "vimgrep").stdout, "utf-8")
    commands = ["-c", "cfile list", "-c", "call writefile([getline('.')], 'out')", "-c", "qa"]
    subprocess.run([vim, "--headless", "--clean", *commands], cwd=tmp_path, check=True, timeout=60)
    assert "Feed the walrus" in (tmp_path / "out").read_text()


@pytest.mark.parametrize(
    ("editor", "expected"), [("nvim", "+5 {}"), ("code", "--goto {}:5"), ("other", "{}")]
)
@pytest.mark.parametrize("words", [("my notes/a.md:5",), ("-s", "walrus")])
@pytest.mark.posix("a shell script stands in for the editor")
def test_edit_opens_at_the_line(filled, tmp_path, editor, expected, words):
    program = script(tmp_path / "bin" / editor, f'echo "$@" > {tmp_path}/given')
    filled.run("edit", *words, EDITOR=str(program))
    assert (tmp_path / "given").read_text().strip() == expected.format(
        filled.root / "my notes/a.md"
    )


@pytest.mark.parametrize("hidden", [[], ["daily/"]])
def test_an_agents_note_does_not_decide_where_the_diary_goes(solo, hidden):
    solo.vault.configure("agents.hide", hidden)
    solo.as_agent().add("2026-01-05", "Text")
    if hidden:
        solo.write("Work/2026-01-06.md", "A meeting")
    assert solo.vault.today().path.startswith("daily/")


@pytest.mark.parametrize(
    ("pattern", "name"), [("DD-MM-YYYY", "03-02-2024"), ("YYYY/MMM/Do", "2024/Feb/3rd")]
)
def test_a_daily_note_is_dated_by_the_vaults_own_format(solo, pattern, name):
    solo.write(f"Daily/{name}.md", "- [ ] Old")
    solo.write("Daily/Plans 2024.md", "- [ ] New")
    assert len(solo.vault.tasks(since="7d")) == 2
    solo.write(".obsidian/daily-notes.json", json.dumps({"folder": "Daily", "format": pattern}))
    assert [task.text for task in solo.vault.tasks(since="7d")] == ["New"]
    assert [task.text for task in solo.vault.tasks(since="2024-02-03", until="2024-02-04")] == [
        "Old"
    ]


@time_machine.travel(NOON.timestamp(), tick=False)
def test_local_formats_and_months_from_now(solo):
    solo.write(".obsidian/daily-notes.json", '{"format": "LL", "template": "t"}')
    solo.write("t.md", "{{date-1M:MMM YYYY}}, {{date+1y:L}}, {{date:e}}")
    assert solo.vault.today().path == "January 2, 2027.md"
    assert solo.read("January 2, 2027.md") == "Dec 2026, 01/02/2028, 6"


def test_a_task_in_a_comment_is_not_open(solo):
    solo.write("a.md", "%%\n- [ ] No\n%%\n<!--\n- [ ] No\n-->\n`%%`\n- ## WAIT Yes\n`%%`")
    assert [task.text for task in solo.vault.tasks()] == ["WAIT Yes"]
