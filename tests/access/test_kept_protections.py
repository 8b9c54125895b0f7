"""A machine keeps each protection that it has seen, until its user lifts it there."""

import pytest
from machines import sync_all

from mdmem import MdmemError

CONFIG = ".mdmem/config.toml"


@pytest.fixture
def diarists(laptop, desktop):
    for key in ("agents.hide", "sync.local"):
        laptop.vault.configure(key, "diary/", shared=True)
    sync_all(laptop, desktop)
    for each in (laptop, desktop):
        each.write(f"diary/{each.home.parent.name}.md", "My heron")
    return laptop, desktop


@pytest.mark.parametrize(
    "accident",
    [
        lambda file: file.write_text(""),
        lambda file: file.unlink(),
        lambda file: file.write_text("format = 1\n"),
        lambda file: file.write_text(file.read_text().replace("[agents]", "[agent]")),
    ],
    ids=["emptied", "deleted", "rolled back", "mistyped"],
)
def test_an_accident_to_the_settings_shows_and_pushes_nothing(diarists, accident):
    laptop, desktop = diarists
    accident(laptop.root / CONFIG)
    laptop.git("commit", "-am", "An accident")
    sync_all(laptop, desktop)
    for each in diarists:
        assert not each.as_agent().search("heron")
        assert "diary" not in each.git("log", "--name-only", "--format=", "origin/main")
    assert "mdmem config lift agents.hide" in laptop.run("status").stderr


@pytest.mark.parametrize("way", ["joins", "clones", "was away"])
def test_a_machine_that_missed_the_accident_keeps_the_protections(laptop, machine, remote, way):
    late = machine("late")
    if way == "was away":
        late.init(remote)
    for key, pattern in (("agents.hide", "health/"), ("sync.local", "diary/")):
        laptop.vault.configure(key, pattern, shared=True)
    laptop.write("health/visit.md", "My heron")
    laptop.write(CONFIG, "")
    laptop.git("commit", "-am", "An accident")
    laptop.sync()
    if way == "clones":
        laptop.git("clone", str(remote), str(late.root))
    late.write("diary/day.md", "My egret")
    if way != "was away":
        late.init(remote)
    late.sync()
    assert late.vault.search("heron") and not late.as_agent().search("heron")
    assert "diary" not in late.git("log", "--name-only", "--format=", "origin/main")
    late.vault.lift()
    late.init(remote)
    assert late.as_agent().search("heron")


def test_a_machine_that_joins_does_not_keep_what_config_removed(diarists, machine, remote):
    diarists[0].vault.configure("agents.hide", None)
    diarists[0].sync()
    assert not machine("late").init(remote).vault.status().warnings


def test_a_rule_counts_as_seen_once_it_is_pulled(diarists):
    desktop = diarists[1]
    desktop.write(CONFIG, "")
    assert not desktop.as_agent().search("heron")


def test_unsetting_lifts_a_protection_on_that_machine_alone(diarists):
    laptop, desktop = diarists
    (warning,) = laptop.vault.configure("agents.hide", None)
    sync_all(laptop, desktop)
    assert "other machines keep diary/" in warning
    assert laptop.as_agent().search("heron") and not laptop.vault.status().warnings
    assert not desktop.as_agent().search("heron") and desktop.vault.status().warnings


def test_lift_ends_only_what_the_vault_has_dropped(diarists):
    laptop, desktop = diarists
    laptop.vault.configure("agents.hide", "health/")
    sync_all(laptop, desktop)
    assert "no longer has diary/" in desktop.run("config", "lift", "agents.hide").stdout
    assert desktop.json("config", "get", "agents.hide")["value"] == ["health/"]
    assert desktop.as_agent().search("heron") and not desktop.vault.status().warnings


def test_an_agent_lifts_nothing(diarists):
    with pytest.raises(MdmemError, match="agents may not"):
        diarists[0].as_agent().lift()


def test_patterns_to_redact_are_kept_too(solo):
    solo.vault.configure("privacy.patterns", r"ACME-\d+", shared=True)
    solo.write(CONFIG, "")
    assert solo.as_agent().add("Ticket", "See ACME-4711").body == "See [redacted]\n"


def test_what_only_the_last_good_settings_hold_is_kept(diarists):
    """Local state of format 1 has those settings, and no record of protections."""
    laptop = diarists[0]
    next(laptop.home.parent.glob("state/vaults/*/protections.json")).unlink()
    laptop.write(CONFIG, "")
    assert not laptop.as_agent().search("heron")


@pytest.mark.parametrize("key", ["agents.hide", "sync.local"])
def test_a_protection_goes_to_every_machine_by_default(laptop, machine, remote, key):
    laptop.run("config", "set", key, "diary/")
    laptop.run("config", "set", key, "mine/", "--local")
    laptop.sync()
    assert machine("new").init(remote).json("config", "get", key)["value"] == ["diary/"]


def test_a_protection_set_in_a_form_goes_to_every_machine_and_rolls_back(solo):
    solo.vault.configure("agents.hide", "mine/", shared=False)
    solo.vault.retune({"agents.hide": "mine/\ndiary/"})
    assert "diary/" in solo.read(CONFIG) and "mine/" not in solo.read(CONFIG)
    solo.vault.retune(None)
    assert solo.json("config", "get", "agents.hide")["value"] == ["mine/"]


def test_a_folder_that_is_not_set_up_keeps_the_rule_on_this_machine(machine):
    person = machine("person")
    person.write("diary/day.md", "My heron")
    assert "this machine only" in person.run("config", "set", "agents.hide", "diary/").stderr
    assert not person.as_agent().search("heron") and not (person.root / ".mdmem").exists()
