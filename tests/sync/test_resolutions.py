"""Two machines that settle one conflict before either has heard of the other's choice."""

import pytest
from machines import sync_all

NOTE = "---\nstatus: new\n---\nFirst\nThe port is 1.\nMiddle\nLast\n"


def agreed(laptop, desktop):
    sync_all(laptop, desktop)
    assert laptop.files() == desktop.files()
    assert laptop.vault.conflicts() == desktop.vault.conflicts()
    return [conflict.kind for conflict in laptop.vault.conflicts()]


def clash(laptop, desktop, one, other, path="a.md", base=NOTE):
    laptop.write(path, base)
    sync_all(laptop, desktop)
    for each, text in ((laptop, one), (desktop, other)):
        each.write(path, text) if text else (each.root / path).unlink()
    assert len(agreed(laptop, desktop)) == 1


@pytest.fixture
def same_line(laptop, desktop):
    clash(laptop, desktop, NOTE.replace("is 1", "is 2"), NOTE.replace("is 1", "is 3"))


def test_both_lines_survive_and_the_conflict_can_be_settled_again(laptop, desktop, same_line):
    both = laptop.read("a.md")
    laptop.vault.resolve("a", "1")
    desktop.vault.resolve("a", "2")
    desktop.write("a.md", desktop.read("a.md").replace("Last", "Final"))
    assert agreed(laptop, desktop) == ["same-line"]
    assert laptop.read("a.md") == both.replace("Last", "Final")
    wanted = laptop.vault.conflict("a").sides[0].text
    laptop.vault.resolve("a", "1")
    assert agreed(laptop, desktop) == []
    assert desktop.read("a.md") == wanted and wanted.count("The port") == 1


def test_resolutions_made_in_an_editor_disagree_too(laptop, desktop, same_line):
    both = laptop.read("a.md")
    laptop.write("a.md", both.replace("The port is 2.\n", ""))
    desktop.write("b.md", both.replace("The port is 3.\n", ""))
    (desktop.root / "a.md").unlink()
    assert agreed(laptop, desktop) == ["same-line"]
    assert laptop.read("b.md") == both


def test_resolutions_that_agree_close_the_conflict(laptop, desktop, same_line):
    for each in (laptop, desktop):
        each.vault.resolve("a", "1")
    desktop.write("a.md", desktop.read("a.md").replace("Middle\n", ""))
    assert agreed(laptop, desktop) == []
    assert laptop.read("a.md").count("The port") == 1 and "Middle" not in laptop.read("a.md")


def test_an_edit_elsewhere_does_not_undo_a_resolution(laptop, desktop, same_line):
    laptop.vault.resolve("a", "1")
    desktop.write("a.md", desktop.read("a.md").replace("Last\n", ""))
    assert agreed(laptop, desktop) == []
    assert laptop.read("a.md").count("The port") == 1 and "Last" not in laptop.read("a.md")


def test_dismissing_keeps_the_line_that_another_machine_drops(laptop, desktop, same_line):
    both = laptop.read("a.md")
    laptop.vault.resolve("a", "1")
    desktop.vault.resolve("a", "dismiss")
    agreed(laptop, desktop)
    assert laptop.read("a.md") == both


def test_removing_neighbouring_lines_is_no_dispute(laptop, desktop):
    laptop.write("a.md", "- milk\n- eggs\n- tea\n")
    sync_all(laptop, desktop)
    laptop.write("a.md", "- eggs\n- tea\n")
    desktop.write("a.md", "- milk\n- tea\n")
    assert agreed(laptop, desktop) == [] and laptop.read("a.md") == "- tea\n"


@pytest.mark.parametrize("choices", ["12", "21"])
@pytest.mark.parametrize(
    ("path", "one", "other", "kind", "kept"),
    [
        ("a.md", NOTE.replace("new", "done"), NOTE.replace("new", "open"), "same-key", "done open"),
        ("a.md", None, NOTE + "Edited\n", "delete-edit", "Edited"),
        ("a.png", "\0one", "\0other", "two-files", "\0one \0other"),
    ],
)
def test_other_kinds_keep_what_either_kept(laptop, desktop, path, one, other, kind, kept, choices):
    clash(laptop, desktop, one, other, path)
    laptop.vault.resolve(path, choices[0])
    desktop.vault.resolve(path, choices[1])
    assert agreed(laptop, desktop) == [kind]
    everything = b"".join(laptop.files().values()).decode()
    assert all(word in everything for word in kept.split())


def test_a_note_stays_hidden_if_either_machine_chose_so(laptop, desktop):
    laptop.vault.configure("agents.hide", "diary/")
    laptop.write("a.md", NOTE)
    sync_all(laptop, desktop)
    laptop.vault.move("a", "diary/a.md")
    desktop.vault.move("a", "archive/a.md")
    assert agreed(laptop, desktop) == ["two-places"]
    laptop.vault.resolve("diary/a.md", "1")
    desktop.vault.resolve("diary/a.md", "2")
    assert agreed(laptop, desktop) == ["two-places"]
    assert [note.path for note in laptop.vault.notes()] == ["diary/a.md"]
