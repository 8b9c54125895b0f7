"""History, the trash, restoring, undoing, and settling conflicts."""

import pytest
from machines import sync_all

from mdmem import MdmemError

LONG = "".join(f"Line number {n} of a note.\n" for n in range(8))


def test_history_follows_renames_across_machines(laptop, desktop):
    laptop.write("a.md", LONG)
    sync_all(laptop, desktop)
    laptop.vault.move("a", "b.md")
    laptop.vault.add("Another", path="a.md")
    laptop.vault.move("a", "c.md")
    desktop.as_agent("codex").edit("a", append="Parallel")
    sync_all(laptop, desktop)
    steps = {each.op: each for each in laptop.vault.history("b")}
    assert {op: step.changes[0].change for op, step in steps.items() if op != "merge"} == {
        "save": "added",
        "move": "moved",
        "edit": "edited",
    }
    assert steps["edit"].agent == "codex" and steps["edit"].device != steps["move"].device
    assert laptop.json("show", "b", "--at", steps["save"].rev[:8])["body"] == LONG
    assert "codex on " in desktop.run("history").stdout


def test_a_version_by_date(solo):
    for day in (1, 5):
        solo.write("a.md", f"Day {day}\n")
        solo.git("add", "-A")
        solo.git("commit", "-m", "Write", "--date", f"2024-01-0{day}T12:00:00Z")
    assert solo.vault.read("a", at="2024-01-04").body == "Day 1\n"
    with pytest.raises(MdmemError, match="has no version at 2023"):
        solo.vault.read("a", at="2023")
    with pytest.raises(MdmemError, match="neither a commit nor a date"):
        solo.vault.read("a", at="--all")
    solo.write("a.md", "Unseen\n")
    solo.run("restore", "a", "--at", "2024-01-01")
    assert solo.read("a.md") == "Day 1\n"
    assert solo.vault.read("a", at="HEAD~1").body == "Unseen\n"


def test_a_note_removed_here_is_restored_there(laptop, desktop):
    note = laptop.vault.add("Staging port", "8443")
    laptop.vault.move(laptop.vault.add("Only moved").path, "elsewhere.md")
    laptop.vault.remove(note.path)
    sync_all(laptop, desktop)
    assert [each["title"] for each in desktop.json("trash")["trash"]] == ["Staging port"]
    desktop.run("restore", "staging port")
    sync_all(desktop, laptop)
    assert laptop.vault.read(note.id).hash == note.hash
    assert laptop.found("8443") == [note.path]
    assert laptop.vault.trash() == []


def test_a_removal_that_is_not_committed_yet_can_be_restored(solo):
    note = solo.vault.add("Gone")
    (solo.root / note.path).unlink()
    assert solo.vault.trash()[0].rev is None
    solo.vault.restore(note.id)
    assert solo.vault.read("Gone").hash == note.hash


def test_undo_steps_back_through_this_devices_work_and_keeps_later_edits(laptop, desktop):
    laptop.write("a.md", LONG)
    laptop.sync()
    laptop.vault.edit("a", replace=("number 1", "one"))
    laptop.vault.move("a", "b.md")
    sync_all(laptop, desktop)
    desktop.vault.edit("b", append="Theirs")
    sync_all(desktop, laptop)
    before = laptop.git("rev-parse", "HEAD")
    assert "Move a.md to b.md" in laptop.run("undo").stdout
    undone = laptop.vault.undo()
    assert laptop.read("a.md") == LONG + "\nTheirs\n"
    assert laptop.git("rev-parse", "HEAD~2") == before
    assert laptop.git("status", "--porcelain") == ""
    laptop.vault.undo("HEAD")
    assert "Line one" in laptop.read("a.md")
    assert laptop.vault.undo().rev == undone.rev


def test_undo_never_takes_back_the_adoption_of_a_folder(machine):
    adopted = machine("adopted")
    adopted.write("a.md", "Years of notes")
    with pytest.raises(MdmemError, match="no change that can be undone"):
        adopted.init().vault.undo()


@pytest.fixture
def clash(laptop, desktop):
    laptop.write("a.md", "---\nstatus: new\n---\n" + LONG)
    sync_all(laptop, desktop)
    for each, other_line in ((laptop, 5), (desktop, 7)):
        name = each.root.parent.name
        text = each.read("a.md").replace("number 1", name).replace("new", name)
        each.write("a.md", text.replace(f"number {other_line}", "changed"))
    sync_all(laptop, desktop)


@pytest.mark.parametrize(("side", "name"), [("1", "laptop"), ("2", "desktop")])
def test_taking_a_side_keeps_the_changes_that_did_not_clash(laptop, desktop, clash, side, name):
    assert desktop.json("conflicts")["conflicts"][0]["kind"] == "same-line"
    shown = laptop.run("conflicts", "show", "a").stdout
    assert "-Line laptop of a note." in shown and "+Line desktop of a note." in shown
    laptop.run("conflicts", "take", "a", side)
    sync_all(laptop, desktop)
    body = (
        LONG.replace("number 1", name).replace("number 5", "changed").replace("number 7", "changed")
    )
    assert desktop.read("a.md") == f"---\nstatus: {name}\n---\n{body}"
    assert desktop.vault.conflicts() == []


@pytest.mark.parametrize("command", [["conflicts", "dismiss", "a"], ["edit", "a", "--append", "x"]])
def test_dismissing_or_editing_clears_an_entry_everywhere(laptop, desktop, clash, command):
    assert desktop.vault.status().conflicts == 1
    laptop.run(*command)
    sync_all(laptop, desktop)
    assert desktop.vault.conflicts() == []
    assert "Line desktop of a note.\nLine laptop of a note.\n" in desktop.read("a.md")


def test_an_edit_that_never_saw_the_conflict_does_not_clear_it(machine, remote, laptop, desktop):
    laptop.write("a.md", LONG)
    sync_all(laptop, desktop)
    third = machine("third").init(remote)
    laptop.vault.edit("a", replace=("number 1", "laptop"))
    desktop.vault.edit("a", replace=("number 1", "desktop"))
    third.vault.edit("a", append="Unaware")
    sync_all(laptop, desktop, third)
    laptop.vault.resolve("a", "1")
    assert laptop.read("a.md") == LONG.replace("number 1", "laptop") + "\nUnaware\n"


def test_taking_a_deletion(laptop, desktop):
    laptop.write("a.md", LONG)
    sync_all(laptop, desktop)
    laptop.vault.remove("a")
    desktop.vault.edit("a", append="More")
    sync_all(laptop, desktop)
    assert [side.deleted for side in laptop.vault.conflict("a").sides] == [True, False]
    laptop.vault.resolve("a", "1")
    assert laptop.vault.notes() == []


def test_a_stale_editor_buffer_is_listed_and_merged_back(laptop, desktop):
    laptop.write("a.md", LONG)
    sync_all(laptop, desktop)
    desktop.write("a.md", LONG + "Pulled from the desktop.\n")
    sync_all(desktop, laptop)
    for typed in ("Typed\n", "Typed on\n"):
        laptop.write("a.md", typed + LONG)
        sync_all(laptop, desktop)
    assert desktop.read("a.md") == "Typed on\n" + LONG
    assert [conflict.kind for conflict in desktop.vault.conflicts()] == ["overwritten"]
    desktop.run("conflicts", "merge", "a")
    assert desktop.read("a.md") == "Typed on\n" + LONG + "Pulled from the desktop.\n"
    assert desktop.vault.conflicts() == []


def test_editing_a_line_that_was_just_pulled_is_no_conflict(laptop, desktop):
    laptop.write("a.md", LONG)
    sync_all(laptop, desktop)
    desktop.write("a.md", LONG + "The port of staging is 8443 for now.\n")
    sync_all(desktop, laptop)
    laptop.write("a.md", LONG + "The port of staging is 9000 for now.\n")
    laptop.sync()
    assert laptop.vault.conflicts() == []


def test_undoing_a_resolution_lists_the_conflict_again(laptop, desktop, clash):
    laptop.vault.resolve("a", "1")
    laptop.vault.undo()
    assert [side.this_device for side in laptop.vault.conflict("a").sides] == [True, False]
    laptop.vault.resolve("a", "2")
    assert "desktop" in laptop.read("a.md") and "laptop" not in laptop.read("a.md")
    assert laptop.vault.conflicts() == []


def test_a_local_only_note_is_restored_and_undo_does_not_reach_past_it(solo):
    solo.vault.add("Earlier")
    solo.vault.configure("sync.local", "scratch/", shared=True)
    solo.write("scratch/junk.md", "Only copy")
    solo.vault.remove("junk")
    with pytest.raises(MdmemError, match=r"Remove scratch/junk\.md"):
        solo.vault.undo()
    solo.vault.restore("junk")
    assert solo.read("scratch/junk.md") == "Only copy"
