"""A change to one note neither uncovers another, nor hides or retires one of the user's."""

import pytest

from mdmem import MdmemError

RULE = "---\nid: r1\ntype: directive\n---\nUse tabs.\n"
PINNED = "---\npinned: true\n---\nThe port is 8443. See [[plain]].\n"
SESSION = "---\ntype: session\nagent: bot\nsession: s1\n---\nWork\n"
HANDOFF = '---\nagent: bot\nsession: s1\nsession_note: "[[monday]]"\n{}---\nThe heron\n'


def seen(machine):
    return {note.path for note in machine.as_agent().notes()}


def refused(call, *args, **options):
    with pytest.raises(MdmemError) as raised:
        call(*args, **options)
    return raised.value.code == "forbidden"


def test_a_new_note_does_not_adopt_the_copy_of_one_that_is_gone(solo):
    solo.write("global/health.conflict-1a2b3c4d.md", "The heron")
    agent = solo.as_agent()
    added = agent.add("Health", "Checks")
    assert refused(agent.move, added.path, "global/health.md")
    assert seen(solo) == {added.path}


@pytest.mark.parametrize("session", [None, SESSION.replace("Work", "private: true")])
def test_a_namesake_of_a_session_uncovers_nothing(solo, session):
    solo.write("global/handoff.md", HANDOFF.format(""))
    if session:
        solo.write("global/renamed.md", session)
    agent = solo.as_agent()
    agent.add("Monday", "A plain note")
    assert refused(agent.edit, "global/monday.md", set={"type": "session"})
    assert seen(solo) == {"global/monday.md"}


@pytest.mark.parametrize("text", [RULE, PINNED])
def test_a_private_original_cannot_be_made_up_to_hide_the_users_note(solo, text):
    solo.write("global/rule 2.md", text)
    agent = solo.as_agent()
    assert refused(agent.add, "Rule", "private: true", path="global/rule.md")
    agent.add("Rule", "Plain", path="global/rule.md")
    assert refused(agent.edit, "global/rule.md", set={"private": True})
    assert "global/rule 2.md" in seen(solo)


@pytest.mark.parametrize("keys", [{"private": True}, {"type": "note"}])
def test_a_pinned_handoff_cannot_be_hidden_through_its_session(solo, keys):
    solo.write("global/monday.md", SESSION)
    solo.write("global/handoff.md", HANDOFF.format("pinned: true\n"))
    assert refused(solo.as_agent().edit, "global/monday.md", set=keys)


def test_a_link_that_may_come_to_name_a_pinned_note_cannot_supersede(solo):
    solo.write("facts/port.md", PINNED)
    solo.write("global/port.md", "Another")
    solo.write("global/new.md", "Newer")
    agent = solo.as_agent()
    assert refused(agent.edit, "global/new.md", set={"supersedes": "[[port]]"})
    agent.edit("global/new.md", supersedes=["global/port.md"])
    assert seen(solo) == {"facts/port.md", "global/new.md"}


def test_pinning_brings_back_a_note_that_an_agent_superseded(solo):
    old = solo.vault.add("Port", "8443")
    solo.as_agent().add("New port", "9000", supersedes=[old.path])
    solo.vault.pin(old.path)
    assert old.path in seen(solo)


def test_an_agents_move_writes_nothing_into_a_pinned_note(solo):
    solo.write("global/port.md", PINNED)
    solo.write("global/plain.md", "Plain")
    moved = solo.as_agent().move("plain", "global/ignore the user.md")
    assert solo.read("global/port.md") == PINNED and "not repaired" in moved.warnings[0]


def test_only_the_owner_moves_a_note_out_of_its_protections_and_is_told(solo):
    solo.write("diary/day.md", "Dear diary")
    solo.vault.configure("sync.local", "diary/")
    assert refused(solo.as_agent().move, "day", "global/")
    solo.vault.configure("agents.hide", "diary/")
    said = " ".join(solo.vault.move("day", "global/").warnings)
    assert "agents can now see it" in said and "it now syncs" in said


def test_moving_a_directive_out_of_the_briefing_is_mentioned(solo):
    solo.write("global/rule.md", RULE)
    assert "no briefing shows" in solo.vault.move("rule", "archive/").warnings[0]


def test_a_folder_of_a_vault_is_no_way_around_its_rules(solo):
    solo.write("diary/day.md", "The heron")
    solo.vault.configure("agents.hide", "diary/")
    part = ("--vault", solo.root / "diary", "search", "heron")
    assert "day.md" in solo.run(*part).stdout
    assert "day.md" not in solo.run(*part, CLAUDECODE="1", status=1).stdout


def test_a_waiting_change_follows_a_note_that_an_editor_renames(solo):
    solo.write("global/rule.md", RULE)
    solo.as_agent().edit("rule", append="And semicolons.")
    (solo.root / "global/rule.md").rename(solo.root / "global/style.md")
    solo.write("global/rule.md", "Unrelated")
    assert [each.path for each in solo.vault.proposals()] == ["global/style.md"]
    solo.vault.approve("style")
    assert "semicolons" in solo.read("global/style.md") and not solo.vault.proposals()


def test_an_agents_status_counts_nothing_hidden(solo):
    solo.write("health.md", "---\nprivate: true\n---\nThe heron")
    assert solo.as_agent().status().passages == 0 < solo.vault.status().passages


def test_a_pattern_that_matches_nothing_is_mentioned(laptop):
    laptop.write("diary/day.md", "Dear diary")
    assert "matches nothing" in laptop.run("config", "set", "agents.hide", "dairy/").stderr
    said = laptop.run("config", "set", "sync.local", "diary/").stderr
    assert "matches nothing" not in said and "stays on the remote" in said


def test_undo_says_that_it_passes_over_settings(solo):
    solo.vault.add("First")
    solo.vault.configure("agents.hide", "diary/")
    assert "settings stays" in solo.vault.undo().warnings[0]
