"""A second import leaves the user's edits, privacy and removals as they are."""

import json

import pytest
from machines import sync_all


@pytest.fixture
def export(tmp_path):
    def write(turns, folder=tmp_path):
        messages = [
            {"sender": who, "text": f"{what} {number}.", "created_at": f"2026-01-01T0{number}:00Z"}
            for number in range(turns)
            for who, what in (("human", "Question"), ("assistant", "Answer"))
        ]
        chat = {"uuid": "1", "name": "Herons", "chat_messages": messages}
        (file := folder / "conversations.json").write_text(json.dumps([chat]))
        return file

    return write


def test_a_removed_chat_stays_removed_on_every_machine(laptop, desktop, export):
    (path,) = laptop.vault.import_from(export(1)).created
    laptop.vault.remove(path)
    sync_all(laptop, desktop)
    assert "--again" in desktop.run("import", export(2)).stderr and not desktop.vault.notes()
    assert desktop.json("import", export(2), "--again")["created"] == [path]


def test_an_import_that_was_undone_can_be_made_again(solo, export):
    solo.vault.import_from(export(1))
    solo.vault.undo()
    assert solo.vault.import_from(export(1)).created


def test_an_agents_import_makes_no_visible_copy_of_a_private_chat(solo, export):
    repo = solo.repository("api")
    (path,) = solo.vault.import_from(export(1)).created
    solo.vault.edit(path, set={"private": True})
    agent = solo.as_agent(cwd=repo)
    assert not agent.import_from(export(2, repo), again=True).created
    assert not agent.search("answer")


def test_edits_are_merged_with_a_chat_that_keeps_growing(solo, export):
    (path,) = solo.vault.import_from(export(2)).created
    solo.vault.edit(path, replace=("Answer 0.", "My correction."))
    assert not solo.vault.import_from(export(3)).warnings
    solo.vault.edit(path, replace=("Answer 2.", "Another."))
    assert not solo.vault.import_from(export(5)).warnings
    lines = [line for line in solo.vault.read(path).body.splitlines() if line[:1].isalpha()]
    assert lines == ["My correction.", "Answer 1.", "Another.", "Answer 3.", "Answer 4."]


def test_edits_of_a_document_outlast_its_new_version(solo, tmp_path):
    (file := tmp_path / "guide.md").write_text("One\n\nTwo\n\nThree\n")
    (path,) = solo.vault.ingest(file).created
    solo.vault.edit(path, replace=("One", "My one"))
    file.write_text("One\n\nTwo\n\nNew three\n")
    solo.vault.ingest(file)
    assert solo.vault.read(path).body.strip() == "My one\n\nTwo\n\nNew three"


def test_another_document_at_the_same_path_is_a_note_of_its_own(solo, tmp_path):
    file = tmp_path / "invoice.txt"
    boiler = "The boiler was serviced in March, and its pump was replaced under warranty.\n"
    roof = "Twelve slates on the north side of the roof cost 480 euros with labour.\n"
    results = []
    for text in (boiler, roof, roof + "Paid in May.\n", boiler):
        file.write_text(text)
        results.append(solo.vault.ingest(file))
    (first,), (second,) = results[0].created, results[1].created
    assert (results[2].updated, results[3].skipped) == ([second], [first])
    assert boiler in solo.read(first) and "Paid in May" in solo.read(second)


def test_an_export_names_the_note_that_is_too_large_and_holds_the_rest(solo):
    solo.write("small.md", "Herons wade.\n")
    solo.write("large.md", "word " * 300)
    solo.vault.configure("limits.sync", "1000")
    result = solo.vault.export()
    assert "Herons wade." in result.text
    assert any("large.md" in warning for warning in result.warnings)


def test_the_next_invoice_on_one_form_is_another_document(solo, tmp_path):
    form = "Acme Ltd sends you invoice {} of {} for {} euros. Please pay it within two weeks. " * 3
    for values in ((1001, "2026-01-05", 40), (1002, "2026-02-05", 55)):
        (tmp_path / "invoice.txt").write_text(form.format(*values * 3))
        assert solo.vault.ingest(tmp_path / "invoice.txt").created


def test_an_edit_outlasts_several_versions_of_its_document(solo, tmp_path):
    text = "Prices for the spring season\n\nThey hold in every shop of ours.\n\nBread is {}.\n"
    (file := tmp_path / "prices.txt").write_text(text.format(10))
    (path,) = solo.vault.ingest(file).created
    solo.vault.edit(path, replace=("They hold", "  They hold"))
    for price in (20, 30):
        file.write_text(text.format(price))
        assert not solo.vault.ingest(file).warnings
    assert solo.vault.read(path).body.strip() == text.format(30).replace("They", "  They").strip()
