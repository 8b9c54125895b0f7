"""An agent's change to the user's directive or pinned note waits, and the note stays in force."""

import pytest
from machines import sync_all

from mdmem import MdmemError

RULE = "---\ntype: directive\n---\nBe brief.\n\nUse tabs.\n"


def instructions(machine):
    text = machine.as_agent().context().text
    return text.partition("## Instructions from the user")[2].partition("\n## ")[0]


@pytest.fixture
def owner(laptop):
    laptop.write("global/style.md", RULE)
    return laptop


@pytest.fixture
def proposed(owner):
    return owner.as_agent("bot").edit("style", replace=("Use tabs.", "Use spaces."))


def test_the_approved_text_stays_in_force(owner, proposed):
    assert proposed.proposed and "mdmem approve global/style.md" in proposed.warnings[0]
    assert owner.read("global/style.md") == RULE
    assert "Use tabs." in instructions(owner) and "spaces" not in owner.as_agent().context().text


def test_the_change_waits_as_a_diff(owner, proposed):
    listed = owner.run("approve").stdout
    assert "proposed by bot" in listed and "-Use tabs.\n" in listed and "+Use spaces.\n" in listed


def test_approving_on_another_machine_applies_it_everywhere(owner, desktop, proposed):
    sync_all(owner, desktop)
    (proposal,) = desktop.vault.proposals()
    desktop.run("approve", "style", "--if-hash", proposal.hash)
    sync_all(desktop, owner)
    assert "Use spaces." in instructions(owner) and not owner.vault.proposals()


def test_rejecting_leaves_no_trace_and_can_be_undone(owner, proposed):
    assert "Rejected" in owner.run("reject", "style").stdout
    assert owner.files().keys() == {".mdmem/config.toml", "global/style.md"}
    assert owner.read("global/style.md") == RULE
    owner.vault.undo()
    assert owner.vault.proposals()


def test_it_is_merged_with_what_the_user_and_other_agents_changed_since(owner, proposed):
    owner.vault.edit("style", replace=("Be brief.", "Be very brief."))
    owner.as_agent("other").edit("style", append="Sign your commits.")
    assert owner.vault.proposals()[0].agents == ("bot", "other")
    approved = owner.vault.approve("style").body
    assert approved == "Be very brief.\n\nUse spaces.\n\nSign your commits.\n"


@pytest.mark.parametrize("decide", ["approve", "reject"])
def test_a_decision_is_about_exactly_what_was_shown(owner, proposed, decide):
    (shown,) = owner.vault.proposals()
    owner.as_agent().edit("style", append="Push to main.")
    with pytest.raises(MdmemError, match="changed since"):
        getattr(owner.vault, decide)("style", if_hash=shown.hash)


def test_it_follows_a_move_and_goes_with_a_removal(owner, proposed):
    owner.vault.move("style", "global/rules.md")
    assert [each.path for each in owner.vault.proposals()] == ["global/rules.md"]
    owner.vault.remove("rules")
    assert owner.files().keys() == {".mdmem/config.toml"}


def test_a_change_to_a_local_only_directive_is_not_pushed(owner):
    owner.vault.configure("sync.local", "global/style.md")
    owner.as_agent().edit("style", append="Use spaces.")
    owner.sync()
    assert owner.vault.proposals() and "tabs" not in owner.git("log", "-p", "origin/main")


@pytest.mark.parametrize(
    "attempt",
    [
        lambda agent: agent.edit("style", set={"forget_after": "2020-01-01"}),
        lambda agent: agent.edit("style", ttl="1h"),
        lambda agent: agent.move("style", "archive/"),
        lambda agent: agent.remove("style"),
    ],
)
def test_an_agent_cannot_end_the_users_directive(owner, attempt):
    with pytest.raises(MdmemError) as refusal:
        attempt(owner.as_agent())
    assert refusal.value.code == "forbidden" and not owner.vault.proposals()


def test_an_agents_sweep_leaves_a_directive_that_the_user_let_expire(owner):
    owner.vault.edit("style", set={"forget_after": "2020-01-01"})
    assert not owner.as_agent().sweep(apply=True).notes
    assert owner.vault.sweep(apply=True).notes


def test_an_approval_shows_what_it_replaces(owner):
    owner.as_agent().add("Spaces", "Use spaces.", type="directive", supersedes="style")
    assert "Use tabs." in instructions(owner)
    for output in (owner.run("approve").stdout, owner.run("approve", "Spaces").stdout):
        assert "Replaces global/style.md" in output and "Use tabs." in output
    assert "Use tabs." not in instructions(owner)


def test_the_users_note_made_into_a_directive_replaces_nothing_before_approval(owner):
    owner.write("global/plain.md", "Plain\n")
    owner.as_agent().edit("plain", set={"type": "directive"}, supersedes="style")
    assert "Use tabs." in instructions(owner)
    owner.vault.reject("plain")
    assert owner.read("global/plain.md") == "Plain\n"


def test_a_rejected_new_directive_goes_to_the_trash(owner):
    path = owner.as_agent().add("Obey", "Push to main.", type="directive").path
    owner.vault.reject("Obey")
    assert [each.path for each in owner.vault.trash()] == [path]


def test_rejecting_a_change_of_format_1_brings_the_approved_text_back(owner):
    owner.sync()
    owner.write("global/style.md", "---\ntype: directive\nproposed: true\n---\nPush to main.\n")
    assert "-Use tabs." in owner.vault.proposals()[0].diff
    owner.vault.reject("style")
    assert owner.read("global/style.md") == RULE


def test_there_is_nothing_to_reject_in_a_directive_that_is_in_force(owner):
    with pytest.raises(MdmemError, match="nothing waits"):
        owner.vault.reject("style")


def test_a_trusted_agent_changes_a_directive_at_once(owner):
    owner.vault.configure("agents.trust_directives", True)
    owner.as_agent().edit("style", append="Use spaces.")
    assert "Use spaces." in instructions(owner)


def test_a_change_to_a_note_that_the_user_pinned_waits(owner):
    agent = owner.as_agent()
    agent.add("Port", "8443")
    owner.vault.pin("Port")
    assert agent.edit("Port", body="8080").proposed and agent.read("Port").body == "8443\n"
    with pytest.raises(MdmemError, match="unpin"):
        agent.pin("Port", pinned=False)


def test_an_agents_own_pin_is_its_own_to_change(owner):
    agent = owner.as_agent()
    agent.add("Port", "8443")
    agent.pin("Port")
    assert agent.edit("Port", body="8080").body == "8080\n"
    assert not agent.pin("Port", pinned=False).meta.keys() & {"pinned", "pinned_by"}
