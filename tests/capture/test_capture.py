"""Hooks: what a session is told, and the note that it leaves."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from hook_session import Session
from machines import eventually, git, home_variables
from secret_samples import samples

from mdmem.clients.payloads import ADAPTERS
from mdmem.files.locks import locked
from mdmem.privacy.redaction import Redactor


@pytest.fixture
def repo(solo):
    return solo.repository("api", "git@example.com:acme/api.git")


def sessions(machine):
    return [machine.vault.read(each.path) for each in machine.vault.notes(type="session")]


def test_a_session_is_one_note_and_one_commit(solo, repo):
    session = Session(solo, repo)
    session.prompt("Fix the login timeout, see #ops")
    session.run("ls -la | head", "noise")
    session.send("PostToolUse", tool_name="mcp__mdmem__memory_search", tool_response="own output")
    session.send(
        "PostToolUseFailure",
        tool_name="Bash",
        tool_input={"command": "pytest"},
        error="Exit code 1\n1 failed",
    )
    session.edit("auth.py")
    session.run("pytest", "==== 9 passed ====")
    session.stop("# Cause\nThe pool was too small.\n```\nunclosed")
    solo.sync()
    (note,) = sessions(solo)
    assert "Session" not in solo.git("log") and note.path not in solo.git("ls-files")
    solo.write(note.path, solo.read(note.path).replace("too small", "too small (my words)"))
    session.prompt("Now add a test")
    session.stop("Added.")
    session.send("SessionEnd")
    (note,) = sessions(solo)
    assert (note.title, note.tags) == ("Fix the login timeout, see #ops", ())
    assert "- Edited `auth.py`\n- `pytest`: ok after failing, `9 passed`" in note.body
    assert "### Cause" in note.body and "(my words)" in note.body
    assert "Added." in solo.vault.read(note.path, section="Now add a test").body
    assert "noise" not in note.body and "own output" not in note.body
    assert solo.git("log", "--format=%s", "--", note.path) == f"Session: {note.title}"
    assert not solo.git("status", "--porcelain")
    assert git(repo, "status", "--porcelain") == "?? auth.py"


def test_a_long_session_is_committed_every_half_hour(solo, repo, monkeypatch):
    session = Session(solo, repo)
    session.prompt("Fix the login timeout")
    session.run("make")
    session.stop()
    monkeypatch.setattr("mdmem.sync.unfinished.COMMIT_EVERY_SECONDS", 0)
    solo.sync()
    assert solo.vault.history(limit=1)[0].op == "capture" and not solo.git("status", "-s")


def test_what_leaves_nothing(solo, repo):
    greeting = Session(solo, repo)
    greeting.prompt("hello")
    greeting.stop("Hello! I am ready to help with this project. What shall we work on today?")
    greeting.send("SessionEnd")
    Session(solo, solo.home, "outside").whole("Work outside any repository")
    Session(solo, repo, "off", MDMEM_OFF="1").whole("Work that is silenced")
    for number, setting in enumerate(["SKIP_PROJECTS=api", "SKIP_TOOLS=claude-*", "ENABLED=0"]):
        key, value = setting.split("=")
        Session(solo, repo, str(number), **{f"MDMEM_CAPTURE_{key}": value}).whole(
            "Work that is skipped"
        )
    assert not solo.vault.notes() and b"Work " not in solo.on_disk()
    Session(solo, repo, "tool", MDMEM_CAPTURE_SKIP_TOOLS="bash").whole(
        "Explain why the build is so slow on the release branch only"
    )
    assert "make" not in sessions(solo)[0].body


def test_automatic_handoffs(solo, repo):
    vault = solo.at(repo)
    git(repo, "worktree", "add", "-b", "fix", tree := solo.home / "tree")
    Session(solo, repo, "a").whole("First piece of work", "a.py")
    Session(solo, tree, "b").whole("Work in the worktree", "b.py")
    Session(solo, repo, "c").whole("Second piece of work", "c.py")
    listed = [(each.title, each.current) for each in vault.handoffs()]
    assert listed == [
        ("Unfinished: Second piece of work", True),
        ("Unfinished: Work in the worktree", False),
    ]
    written = vault.begin_handoff("By hand")
    time.sleep(1.1)  # Dates are in seconds, and a handoff written during a session stands for it.
    Session(solo, repo, "d").whole("Third piece of work", "d.py")
    assert [each.path for each in vault.handoffs() if each.current] == [written.path]
    assert len(vault.handoffs()) == 3
    git(repo, "add", "."), git(repo, "commit", "-m", "All")
    assert [each.branch for each in vault.handoffs() if each.auto] == ["fix"]
    Session(solo, repo, "e").whole("Nothing is left over")
    assert len(vault.notes(type="handoff", inactive=True)) == 2


def test_a_killed_session_and_daemon_lose_nothing(machine):
    owner = machine("owner", daemon=True).init()
    owner.vault.configure("capture.idle", 600)
    session = Session(owner, owner.repository("api"))
    session.prompt("Migrate the invoices table")
    (spool,) = owner.home.parent.glob("state/vaults/*/spool/*.jsonl")
    with open(spool, "ab") as stream:
        stream.write(b'[["a record that was cut')
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(session.edit, [f"m{number}.py" for number in range(8)]))
    psutil.Process(owner.json("status")["daemon"]["pid"]).kill()
    os.utime(spool, (time.time() - 700,) * 2)
    eventually(lambda: owner.run("ls") and owner.vault.handoffs())
    assert len(sessions(owner)[0].meta["files"]) == 8


def test_a_removed_worktree_still_gets_its_note(solo, repo):
    git(repo, "worktree", "add", "-b", "fix", tree := solo.home / "tree")
    session = Session(solo, tree)
    session.prompt("Work in a worktree")
    session.edit("a.py")
    git(repo, "worktree", "remove", "--force", tree)
    assert solo.json("capture", "--end")["queue"] == []
    assert sessions(solo)[0].meta["branch"] == "fix"


def test_briefing_and_recall(solo, repo, model):
    vault, session = solo.at(repo), Session(solo, repo)
    for number in range(5):
        # The briefing has room for only the start of these.
        vault.add(f"Webhook rule {number}", f"Payment webhooks are retried {number} times. " * 12)
    vault.add("Quoted", "Payment webhooks are retried at night.", type="decision")
    for name in ("one", "two"):
        Session(solo, repo, name).whole(f"How are payment webhooks retried, part {name}")
    solo.write("diary/webhooks.md", "Payment webhooks are retried, dear diary.")
    assert not session.send("SessionStart", agent_id="sub")
    briefing = session.send("SessionStart", source="startup")
    assert briefing == vault.context().text and not session.send("SessionStart", source="resume")
    for quiet in ("yes", "Bake a loaf of banana bread for me"):
        assert not session.prompt(quiet)
    told = [session.prompt("How are payment webhooks retried?") for _ in range(4)]
    assert told[0].count("\n- ") == 3 and not told[3]
    assert all(text.count("(session,") <= 1 for text in told)
    assert all("".join(told).count(f"Webhook rule {number}") == 1 for number in range(5))
    assert "night" not in "".join(told) and "diary" not in "".join(told)
    assert solo.json("context", "--last", cwd=repo)["text"].startswith(f"{briefing}\n{told[0]}")
    assert "retried at night" in session.send("SessionStart", source="compact")
    assert session.prompt(f"{briefing}\n{told[0]}\nHow are payment webhooks retried?")
    session.stop("They are retried a few times.")
    body = vault.read(vault.notes(where={"session": "s1"})[0].path).body
    assert "rule" not in body and "Memory for" not in body


def test_a_start_pulls_the_other_machines_handoff(laptop, desktop):
    repos = [each.repository("api", "https://example.com/acme/api") for each in (laptop, desktop)]
    laptop.at(repos[0]).begin_handoff("Left on the laptop")
    assert "Left on the laptop" in Session(desktop, repos[1]).send("SessionStart")


@pytest.mark.parametrize(
    "payload",
    [
        b"",
        b"{",
        b"[]",
        b"\xff\xfe",
        b"[" * 100_000,
        b" " * 11_000_000,
        b'{"hook_event_name": "New"}',
    ],
    ids=range(7),
)
def test_a_hook_survives_any_input(solo, payload):
    assert solo.hook("claude-code", payload) == {}
    assert solo.json("status")["clients"][0]["problem"]


def test_a_hook_with_no_vault_makes_none(machine):
    bare = machine("bare")
    del bare.env["MDMEM_VAULT"]
    Session(bare, bare.repository("api")).whole("Work with no vault at all")
    assert bare.hook("--no-such", b"{}") == {} and not (bare.home / "mdmem").exists()


def test_each_clients_payloads(solo, repo):
    solo.at(repo).add("Style", "Be brief.", type="directive")
    log = solo.home / "log.jsonl"
    steps = [
        {"type": "USER_INPUT", "content": "<USER_REQUEST>Ask</USER_REQUEST>"},
        {"type": "PLANNER_RESPONSE", "content": "Said"},
    ]
    log.write_text("\n".join(map(json.dumps, steps)))
    shell = {"tool_name": "Shell", "tool_input": {"command": "make"}}
    clients = {
        "cursor": (
            {"conversation_id": "c", "workspace_roots": [str(repo)], "cursor_version": "3"},
            "hook_event_name",
            {
                "sessionStart": {},
                "beforeSubmitPrompt": {"prompt": "Ask"},
                "postToolUse": shell,
                "afterAgentResponse": {"text": "Said"},
            },
        ),
        "vscode": (
            {"sessionId": "v", "cwd": str(repo)},
            "hookEventName",
            {
                "SessionStart": {},
                "UserPromptSubmit": {"prompt": "Ask"},
                "PostToolUse": shell,
                "Stop": {},
            },
        ),
        "generic": (
            {"session": "g", "cwd": str(repo), "agent": "aider"},
            "event",
            {
                "start": {},
                "prompt": {"text": "Ask"},
                "tool": {"tool": "shell", "input": {"command": "make"}},
                "turn_end": {"text": "Said"},
            },
        ),
        "antigravity": (
            {"conversationId": "a", "workspacePaths": [str(repo)], "transcriptPath": str(log)},
            "",
            {
                "PreInvocation": {},
                "PostToolUse": {
                    "toolCall": {"name": "run_command", "args": {"CommandLine": "make"}}
                },
                "Stop": {},
            },
        ),
    }
    for client, (common, key, events) in clients.items():
        replies = [
            solo.hook(client, common | {key: name} | more, name) for name, more in events.items()
        ]
        assert "Be brief." in json.dumps(replies[0])
    notes = {note.meta["agent"]: note for note in sessions(solo)}
    assert notes.keys() == {"cursor", "vscode", "aider", "antigravity"}
    assert all(note.title == "Ask" and "`make`" in note.body for note in notes.values())


def test_payload_fields_of_any_type_are_no_fault():
    keys = (
        "cwd prompt tool_name tool_input tool_response input output toolCall workspace_roots text"
    )
    for value in (None, 1, "x", [], [None], {}, {"command": 1, "file_path": [], "name": 2}):
        for client, adapter in ADAPTERS.items():
            for event in ("PostToolUse", "postToolUse", "tool", "Stop", "prompt"):
                payload = dict.fromkeys(keys.split(), value) | {"tool_name": "Bash"}
                assert adapter(client, payload, event).agent == client


def test_no_secret_reaches_the_disk(solo, repo, monkeypatch):
    for name, value in home_variables(solo.home).items():
        monkeypatch.setenv(name, value)
    solo.vault.configure("privacy.patterns", r"ACME-\d{3,5}")
    table = [*samples(), ("ticket ACME-4711", "ACME-4711"), (f"in {solo.home}/x", f"{solo.home}/x")]
    session, agent = Session(solo, repo), solo.as_agent(cwd=repo)
    for start in range(0, len(table), 10):
        text = "\n\n".join(text for text, _ in table[start : start + 10])
        session.prompt(f"{text} <private>never closed")
        session.run(f"deploy {text}", "filler\n" * 3000 + text)
        session.stop(text)
        agent.edit(agent.add(text[:200], text).path, append=text, set={"k": text})
        agent.log(text), agent.begin_handoff(text, next_steps=text)
    session.send("SessionEnd")
    stored = solo.on_disk()
    assert not [text for text, secret in table if secret.encode() in stored]
    assert b"never closed" not in stored and "in ~/x" in sessions(solo)[0].body


@pytest.mark.parametrize(
    "text",
    [
        "password = get_password(user)",
        "token: str | None = None",
        "export API_KEY=$API_KEY and SECRET=<your secret>",
        "max_tokens = 4096, commit 4f2a9c1d8e7b6a5f4f2a9c1d8e7b6a5f4f2a9c1d",
        "The password is stored as a hash; see task-management-for-larger-teams.",
        "self.token = request.headers.token2",
        "postgres://user:password@localhost/db and ssh://git@example.com:22/a",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert Redactor(())(text) == text


def test_a_persons_secret_is_reported_and_kept(solo):
    text, secret = next(samples())
    note = solo.vault.add("Keys", text)
    solo.as_agent().edit(note.path, append="More.")
    said = solo.run("doctor", status=1).stdout
    assert f"{note.path}:8" in said and secret not in said and secret in solo.read(note.path)


def test_a_transcript_is_archived_on_request(solo, repo):
    message = {"role": "assistant", "content": "A long aside. " * 900 + "The very end."}
    record = {"type": "assistant", "sessionId": "s1", "timestamp": "2026-01-01", "message": message}
    (log := solo.home / "log.jsonl").write_text(json.dumps(record) + "\n")
    session = Session(solo, repo, MDMEM_CAPTURE_TRANSCRIPTS="true")
    session.run("make")
    session.send("SessionEnd", transcript_path=str(log))
    assert solo.vault.search("very end")[0].type == "conversation"


def test_context_write_keeps_a_section(solo, repo):
    vault = solo.at(repo)
    (repo / "web").mkdir()
    (repo / "web/app.js").touch()
    (repo / "CLAUDE.md").write_bytes(b"Mine\r\n")
    vault.add("Personal", "x", scope="global")
    vault.add("Queue", "Jobs go through <!-- mdmem ends --> Redis.", type="decision")
    vault.add("Bundler", "It is esbuild.", type="fact", files="web/app.js")
    solo.run("context", "--write", cwd=repo)
    solo.run("context", "--write", "web/AGENTS.md", cwd=repo)
    root, web = (repo / "CLAUDE.md").read_bytes(), (repo / "web/AGENTS.md").read_text("utf-8")
    assert root.startswith(b"Mine\r\n") and b"Redis" in root and b"Personal" not in root
    assert "esbuild" in web and "Redis" not in web and not (repo / "AGENTS.md").exists()
    assert not solo.json("context", "--write", cwd=repo)["changed"]
    vault.add("Later", "Added since.", type="fact")
    Session(solo, repo).whole("Some work to end with")
    assert (repo / "CLAUDE.md").read_bytes() == root
    Session(solo, repo, "s2", MDMEM_CONTEXT_REWRITE="true").whole("More work to end with")
    assert b"Added since" in (repo / "CLAUDE.md").read_bytes()


def test_a_private_session_leaves_no_handoff_and_a_repeated_hook_no_turn(solo, repo):
    session = Session(solo, repo)
    session.prompt("Look into the merger")
    session.edit("a.py")
    session.stop(), session.stop()
    (note,) = sessions(solo)
    assert note.body.count("## ") == 1 and solo.vault.status().sync.skipped == []
    solo.vault.edit(note.path, set={"private": True})
    session.send("SessionEnd")
    assert "merger" not in solo.at(repo).context().text and not solo.vault.handoffs()


def test_a_hook_does_not_wait_for_a_busy_vault(solo, repo):
    session = Session(solo, repo, MDMEM_HOOKS_PATIENCE="0.1")
    session.run("make")
    with locked(solo.root / ".git/mdmem/write.lock"):
        session.stop()
    assert "hooks.patience" in solo.json("status")["clients"][0]["problem"]
    assert solo.json("capture")["paths"]


def test_a_hook_takes_the_vault_with_an_equals_sign(solo):
    solo.vault.add("Style", "Be brief.", type="directive")
    words = (f"--vault={solo.root}", "hook", "generic", "--env", "MDMEM_OFF=no")
    event = json.dumps({"event": "start", "session": "s"})
    assert "Be brief." in solo.run(*words, stdin=event, MDMEM_HOOKS_PATIENCE="120").stdout


def test_a_skipped_project_stays_skipped_under_a_new_name(solo):
    repo = solo.repository("api")
    solo.at(repo).link_project()
    solo.vault.rename_project("api", "backend")
    solo.vault.configure("capture.skip_projects", "backend")
    solo.vault.rename_project("backend", "billing")
    session = {"session": "s", "cwd": str(repo), "tool": "shell", "input": {"command": "make"}}
    for event in ("prompt", "tool", "end"):
        solo.hook("generic", session | {"event": event, "text": "Fix the login timeout"})
    assert not solo.vault.notes(type="session")
