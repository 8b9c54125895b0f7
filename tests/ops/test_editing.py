"""Adding, editing, moving and removing, and what a ref can be."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from machines import CHECKOUT, MDMEM

from mdmem import MdmemError
from mdmem.notes import exchange, write
from mdmem.notes.document import parse_note
from mdmem.notes.splice import touch


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("A/B test: why now?", "a-b-test-why-now"),
        ("CON", "con-note"),
        ("会议", "会议"),
        ("🙂", "note"),
        ("2024", "2024"),
        ("x: [y] # {{text}}", "x-y-text"),
    ],
)
def test_a_title_is_exact_and_its_name_portable(solo, title, name):
    note = solo.vault.add(title, "Text with {{title}} in it.")
    assert note.path == f"global/{name}.md"
    assert solo.vault.read(note.id).title == title
    assert note.body == "Text with {{title}} in it.\n"


def test_a_taken_title_overwrites_nothing(solo):
    first = solo.vault.add("Port", "8443")
    second = solo.vault.add("port", "9000")
    again = solo.vault.add("Port", "8443")
    assert (second.path, second.similar[0].path) == ("global/port-2.md", first.path)
    assert (again.path, again.id, again.changed) == (first.path, first.id, False)
    assert solo.vault.read(first.path).body == "8443\n"


def test_new_notes_follow_notes_root_and_the_case_of_folders(solo):
    solo.write("Memory/Global/old.md", "x")
    solo.vault.configure("notes.root", "memory", shared=True)
    assert solo.vault.add("New").path == "Memory/Global/new.md"
    assert solo.vault.add("Other", path="Memory").path == "Memory/other.md"


def test_templates(solo):
    types = {file.stem for file in (CHECKOUT / "templates" / "notes").iterdir()}
    assert len(types) == 17
    assert "## Consequences" in solo.vault.add("Outline", type="decision").body
    assert solo.vault.add("Filled", "Because.", type="decision").body == "Because.\n"
    custom = "---\nabout: {{title}}\ntags: [adr]\n---\n# {{title}}\n\n{{text}}\n{{ 7*7 }}\n"
    solo.write(".mdmem/templates/decision.md", custom)
    note = solo.vault.add("a: b", "Why", type="decision", tags=["x"])
    assert (note.meta["about"], note.tags) == ("a: b", ("adr", "x"))
    assert note.body == "# a: b\n\nWhy\n{{ 7*7 }}\n"


@pytest.mark.posix("symbolic links")
def test_a_template_cannot_link_to_a_file_outside(solo):
    (secret := solo.home / "secret").write_text("hunter2")
    (solo.root / ".mdmem/templates").mkdir()
    (solo.root / ".mdmem/templates/note.md").symlink_to(secret)
    assert solo.vault.add("Plain", "Text").body == "Text\n"


def test_twenty_processes_append_to_one_note(solo):
    solo.vault.add("Log", "- start")
    command = [*MDMEM, "edit", "Log", "--append"]
    env = os.environ | solo.env
    running = [subprocess.Popen([*command, f"- entry {n}"], env=env) for n in range(20)]
    assert [process.wait() for process in running] == [0] * 20
    lines = solo.vault.read("Log").body.splitlines()
    assert sorted(lines) == sorted(["- start", *(f"- entry {n}" for n in range(20))])
    assert len(solo.vault.history("Log")) == 21


def test_threads_share_one_vault(solo):
    def work(number):
        note = solo.vault.add(f"Note {number}", f"marker{number}x")
        return solo.found(f"marker{number}x")[0] == note.path

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(12)))


@pytest.mark.parametrize(
    ("old", "layout"),
    [
        ("20240305", "%Y%m%d"),
        ("202403051430", "%Y%m%d%H%M"),
        ("20240305143000", "%Y%m%d%H%M%S"),
        ("'202403051430'", "'%Y%m%d%H%M'"),
    ],
)
def test_updated_keeps_its_compact_form(old, layout):
    touched = touch(parse_note("a.md", f"---\nupdated: {old}\n---\nBody".encode()))
    written = touched.split("\n")[1].removeprefix("updated: ").replace('"', "'")
    assert len(written) == len(old) and datetime.strptime(written, layout).year > 2025


def test_setting_a_key_is_a_diff_of_that_key_and_updated(solo):
    text = "---\n# why\nstatus:  draft # was new\nupdated: 2020-01-01\ntags:\n  - a\n---\nBody"
    solo.write("a.md", text)
    note = solo.vault.edit("a", set={"status": "done"}, tags=["b", "A"])
    wanted = text.replace("draft", "done").replace("- a\n", "- a\n  - b\n")
    assert solo.read("a.md") == wanted.replace("2020-01-01", note.updated[:10])
    assert note.updated > "2025"


def test_if_hash_and_replace_refuse_rather_than_guess(solo):
    note = solo.vault.add("Twice", "one one")
    for change, code in [
        ({"replace": ("one", "two")}, "ambiguous"),
        ({"replace": ("three", "two")}, "not_found"),
        ({"append": "x", "if_hash": "0" * 64}, "changed"),
        ({"append": "\udcff"}, "invalid"),
    ]:
        with pytest.raises(MdmemError) as refusal:
            solo.vault.edit("Twice", **change)
        assert refusal.value.code == code
    assert solo.vault.edit("Twice", body="New", if_hash=note.hash).meta == note.meta


@pytest.mark.parametrize(
    "ref",
    [
        "../x",
        "../x.md",
        "{outside}",
        ".git/config",
        *(
            pytest.param(ref, marks=pytest.mark.posix("symbolic links"))
            for ref in ("out.md", "dir/x")
        ),
    ],
)
def test_a_ref_cannot_leave_the_vault(solo, ref):
    (outside := solo.root.parent / "x.md").write_text("outside")
    if os.name != "nt":
        (solo.root / "out.md").symlink_to(outside)
        (solo.root / "dir").symlink_to(outside.parent)
    ref = ref.format(outside=outside)
    solo.vault.add("Inside")
    for attempt in (
        lambda: solo.vault.read(ref),
        lambda: solo.vault.edit(ref, append="x"),
        lambda: solo.vault.remove(ref),
        lambda: solo.vault.add("T", path=ref),
        lambda: solo.vault.move("Inside", ref),
    ):
        with pytest.raises(MdmemError) as refusal:
            attempt()
        assert refusal.value.code == "outside_vault"
    assert outside.read_text() == "outside"


def test_every_kind_of_ref(solo):
    solo.write("dir/file name.md", "---\nid: k3x\ntitle: The Title\naliases: [Other]\n---\n")
    refs = ["dir/file name.md", "dir/file name", "k3x", "the title", "other", "[[File Name#H|as]]"]
    assert {solo.vault.read(ref).path for ref in refs} == {"dir/file name.md"}
    with pytest.raises(MdmemError, match=r"did you mean dir/file name\.md"):
        solo.vault.read("The Titel")
    solo.write("twin.md", "---\nid: k3x\n---\n")
    with pytest.raises(MdmemError, match=r"dir/file name\.md, twin\.md"):
        solo.vault.read("k3x")
    assert "also the id of dir/file name.md" in solo.vault.index().problems[0].reason


def test_each_operation_is_a_commit_after_the_unseen_version(solo):
    solo.write("a.md", "Unseen\n")
    solo.write("staged.md", "The user's own\n")
    solo.git("add", "staged.md")
    solo.as_agent("codex").edit("a", append="More")
    solo.vault.move("a", "b/")
    solo.write("b/a.md", "Unseen again\n")
    solo.vault.remove("b/a")
    log = solo.git("log", "-5", "--format=%s|%(trailers:key=Mdmem-Op,key=Mdmem-Agent,separator=|)")
    assert log.splitlines() == [
        "Remove b/a.md|Mdmem-Op: remove",
        "Edit b/a.md|Mdmem-Op: save",
        "Move a.md to b/a.md|Mdmem-Op: move",
        "Edit a.md|Mdmem-Op: edit|Mdmem-Agent: codex",
        "Add a.md|Mdmem-Op: save",
    ]
    assert solo.git("show", "HEAD^:b/a.md") == "Unseen again"
    assert solo.git("status", "--porcelain") == "A  staged.md"


def test_a_move_overwrites_nothing_and_keeps_permissions(solo):
    solo.write("a.md", "A").chmod(0o600)
    solo.write("B.md", "B")
    with pytest.raises(MdmemError, match=r"B\.md already exists"):
        solo.vault.move("a", "b")
    solo.vault.move("a", "A.md")
    solo.vault.edit("A.md", append="x")
    if os.name != "nt":
        assert (solo.root / "A.md").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("atomic", [True, False], ids=["exchange", "rename aside"])
def test_a_save_in_the_instant_of_a_write_is_merged(solo, monkeypatch, atomic):
    solo.write("a.md", "one\ntwo\n")
    saves = ["ONE\ntwo\n"]

    def raced(source, target):
        if saves:
            solo.write("a.md", saves.pop())
        return exchange.exchange(source, target)

    monkeypatch.setattr(write, "exchange", raced)
    if not atomic:
        monkeypatch.setattr(exchange, "_system_call", lambda: None)
    solo.vault.edit("a", append="three")
    assert solo.read("a.md") == "ONE\ntwo\n\nthree\n"
    assert solo.git("status", "--porcelain") == ""


def test_writing_needs_init_and_a_known_format(machine):
    plain = machine("plain")
    plain.write("a.md", "Findable")
    assert plain.found("findable") == ["a.md"]
    with pytest.raises(MdmemError, match="mdmem init"):
        plain.vault.add("No")
    assert list(plain.files()) == ["a.md"]
    plain.init().write(".mdmem/config.toml", "format = 2\n")
    for attempt in (lambda: plain.vault.add("No"), plain.vault.sync):
        with pytest.raises(MdmemError, match="read-only"):
            attempt()
    assert plain.found("findable") == ["a.md"]


def test_without_git_a_removed_note_is_still_kept(machine):
    off = machine("off").init(sync="off")
    off.vault.add("Only copy", "Precious")
    (warning,) = off.vault.remove("Only copy").warnings
    assert "a copy is in" in warning
    assert not (off.root / ".git").exists()
    (copy,) = off.home.parent.glob("state/vaults/*/unversioned/*/global/only-copy.md")
    assert "Precious" in copy.read_text()
