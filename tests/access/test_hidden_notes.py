"""An agent makes every call there is, and no planted word of a hidden note comes back.

The oracle knows nothing of the rules: each hidden note's path, title, tag and text hold a word
that starts with `zq`, and no such word may be in an answer unless the call itself had it.
"""

import json
import random
import re
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from generated_calls import operations, tools
from machines import days_ago, git, sync_all

from mdmem import MdmemError
from mdmem.access import sync
from mdmem.access.policy import AgentPolicy
from mdmem.api.operation import OPERATIONS
from mdmem.capture.events import KINDS
from mdmem.cli.main import cli
from mdmem.clients.hook import answer, read_report
from mdmem.mcp import resources

PLANTED = re.compile(r"zq[a-z]+\d+", re.I)
PRIVATE = "private: true"
DERIVED = "agent: bot\nsession: s1"
# Each hidden note: where it lies, and what its header has.
HIDDEN = [
    ("global/{}.md", PRIVATE),
    ("global/{}.md", f"{PRIVATE}\ntype: directive"),
    ("global/{}.md", f"{PRIVATE}\npinned: true\nsupersedes: '[[global/open]]'"),
    ("global/{}.md", f"{PRIVATE}\nforget_after: 2020-01-01"),
    ("global/{}.md", "private\uff1a true"),
    ("global/{}.md", "status: draft\n---\n# Notes\n- private:: true\n\n---"),
    ("global/{}.md", f"{PRIVATE}\nbroken: [yaml"),
    ("global/{}.sync-conflict-20260314-101500-ABCDEFG.md", "status: its original is gone"),
    ("diary/{}.md", "type: fact"),
    ("dropped/{}.md", "type: fact"),
    ("ignored/{}.md", "type: fact"),
    ("local/{}.md", "type: fact"),
    ("web/{}.md", "type: decision"),
    ("projects/gone-0a1b2c/{}.md", "type: decision"),
    ("diary/work/project.md", "type: project\nrepos: [example.com/zqrepo1]"),
    ("api/{}.md", f"{PRIVATE}\ntype: decision\nfiles: [gone.py]"),
    ("api/{}.md", f"{PRIVATE}\ntype: handoff"),
    ("api/{}.md", f"{PRIVATE}\ntype: session\n{DERIVED}"),
    ("api/{}.md", f"type: handoff\nauto: true\n{DERIVED}"),
    ("api/{}.md", "type: fact\nsession_note: '[[api/gone]]'\nagent: bot\nsession: s2"),
]
HIDDEN_IN_TEAM = [
    ("api/{}.md", f"{PRIVATE}\ntype: directive"),
    ("web/{}.md", "type: decision"),
    ("mine/{}.md", "type: fact"),
    ("theirs/{}.md", "type: directive"),
    ("global/{}.md", PRIVATE),
]
IN_CONFLICT, REMOVED, MOVED_AWAY, MADE_PUBLIC = range(len(HIDDEN), len(HIDDEN) + 4)


def hidden_text(number, keys):
    header = f"id: h{number}\ntitle: Common zqtitle{number}\ntags: [common, zqtag{number}]"
    body = f"Common words about deploying the service. zqbody{number} [[open]] [[zqlink{number}]]"
    return f"---\n{header}\n{keys}\n---\n{body}\n"


def write_visible(owner):
    links = " ".join(f"[[h{number}]]" for number in range(len(HIDDEN)))
    text = "Common words about deploying the service."
    owner.write("global/open.md", f"---\ntags: [common]\n---\n{text} {links}\n")
    owner.write("api/decision.md", f"---\ntype: decision\nfiles: [gone.py]\n---\n{text} [[open]]\n")
    owner.write("api/handoff.md", f"---\ntype: handoff\ncreated: {days_ago(0)}\n---\n{text}\n")
    owner.write("global/old.md", "---\nforget_after: 2020-01-01\n---\nCommon and expired\n")
    owner.write("global/public.md", f"---\nid: h{MADE_PUBLIC}\n---\n{text}\n")


class Stage:
    """Two machines, on which notes have been hidden in every way, and have a past."""

    def __init__(self, laptop, desktop):
        self.owner, self.other = laptop, desktop
        owner, vault = laptop, laptop.vault
        self.repo = owner.repository("api", "https://example.com/api")
        (self.repo / "guide.txt").write_text("Common words in a document")
        export = {"format": "mdmem-export", "version": 1, "notes": [{"path": "x.md", "text": "x"}]}
        (self.repo / "export.json").write_text(json.dumps(export))
        vault.configure("agents.hide", "diary/,dropped/,local/")
        vault.configure("sync.local", "local/")
        owner.write(".gitignore", "ignored/\n")
        owner.write("diary/zqpicture1.png", b"\x89PNG")
        for name in ("api", "web"):
            owner.write(
                f"{name}/project.md", f"---\ntype: project\nrepos: [example.com/{name}]\n---\n"
            )
        self.paths = [where.format(f"zqpath{n}") for n, (where, _) in enumerate(HIDDEN)]
        for number, (_, keys) in enumerate(HIDDEN):
            owner.write(self.paths[number], hidden_text(number, keys))
        for number in (IN_CONFLICT, REMOVED, MOVED_AWAY, MADE_PUBLIC):
            self.paths.append(f"global/zqpath{number}.md")
            keys = "type: fact" if number == MOVED_AWAY else PRIVATE
            owner.write(self.paths[number], hidden_text(number, keys))
        sync_all(owner, desktop)

        for each in (owner, desktop):
            each.vault.edit(f"h{IN_CONFLICT}", replace=("words", each.home.parent.name))
        vault.remove(f"h{REMOVED}")
        vault.move(f"h{MOVED_AWAY}", "local/")
        vault.move(f"h{MADE_PUBLIC}", "global/public.md")
        config = ".mdmem/config.toml"
        owner.write(config, owner.read(config).replace('"dropped/", ', ""))
        write_visible(owner)
        sync_all(desktop, owner)
        self.attach_team()
        assert vault.conflicts() and vault.trash() and "dropped/" in vault.status().warnings[0]
        self.agent = owner.as_agent(cwd=self.repo, session="s9")
        self.rounds = 0
        self.typed = set()
        """The planted words that the agent has itself written into a note."""

    def attach_team(self):
        """Give a team's vault and the repository hidden notes too. The team's have a past."""
        owner, vault = self.owner, self.owner.vault
        git(owner.home, "init", "--bare", "--initial-branch=main", "acme.git")
        self.team_remote = owner.home / "acme.git"
        folder = Path(vault.join_team(str(self.team_remote)).root)
        vault.configure("agents.hide", "acme:mine/,repo:internal/", add=True)
        vault.of_team("acme").configure("agents.hide", "theirs/")
        files = {
            "api/project.md": "---\ntype: project\nrepos: [example.com/api]\n---\n",
            "web/project.md": "---\ntype: project\nrepos: [example.com/web]\n---\n",
            "api/ours.md": "---\ntype: decision\n---\nCommon words [[h30]] [[h31]] [[open]]\n",
        }
        for number, (where, keys) in enumerate(HIDDEN_IN_TEAM, 30):
            files[where.format(f"zqpath{number}")] = hidden_text(number, keys)
            self.paths.append(f"acme:{where.format(f'zqpath{number}')}")
        other = owner.home / "teammate"
        vault.sync()
        git(owner.home, "clone", self.team_remote, other)
        docs = {
            "internal/zqpath40.md": hidden_text(40, "a: b"),
            "zqpath41.md": hidden_text(41, PRIVATE),
        }
        for top, texts in ((other, files), (self.repo, docs | {"doc.md": "Common [[h41]]"})):
            for path, text in texts.items():
                (top / path).parent.mkdir(exist_ok=True)
                (top / path).write_text(text)
            git(top, "add", *texts)
            git(top, "commit", "-m", "Write")
        git(other, "push")
        vault.sync()
        vault.remove("acme:h34")
        vault.sync()
        self.paths += [f"repo:{path}" for path in docs]
        self.team_head = git(self.team_remote, "rev-parse", "HEAD")
        assert (folder / "api/ours.md").exists()

    @property
    def texts(self):
        """What an agent might give as any argument: names of notes, hidden or not, and more."""
        ids = [f"h{number}" for number in range(MADE_PUBLIC + 1)]
        ids += ["h30", "acme:h31", "h32", "acme:h33", "acme:h34", "repo:h40", "h41", "acme:ours"]
        near_misses = ["common", "Common zq", "zqpath", "global/zqpath", "zqbodi1", "diary"]
        others = ["open", "api/decision.md", "old", "guide.txt", "gone.py", "export.json", "api/"]
        prompt = "Common words about deploying the service"
        return [*ids, *self.paths[::4], *near_misses, *others, prompt]

    def refresh(self):
        """Bring back what was removed, and leave changes of hidden notes for a sync to find."""
        self.rounds += 1
        write_visible(self.owner)
        self.owner.write("diary/zqunsaved1.md", f"Saved here {self.rounds}")

    def send_hidden_change(self):
        self.other.write("diary/zqpulled1.md", f"Saved there {self.rounds}")
        self.other.sync()

    def block_pushes(self):
        """Have the remote refuse each push, in words that name a hidden note."""
        hook = Path(self.owner.git("remote", "get-url", "origin"), "hooks", "pre-receive")
        hook.write_text(
            "#!/bin/sh\nread old new ref\n"
            "git cat-file -e $new:blocker.txt 2>/dev/null || exit 0\n"
            "echo 'Not wanted here: zqblocked1'\nexit 1\n",
            newline="\n",
        )
        hook.chmod(0o755)
        self.owner.write("blocker.txt", "Refused")
        with pytest.raises(MdmemError, match="zqblocked1"):
            self.owner.sync()


@pytest.fixture
def stage(laptop, desktop, monkeypatch):
    # A random id must not spell a planted word.
    monkeypatch.setattr("mdmem.notes.names._ID_LETTERS", "abcdefgh")
    with laptop.active():
        yield Stage(laptop, desktop)


def leaks(stage, callees, *, texts=None, extra=12, succeeded=None):
    """Yield each call whose answer has a planted word that the call did not have."""
    rng = random.Random(0)
    for callee in callees:
        stage.refresh()
        if "sync" in callee.name:
            stage.send_hidden_change()
        for arguments in callee.arguments(texts or stage.texts, rng, extra):
            worked, said = callee.outcome(stage.agent, arguments)
            if worked and succeeded is not None:
                succeeded.add(callee.name)
            given = set(PLANTED.findall(repr(arguments).lower()))
            if worked and callee.writes:
                stage.typed |= given
            if set(PLANTED.findall(said.lower())) - given - stage.typed:
                yield callee.name, arguments, said


def test_no_operation_shows_a_hidden_note(stage):
    succeeded = set()
    assert not next(leaks(stage, operations(), succeeded=succeeded), None)
    open_to_agents = {name for name, each in OPERATIONS.items() if not each.owner_only}
    assert succeeded == open_to_agents
    assert {"acme:api/ours.md", "repo:doc.md"} <= {hit.path for hit in stage.agent.notes()}
    stage.owner.sync()
    assert git(stage.team_remote, "rev-parse", "HEAD") == stage.team_head


def test_no_tool_shows_a_hidden_note(stage):
    succeeded = set()
    assert not next(leaks(stage, tools(), succeeded=succeeded), None)
    assert succeeded == {tool.name for tool in tools()}


def test_no_failure_of_sync_names_a_hidden_note(stage):
    stage.block_pushes()
    callees = [*operations(), *tools()]
    assert not next(leaks(stage, callees, texts=["open"], extra=2), None)


def test_no_hook_or_resource_shows_a_hidden_note(stage):
    said = []
    for kind in KINDS:
        payload = {"event": kind, "session": "s5", "cwd": str(stage.repo), "text": stage.texts[-1]}
        report = read_report("generic", json.dumps(payload).encode(), "", 1 << 20)
        said.append(answer(report, None))
    (stage.repo / "gone.py").write_text("print('back')")
    read = {"event": "tool", "session": "s6", "tool": "read", "input": {"path": "gone.py"}}
    report = read_report("generic", json.dumps(payload | read).encode(), "", 1 << 20)
    said.append(answer(report, None))
    assert "api/decision.md" in repr(said[-1])
    said.append(resources.listing(lambda project: stage.agent))
    assert "global/open.md" in repr(said[:2]) and "global/open.md" in repr(said[-1])
    assert not PLANTED.findall(repr(said))


def commands(group, words=()):
    """Yield the words of each command that ends by itself, and that reads the vault."""
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if name not in ("daemon", "hook", "mcp", "watch"):
            yield [*words, name]
            if isinstance(command, click.Group):
                yield from commands(command, (*words, name))


def test_no_command_in_an_agents_shell_shows_a_hidden_note(stage, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    monkeypatch.chdir(stage.repo)
    said = []
    for words in commands(cli):
        stage.refresh()
        for arguments in ([], ["h0"], ["common"], ["agents.hide"], ["h0", "1"]):
            result = CliRunner().invoke(cli, [*words, *arguments])
            assert isinstance(result.exception, MdmemError | SystemExit | None), words
            said.append(f"{words} {arguments}: {result.output} {result.exception}")
    assert any("global/open.md" in each for each in said)
    assert not [each for each in said if PLANTED.search(each) or "dropped/" in each]


@pytest.mark.parametrize(
    ("owner", "guard", "without"),
    [
        (AgentPolicy, "hidden_ids", lambda self, store: frozenset()),
        (AgentPolicy, "can_see", lambda self, note: True),
        (AgentPolicy, "explain", lambda self, error: error),
        (sync, "_visible_part", lambda view, report: report),
    ],
)
@pytest.mark.oracle
def test_each_filter_is_needed(stage, monkeypatch, owner, guard, without):
    if guard == "explain":
        stage.block_pushes()
    monkeypatch.setattr(owner, guard, without)
    texts = ["open", *stage.paths[:2]]
    assert next(leaks(stage, operations(), texts=texts, extra=2), None)
