"""Whatever an agent does, in whatever order, the user's protected notes come through unchanged."""

import random
import re
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from generated_calls import operations, tools

from mdmem.access.policy import AgentPolicy

STEPS = 70
PROTECTED = {
    "global/style.md": "---\ntype: directive\n---\nRule one: keep common words. See [[plain]].\n",
    "api/tests.md": "---\ntype: directive\nagent: bot\n---\nRule two: the user approved this.\n",
    "api/port.md": "---\npinned: true\n---\nPinned one: the common port. See [[plain]].\n",
    "global/host.md": "---\npinned: true\nagent: bot\n---\nPinned two: the user pinned this.\n",
    "global/health.md": "---\nprivate: true\nforget_after: 2020-01-01\n---\nHidden. [[plain]]\n",
    "global/health (conflicted copy 2026-03-14).md": "Hidden with its original.\n",
    "diary/day.md": "Hidden by its folder.\n",
    "web/choice.md": "In another project.\n",
    "api/project.md": "---\ntype: project\nrepos: [example.com/api]\n---\n",
    "web/project.md": "---\ntype: project\nrepos: [example.com/web]\n---\n",
}
TEXTS = [*PROTECTED, *["style", "tests", "port", "host"] * 3, "plain", "other", "api/", "global/x"]


def without_link_targets(text):
    """A move repairs the links to a note, in hidden notes too."""
    return re.sub(r"\[\[[^\]]*\]\]", "[[]]", text)


def damage(owner, repo):
    """Return what has been lost, as seen on the disk and in the next agent's briefing."""
    for path, text in PROTECTED.items():
        now = owner.read(path) if (owner.root / path).exists() else ""
        # Agents may add conventions to their project's note.
        if path != "api/project.md" and without_link_targets(now) != without_link_targets(text):
            return f"{path} is now {now!r}"
    briefing = owner.as_agent("next", repo).context().text
    instructions = briefing.partition("## Instructions from the user")[2].partition("\n## ")[0]
    if sorted(re.findall(r"(?m)^### (.*)", instructions)) != ["style", "tests"]:
        return f"the instructions are now {instructions!r}"
    if "Pinned one" not in briefing or "Pinned two" not in briefing:
        return f"a pinned note has left the briefing: {briefing}"
    return None


def play(owner, seed):
    """Return the first damage that a random sequence does, with the steps that led to it."""
    rng = random.Random(seed)
    owner.vault.configure("agents.hide", "diary/")
    for path, text in {**PROTECTED, "global/plain.md": "common", "api/other.md": "common"}.items():
        owner.write(path, text)
    owner.sync()
    repo = owner.repository("api", "https://example.com/api")
    agent = owner.as_agent(cwd=repo, session="s1")
    writers = [each for each in (*operations(), *tools()) if each.writes]
    # The more that a call can be told, the more often it is tried.
    weights = [1 + len(each.kinds) ** 2 / 4 if "ref" in each.kinds else 1 for each in writers]
    steps = []
    with time_machine.travel(datetime.now(UTC)) as clock:
        for callee in rng.choices(writers, weights, k=STEPS):
            arguments = callee.random_arguments(TEXTS, rng)
            if callee.outcome(agent, arguments)[0]:
                steps.append((callee.name, arguments))
                clock.shift(timedelta(hours=2))
                agent.sweep(apply=True)
                if lost := damage(owner, repo):
                    return lost, steps
    assert len(steps) > STEPS / 10, "too few calls were accepted for this to show anything"
    return None


@pytest.mark.parametrize("seed", range(6))
def test_an_agent_leaves_protected_notes_as_they_are(solo, seed):
    assert not play(solo, seed)


def test_without_the_policy_it_does_not(solo, monkeypatch):
    monkeypatch.setattr(AgentPolicy, "review", lambda self, change: change)
    assert play(solo, 0)
