"""Notes that search and recall leave out, and dates that are not a note's own."""

import json
import os
import time

from machines import on_remote


def test_excluded_paths_sync_and_are_read_but_not_found(laptop, desktop, remote):
    laptop.write("archive/old.md", "The walrus of old.")
    laptop.write("new.md", "The walrus of today.")
    laptop.run("config", "set", "search.exclude", "archive/")
    laptop.sync()
    desktop.sync()
    assert "archive/old.md" in on_remote(remote)
    assert desktop.found("walrus") == ["new.md"]
    assert desktop.found("walrus", under="archive") == ["archive/old.md"]
    assert desktop.found("walrus path:archive") == ["archive/old.md"]
    assert "old" in desktop.vault.read("archive/old.md").body


def test_recall_leaves_them_out_too(solo):
    solo.write("global/old/a.md", "---\npinned: true\n---\nThe walrus of old.")
    assert "walrus" in solo.run("context").stdout
    solo.vault.configure("search.exclude", ["old/"])
    assert "walrus" not in solo.run("context").stdout


def test_obsidians_excluded_files_and_templates_are_followed(solo):
    for path in (
        "Clippings/a.md",
        "b.draft.md",
        "Forms/c.md",
        "Templates/d.md",
        "x/templates/e.md",
    ):
        solo.write(path, "A book.")
    assert len(solo.found("book")) == 4
    filters = ["Clippings/", r"/\.draft\./", "/(/", 7]
    solo.write(".obsidian/app.json", json.dumps({"userIgnoreFilters": filters}))
    solo.write(".obsidian/templates.json", '{"folder": "Forms"}')
    assert solo.found("book") == ["x/templates/e.md"]
    solo.vault.configure("search.exclude", ["!Clippings/"], shared=False)
    assert set(solo.found("book")) == {"x/templates/e.md", "Clippings/a.md"}


def test_the_time_of_a_copy_dates_no_note(machine):
    copied, an_hour_ago = machine("copied"), time.time() - 3600
    for number in range(30):
        os.utime(copied.write(f"n{number}.md", f"Note {number}."), (an_hour_ago, an_hour_ago))
    copied.init()
    copied.write("mine.md", "Written by hand.")
    assert [note["path"] for note in copied.json("ls", "--since", "yesterday")["notes"]] == [
        "mine.md"
    ]


def test_a_time_word_in_a_pasted_sentence_is_a_word(solo):
    sentence = "Today I learned that the planner skips partial indexes"
    solo.write("old.md", f"---\ncreated: 2019-01-01\n---\n{sentence}.")
    for number in range(12):
        solo.write(f"n{number}.md", f"The planner and its indexes, part {number}.")
    assert solo.found(sentence)[0] == "old.md"
