"""A note that asks to be private is hidden however it asks, and so are its other versions."""

import pytest
from machines import sync_all

from mdmem import MdmemError

PRIVATE = "---\nprivate: true\n---\nMy heron\n"


def seen(machine):
    return [note.path for note in machine.as_agent().notes()]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("---\nprivate:\u00a0true\n---\nheron", 2),
        ("---\ntitle: A\nprivate\u00a0: true\n---\nheron", 3),
        ("---\ntitle: A\nprivate\uff1atrue\n---\nheron", 3),
        ("---\ntitle: A\nprivate:true\n---\nheron", 3),
        ("---\nｐｒｉｖａｔｅ： ｔｒｕｅ\n---\nheron", 2),
        ("---\n\u200bprivate: true\n---\nheron", 2),
        ("---\ntitle: A\nprivat: true\n---\nheron", 3),
        ("---\nPirvate: yes\n---\nheron", 2),
        ("---\ntitle: A\nprivate true\n---\nheron", 3),
        ("<!-- a comment -->\n---\nprivate: true\n---\nheron", 3),
        ("# Health\n\n---\nPrivate: yes\n---\nheron", 4),
        ("---\ntitle: A\nprivate: false\n---\n---\nprivate: true\n---\nheron", 6),
        ("# Health\r\n\r\nprivate: true\r\nheron", 3),
        ("- private:: true\n- heron", 1),
        ("- heron\n\t- a child\n\t  private:: true\n", 3),
        ("```\ncode\n```\n\nprivate: true\n\nheron", 5),
        ("word\n" * 5000 + "private: true\n", 5001),
    ],
)
def test_a_misspelt_mark_hides_the_note_and_is_named(solo, text, line):
    solo.write("health.md", text)
    assert seen(solo) == [] and not solo.as_agent().search("heron")
    with pytest.raises(MdmemError, match="no note is named"):
        solo.as_agent().read("health.md")
    (problem,) = solo.vault.index().problems
    assert problem.path == "health.md" and f"line {line}: private" in problem.reason


@pytest.mark.parametrize(
    "text",
    [
        "Hide a note so:\n\n```yaml\n---\nprivate: true\n---\n```\n",
        "~~~\n- private:: true\n~~~\n",
        "Hide a note so:\n\n    private: true\n",
        "- A list\n\n  ```\n  private: true\n  ```\n",
        "Write `private: true` to hide a note.\n",
        "private: true stops npm from publishing a package.\n",
        "The repository is private: true story.\n",
        "---\nprivate: false\n---\n",
        "---\nprimate: true\npirate: true\nprivat: no\n---\n",
        "---\ntitle: 'On private: true'\nis_private: true\n---\n",
    ],
)
def test_the_same_words_in_code_or_a_sentence_hide_nothing(solo, text):
    solo.write("guide.md", text)
    assert seen(solo) == ["guide.md"]


COPIES = [
    "health.conflict-1a2b3c4d.md",
    "health.sync-conflict-20260314-101500-ABCDEFG.md",
    "health.sync-conflict-20260314-101500-ABCDEFG.sync-conflict-20260315-101500-HIJKLMN.md",
    "health (Jane's conflicted copy 2026-03-14).md",
    "health (Jane's conflicted copy 2026-03-14 (1)).md",
    "health (conflicted copy 2026-03-14 101500).md",
    "health (In Konflikt stehende Kopie von Jana 2026-03-14).md",
    "health (Case Conflict).md",
    "health (SFConflict jane 2026-03-14-10-15-00).md",
    "health (Conflicted copy iPhone 202603141015).md",
    "health 2.md",
    "health (1).md",
    "health 1.md",
    "health 10.md",
    "health(1).md",
    "health copy.md",
]
OTHERS = ["health (conflict of interest).md", "health 2026.md", "health-plan.md"]


def test_copies_of_a_hidden_local_note_are_hidden_and_local(laptop, remote):
    for key in ("agents.hide", "sync.local"):
        laptop.vault.configure(key, "health.md")
    for name in ("health.md", *COPIES, *OTHERS):
        laptop.write(name, "My heron\n")
    laptop.sync()
    assert seen(laptop) == OTHERS
    assert laptop.git("ls-tree", "--name-only", "origin/main").splitlines() == [".mdmem", *OTHERS]
    assert laptop.vault.status().sync.safe


def test_copies_of_a_private_note_are_hidden(solo):
    solo.write("health.md", PRIVATE)
    for name in (*COPIES, *OTHERS):
        solo.write(name, "My heron\n")
    assert seen(solo) == OTHERS


def test_a_note_is_hidden_with_its_private_copy(solo):
    solo.write("health.md", "My heron\n")
    solo.write(COPIES[1], PRIVATE)
    assert seen(solo) == []


def test_a_copy_stays_hidden_when_an_editor_deletes_its_original(solo):
    original = solo.write("health.md", PRIVATE)
    solo.write(COPIES[1], "My heron\n")
    original.unlink()
    assert seen(solo) == []


@pytest.mark.parametrize("copy", [COPIES[0], COPIES[3], "health 2.md"])
def test_a_sweep_leaves_a_private_note_that_keeps_its_copy_hidden(solo, copy):
    solo.write("health.md", "---\nprivate: true\nforget_after: 2020-01-01\n---\nMy heron\n")
    solo.write(copy, "My heron\n")
    solo.write("old.md", "---\nforget_after: 2020-01-01\n---\n")
    swept = solo.vault.sweep(apply=True)
    assert [note.path for note in swept.notes] == ["old.md"] and copy in swept.warnings[0]
    assert seen(solo) == []


def test_a_private_note_is_removed_together_with_its_copy(solo):
    solo.write("health.md", PRIVATE)
    solo.write(COPIES[1], "My heron\n")
    solo.vault.remove(["health.md", COPIES[1]])
    assert solo.as_agent().trash() == []


@pytest.fixture(params=["hider merges", "archiver merges"])
def moved_apart(request, laptop, desktop):
    """The rule and both moves are made before either machine syncs."""
    laptop.write("health.md", "My heron\n")
    sync_all(laptop, desktop)
    laptop.vault.configure("agents.hide", "diary/")
    laptop.vault.move("health", "diary/")
    desktop.vault.move("health", "archive/")
    sync_all(*((desktop, laptop) if request.param == "hider merges" else (laptop, desktop)))
    return laptop, desktop


def test_of_two_moves_the_hidden_place_wins_and_is_listed(moved_apart):
    for machine in moved_apart:
        assert [note.path for note in machine.vault.notes()] == ["diary/health.md"]
        assert [(c.kind, c.path) for c in machine.vault.conflicts()] == [
            ("two-places", "diary/health.md")
        ]
        assert seen(machine) == [] and machine.as_agent().conflicts() == []


def test_taking_the_other_side_of_two_moves_moves_the_note(moved_apart):
    vault = moved_apart[0].vault
    places = [side.path for side in vault.conflict("health").sides]
    vault.resolve("health", str(places.index("archive/health.md") + 1))
    assert [note.path for note in vault.notes()] == ["archive/health.md"] and not vault.conflicts()
