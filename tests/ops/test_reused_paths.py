"""A path that has had more than one note, and a name that two folders have."""

import pytest


def test_restoring_a_removed_path_leaves_its_namesake(solo):
    solo.write("Ideas.md", "Mine")
    solo.write("Work/Ideas.md", "Work's")
    solo.sync()
    first = solo.vault.history("Ideas.md")[0].rev
    solo.vault.remove("Ideas.md")
    assert solo.vault.restore("Ideas.md", at=first).paths == ("Ideas.md",)
    assert (solo.read("Ideas.md"), solo.read("Work/Ideas.md")) == ("Mine", "Work's")


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_removed_note_stays_in_the_trash_when_another_takes_its_name(solo, has_ids):
    def write(text):
        if has_ids:
            return solo.vault.add("Shopping", text).path
        solo.write("global/shopping.md", text)
        solo.sync()
        return "global/shopping.md"

    solo.vault.remove(write("Milk and eggs"))
    path = write("Nails")
    assert [each.path for each in solo.vault.trash()] == [path]
    (restored,) = solo.vault.restore(path).paths
    assert "Milk" in solo.read(restored) and "Nails" in solo.read(path)
    assert solo.vault.trash() == []


def test_a_note_that_came_back_and_was_rewritten_is_not_in_the_trash(solo):
    solo.write("a.md", "Milk and eggs")
    solo.vault.remove("a.md")
    solo.vault.restore("a.md")
    solo.vault.edit("a.md", body="Something else")
    assert solo.vault.trash() == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a\nb\r\nc\nd\n", "a\nB\r\nc\nd\n"),
        ("\ufeffa\r\nb\nc\r\nd", "\ufeffa\r\nB\nc\r\nd"),
        ("b", "B"),
    ],
)
def test_an_editors_save_changes_only_the_line_that_was_edited(solo, before, after):
    solo.write("n.md", before)
    base = solo.vault.text("n.md").text
    solo.vault.rewrite("n.md", base.replace("b", "B").replace("\n", "\r\n"), base=base)
    assert solo.read("n.md") == after
