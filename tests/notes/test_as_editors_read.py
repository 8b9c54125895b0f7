"""Notes are read as their editors read them."""

import pytest

from mdmem.notes.document import parse_note


def parsed(text, path="Boiler service.md"):
    return parse_note(path, text.encode())


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("## Details\nText", "Boiler service"),
        ("Some prose.\n\n# Later", "Boiler service"),
        ("## First\n# Second", "Boiler service"),
        ("---\ntags: [a]\n---\n\n# Opening\nText", "Opening"),
        ("<!-- note -->\n[![ci](a.svg)](b)\n#tag\n\n# Opening", "Opening"),
        ("![img](x) Some prose\n\n# Late", "Boiler service"),
        ("![[a.png]] Some prose ![b](c)\n\n# Late", "Boiler service"),
        ("![[a.png|90]] ![b](c_(1).png) [![d][e]][f]\n\n# Opening", "Opening"),
        ("type:: [[Feature]]\n\n# Usage", "Boiler service"),
        ("- # Index\n\t- First", "Boiler service"),
        ("Opening\n===\n", "Opening"),
        ("---\ntitle: Given\n---\n# Opening", "Given"),
    ],
)
def test_titles(text, title):
    assert parsed(text).title == title


@pytest.mark.parametrize(
    ("path", "title"),
    [
        ("pages/Work___Plans%3F.md", "Work/Plans?"),
        ("journals/2021_04_22.md", "Apr 22nd, 2021"),
        ("100%25 sure.md", "100%25 sure"),
    ],
)
def test_logseqs_file_names(path, title):
    assert parsed("- text", path).title == title


def test_a_link_by_a_notes_first_heading_leads_where_it_did(solo):
    solo.write("boiler.md", "Prose first.\n\n## Service log\n")
    solo.write("other.md", "---\naliases: [Service log]\n---\n[[Service log]]")
    assert solo.vault.links("other").links[0].path == "boiler.md"
    assert solo.vault.read("Service log").title == "boiler"


@pytest.mark.parametrize("day", ["14/03/2026", "14.03.2026", "3/14/2026", "14-3-2026 09:30"])
def test_a_date_with_one_reading_is_read(day):
    note = parsed(f"---\ncreated: {day}\n---\n")
    assert note.created.date().isoformat() == "2026-03-14" and not note.problem


@pytest.mark.parametrize(
    ("written", "time"),
    [
        ("202603141430", "14:30:00"),
        ("20260314143005", "14:30:05"),
        ("3/14/2026 5:30 PM", "17:30:00"),
        ("3/14/2026, 12:05:09 a.m.", "00:05:09"),
        ("2026-03-14 9:05", "09:05:00"),
        ("2026-03-14 Sat 9:05 UTC", "09:05:00"),
        ("March 14th 2026 at 5pm", "17:00:00"),
        ("Sat, 14 Mar 2026 17:30:00 +0100", "16:30:00"),
        ("2026-03-14T17:30:00.250-02:00", "19:30:00.250000"),
    ],
)
def test_a_dates_time_is_read(written, time):
    note = parsed(f"---\ncreated: {written}\n---\n")
    assert note.created.isoformat() == f"2026-03-14T{time}+00:00" and not note.problem


@pytest.mark.parametrize("time", ["25:00", "9:05 EST"])
def test_an_unreadable_time_leaves_the_day_and_is_reported(time):
    note = parsed(f"---\ncreated: 2026-03-14 {time}\n---\n")
    assert note.created.day == 14 and "only the day" in note.problem


@pytest.mark.parametrize(
    ("day", "why"),
    [
        ("01/02/2024", "day or month"),
        ("31/31/2024", "not a"),
        ("202413051430", "not a"),
        ("14/03/26", "no four-digit year"),
        ("2024", "names no day"),
        ("2024-03", "names no day"),
        ("March 2024", "names no day"),
    ],
)
def test_any_other_date_is_reported(day, why):
    note = parsed(f"---\ncreated: {day}\n---\n")
    assert not note.created and why in note.problem


@pytest.mark.parametrize(
    ("header", "problem"),
    [
        ("title: Issue #42 is fixed", "line 2: title is cut off at #42"),
        ("id: a\r\nTags: #work #home\r", "line 3: Tags is cut off at #work"),
        ("tags:\n  - work\n  - #home", "line 4: tags is cut off at #home"),
    ],
)
def test_a_value_that_a_comment_cuts_off_is_reported(header, problem):
    assert problem in parsed(f"---\n{header}\n---\n").problem


@pytest.mark.parametrize(
    "header",
    [
        "title: X  # comment",
        "title: X # see #42",
        "title: X  #comment",
        "title: C# and F#",
        'title: "Issue #42" #comment',
        "title: >\n  - Issue #42",
        "tags: [a] #comment",
        "tags: #comment\n  - a\n  #- b",
        "draft: true #comment",
    ],
)
def test_an_ordinary_comment_is_no_problem(header):
    assert not parsed(f"---\n{header}\n---\n").problem


def test_a_no_break_space_after_a_key_is_named():
    note = parsed("---\ntitle:\u00a0Boiler\ntags: [a]\n---\n")
    assert "line 2: the space after title: is not a plain space" in note.problem


def test_tags():
    assert parsed("tags:: [[big idea]] [[small idea]]\n").tags == ("big idea", "small idea")
    assert parsed("Orange is #FA4616, not #FFFFFF. #facade #e2e").tags == ("facade", "e2e")


def test_lines_that_end_in_a_carriage_return(solo):
    solo.write("old.md", "---\rtags: [mac]\r---\r# Classic\r\rA heron.\r")
    note = solo.vault.read("old.md")
    assert (note.title, note.tags) == ("Classic", ("mac",)) and not solo.vault.index().problems
    assert "LF or CRLF" in solo.run("edit", "old.md", "--append", "More", status=1).stderr


@pytest.mark.posix("symbolic links")
def test_backups_templates_and_linked_folders(machine):
    owner = machine("owner")
    owner.write("logseq/bak/pages/a/2026.md", "A backup")
    owner.write("Templates/Daily.md", "---\ncreated: {{date}}\n---\n")
    (owner.home / "papers").mkdir()
    (owner.root / "papers").symlink_to(owner.home / "papers")
    assert "papers: it is a symbolic link to a folder" in owner.run("init").stderr
    assert [note.path for note in owner.vault.notes()] == ["Templates/Daily.md"]
    assert [each.path for each in owner.vault.index().problems] == ["papers"]
    assert "papers: it is a symbolic link to a folder" in owner.run("status").stdout


def test_a_choice_in_the_settings_may_be_in_capitals(solo):
    solo.write(".mdmem/config.toml", 'format = 1\n[search]\nmode = "KEYWORD"\n')
    assert solo.json("config", "get", "search.mode")["value"] == "keyword"
