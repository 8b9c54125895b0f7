"""What mdmem made from a note follows it."""

import pytest
from machines import days_ago

from mdmem import MdmemError

PROMPT = "Limit how often the heron webhooks are retried"


@pytest.fixture
def repo(solo):
    return solo.repository("api", "https://example.com/api")


def leave_unfinished(machine, repo):
    """Play a session that ends with an uncommitted edit, and return its note."""
    (repo / "retry.py").write_text("LIMIT = 3\n")
    for event in (
        {"event": "prompt", "text": PROMPT},
        {"event": "tool", "tool": "edit", "input": {"path": "retry.py"}},
        {"event": "end"},
    ):
        machine.hook("generic", {"session": "s1", "cwd": str(repo), **event})
    return machine.vault.notes(type="session")[0].path


@pytest.fixture
def session(solo, repo):
    path = leave_unfinished(solo, repo)
    link = f"session_note: '[[{path.removesuffix('.md')}]]'"
    folder = solo.vault.projects()[0].folders[0]
    solo.write(folder + "found.md", f"---\nagent: summariser\n{link}\n---\nHerons are retried.\n")
    assert len(herons(solo, repo)) == 3
    return path


def herons(machine, repo):
    agent = machine.as_agent(cwd=repo)
    found = [hit.path for hit in agent.search("heron", inactive=True)]
    found += [entry.path for entry in agent.trash()]
    assert bool(found) == ("eron" in agent.context().text)
    return found


def test_it_is_hidden_while_its_session_is_private(solo, repo, session):
    solo.vault.edit(session, set={"private": True})
    assert not herons(solo, repo)
    solo.vault.edit(session, set={"private": None})
    assert len(herons(solo, repo)) == 3


def test_it_is_hidden_when_its_session_moves_to_a_hidden_folder(solo, repo, session):
    solo.vault.configure("agents.hide", "diary/")
    (solo.root / "diary").mkdir()
    (solo.root / session).rename(solo.root / "diary" / "day.md")
    assert not solo.as_agent(cwd=repo).search("heron")


def test_it_stays_when_its_session_is_only_renamed(solo, repo, session):
    (solo.root / session).rename((solo.root / session).with_name("renamed.md"))
    assert solo.as_agent(cwd=repo).handoffs()


def test_it_is_hidden_when_an_editor_deletes_its_session(solo, repo, session):
    (solo.root / session).unlink()
    assert not solo.as_agent(cwd=repo).search("heron") and not solo.as_agent(cwd=repo).handoffs()


def test_it_is_removed_with_its_session_and_comes_back_with_undo(solo, repo, session):
    assert len(solo.vault.remove(session).paths) == 3
    assert not [data for data in solo.files().values() if b"eron" in data]
    solo.vault.undo()
    assert len(herons(solo, repo)) == 3


def test_a_pinned_one_is_not_removed(solo, repo, session):
    found = solo.vault.pin("found").path
    with pytest.raises(MdmemError, match="may not hide"):
        solo.as_agent(cwd=repo).remove(session)
    removed = solo.vault.remove(session)
    assert found not in removed.paths and found in removed.warnings[0]


def test_it_is_swept_when_its_session_expires(solo, session):
    solo.vault.edit(session, set={"forget_after": "2020-01-01"})
    reasons = sorted(note.reason for note in solo.vault.sweep(apply=True).notes)
    assert reasons == ["derived", "derived", "expired"]


def test_it_keeps_a_session_that_has_only_decayed(solo, session):
    solo.vault.edit(session, set={"created": days_ago(400), "updated": days_ago(400)})
    assert solo.vault.stats().decayed == 1 and not solo.vault.sweep().notes


def test_a_handoff_of_format_1_follows_by_its_session_key(solo, repo, session):
    (handoff,) = solo.vault.handoffs()
    solo.vault.edit(handoff.path, set={"session_note": None})
    assert solo.as_agent(cwd=repo).handoffs()
    solo.vault.edit(session, set={"private": True})
    assert not herons(solo, repo)


def test_a_persons_own_key_of_that_name_hides_nothing(solo):
    solo.write("therapy.md", "---\nsession_note: went well\nsession: 3\nauto: true\n---\n")
    assert solo.as_agent().notes()


def test_a_local_only_session_leaves_no_handoff_to_push(laptop):
    laptop.vault.configure("sync.local", "sessions/")
    leave_unfinished(laptop, laptop.repository("api", "https://example.com/api"))
    laptop.sync()
    assert "heron" not in laptop.git("log", "-p", "origin/main")


def test_an_instruction_file_drops_a_note_that_becomes_private(solo, repo):
    vault = solo.at(repo)
    vault.add("Retries", "Herons are retried.", type="decision")
    vault.write_context()
    assert "Herons" in (repo / "AGENTS.md").read_text("utf-8")
    vault.edit("Retries", set={"private": True})
    assert "Herons" not in (repo / "AGENTS.md").read_text("utf-8")
