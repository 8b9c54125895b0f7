"""A few runs of the simulator, and proof that its judge notices each kind of fault."""

import pytest

from bench.simulate import simulate
from bench.simulation import accidents
from bench.simulation.machines import Rebasing
from bench.simulation.teams import Member
from mdmem.notes import write
from mdmem.sync import cycle, health, local_changes
from mdmem.sync.gate.gate import Gate

pytestmark = pytest.mark.posix("the simulator forks")


def test_the_simulator_finds_no_fault_with_a_team_attached():
    faults, events = simulate(18, shares=True)
    assert faults == {}
    assert events["edit"] and events["kill during sync"] and events["shared"]


def test_the_simulator_finds_no_fault_in_a_teams_vault():
    faults, events = simulate(0, machine=Member)
    assert faults == {}
    assert events["edit"] and events["kill during sync"]


def test_every_accident_is_survived():
    assert simulate(1, operations=5, accidents=accidents.ACCIDENTS)[0] == {}


@pytest.mark.oracle
def test_it_finds_faults_in_pull_rebase():
    assert any(
        "got stuck" in simulate(seed, accidents=(), machine=Rebasing)[0] for seed in range(5)
    )


@pytest.mark.oracle
def test_it_notices_a_sync_that_drops_raced_saves(monkeypatch):
    monkeypatch.setattr(write.Batch, "concurrent_edits", lambda batch: iter(()))
    assert any("lost an edit" in simulate(seed, accidents=())[0] for seed in range(10))


@pytest.mark.parametrize(
    ("owner", "guard", "without", "accident", "fault"),
    [
        (local_changes, "hold_mass_change", None, "restore_an_old_backup", "spread an accident"),
        (Gate, "leaks_in", [], "paste_a_token", "published a secret"),
        (cycle, "dropped_commits", [], "leak_a_password_and_remove_it", "published a secret"),
        (cycle, "flag_arrivals", None, "push_an_emptied_vault_with_another_tool", "lost an edit"),
        (health, "_look_at_disk", None, "use_names_that_git_may_ignore", "said safe falsely"),
    ],
)
@pytest.mark.oracle
def test_it_notices_a_guard_that_is_missing(monkeypatch, owner, guard, without, accident, fault):
    monkeypatch.setattr(owner, guard, lambda *args, **options: without)
    played = [getattr(accidents, accident)]
    assert any(fault in simulate(seed, operations=4, accidents=played)[0] for seed in range(5))
