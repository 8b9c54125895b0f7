"""A path that has had more than one note, and a name that two folders have."""

import pytest

from mdmem.errors import MdmemError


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


def test_two_notes_from_one_template_are_not_one(solo):
    solo.write("Shopping.md", "# To buy this week\n- [ ] milk\n")
    solo.sync()
    first = solo.vault.history("Shopping.md")[0].rev
    solo.vault.remove("Shopping.md")
    solo.write("Shopping.md", "# To buy this week\n- [ ] nails\n")
    solo.sync()
    assert [each.path for each in solo.vault.trash()] == ["Shopping.md"]
    (restored,) = solo.vault.restore("Shopping.md", at=first).paths
    assert "milk" in solo.read(restored) and "nails" in solo.read("Shopping.md")


@pytest.mark.parametrize("header", ["", "---\nid: {}\n---\n"])
def test_a_save_goes_to_its_own_note_when_another_has_taken_the_path(solo, header):
    base = header.format("one") + "Mine\n"
    solo.write("p.md", base)
    solo.vault.move("p.md", "p2.md")
    solo.write("p.md", other := header.format("two") + "Unrelated\n")
    assert solo.vault.rewrite("./p.md", base + "More\n", base=base).path == "p2.md"
    solo.vault.remove("p2.md")
    with pytest.raises(MdmemError, match="another note"):
        solo.vault.rewrite("./p.md", base + "Again\n", base=base)
    text = "---\n# A comment\nzip: 0123\n---\nRescued"
    assert solo.read(solo.vault.rewrite("./p.md", text, base=None).path) == text
    assert solo.read("p.md") == other
