"""A home folder with no vault, and a server on loopback with a tap on the wire between them."""

import json
import os
import stat
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest
from hook_session import Session
from machines import CHECKOUT, caller, git
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from served import bearer, served
from wiretap import Wiretap

from mdmem.api.codec import encode
from mdmem.api.operation import OPERATIONS
from mdmem.remote.checkout import WITH_QUESTIONS
from mdmem.remote.protocol import CALLS, EVENTS, SERVED
from mdmem.version import __version__
from mdmem.web.guard import Keys

ORIGIN = "git@example.com:acme/api.git"
RETRY = 'def retry(call):\n    """Try again."""\n    attempts = 3\n    return call(attempts)\n'
KEY = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


def checkout(machine, name, origin=ORIGIN):
    repo = machine.repository(name, origin)
    (repo / "retry.py").write_text(RETRY)
    git(repo, "add", ".")
    git(repo, "commit", "-m", "Retry")
    return repo


@pytest.fixture
def world(machine, request):
    """`server` has the vault and a checkout. `box` has another checkout, and nothing else."""
    solo = machine("server", daemon=getattr(request, "param", False)).init()
    box = machine("box")
    del box.env["MDMEM_VAULT"]
    with served(solo.env) as site:
        tap = Wiretap(site.url)
        token = Keys(site.token).for_agents
        box.env |= {"MDMEM_SERVER": tap.url, "MDMEM_SERVE_TOKEN": token}
        vault = solo.at(checkout(solo, "api"))
        repo = checkout(box, "work/api")
        yield SimpleNamespace(
            server=solo, vault=vault, box=box, repo=repo, site=site, tap=tap, token=token
        )
        tap.close()


def box_files(box):
    return [file for file in box.home.parent.rglob("*") if file.is_file()]


@pytest.mark.anyio
async def test_a_home_with_no_vault_is_briefed_recalls_and_leaves_its_session(world):
    vault, box, repo = world.vault, world.box, world.repo
    vault.add("Style", "Answer in haiku.", type="directive")
    vault.add("Webhooks", "Payment webhooks are retried with a backoff of 47 seconds.")
    vault.add("Limit", "The partner bans a fourth try.", files="retry.py#retry")
    vault.add("Tenants", "For KeyError: 'tenant_id', log in as the heron.", type="bugfix")
    text = "Payment webhooks retried, KeyError: 'tenant_id', kingfisher."
    hidden = vault.add("Kingfisher", text, files=["retry.py", "kingfisher.py"], tags="kingfisher")
    vault.edit(hidden.path, set={"private": True})
    world.server.at(checkout(world.server, "web", "git@example.com:acme/web.git")).add("Of", text)
    world.server.run("config", "set", "privacy.patterns", r"ACME-\d+")

    session = Session(box, repo)
    briefing = session.send("SessionStart")
    assert "Answer in haiku." in briefing and "api, branch main" in briefing
    world.server.run("config", "set", "context.budget", "1")
    session = Session(box, repo, "s2")
    prompt = f"How are payment webhooks retried? <private>For Contoso</private> {KEY} ACME-71"
    session.prompt("How are payment webhooks retried with a backoff?")
    assert "47 seconds" in world.server.run("context", "--last").stdout
    session.prompt(prompt)
    read = {"tool_name": "Read", "tool_input": {"file_path": str(repo / "retry.py")}}
    assert "fourth try" in session.send("PostToolUse", **read)
    assert not session.send("PostToolUse", **read)
    failure = {"tool_input": {"command": "make"}, "error": "KeyError: 'tenant_id'"}
    assert "the heron" in session.send("PostToolUseFailure", tool_name="Bash", **failure)
    session.edit("limits.py")
    session.stop("Retries now stop after three tries.")
    session.send("SessionEnd")

    (entry,) = vault.notes(type="session")
    note = vault.read(entry.path)
    assert note.meta["files"] == ["limits.py"] and "after three tries" in note.body
    assert "ACME-71" not in note.body
    (handoff,) = vault.handoffs()
    assert handoff.machine == (Path(box.env["MDMEM_HOME"]) / "device").read_text()

    async with box.mcp(cwd=repo) as client:
        call = caller(client)
        assert "47 seconds" in await call("search", query="webhooks")
        assert "fourth try" in await call("why", place="retry.py:3")
        assert "api" in await call("status")
        await call("read", refs=[hidden.meta["id"]], fails=True)
        await call("timeline")
        await call("context")
    for word in ("kingfisher", "contoso", KEY.lower(), str(box.home).lower()):
        assert word not in world.tap.everything.lower()
    assert not [file for file in box_files(box) if file.suffix in (".md", ".sqlite", ".onnx")]


@pytest.mark.anyio
@pytest.mark.parametrize("world", [True], ids=["with a daemon"], indirect=True)
async def test_notes_are_tied_to_the_agents_own_files_and_go_stale_with_them(world):
    repo = world.repo
    (repo / "only_here.py").write_text(RETRY + f'TOKEN = "{KEY}"\n')
    (repo / ".env").write_text("GREETING=axolotl\n")
    async with world.box.mcp(cwd=repo) as client:
        call = caller(client)
        await call("save", title="Three", text="Never four.", files=["only_here.py#retry"])
        (saved,) = world.vault.notes(type="note")
        assert "only_here.py#retry" in world.vault.read(saved.path, counted=False).meta["anchors"]
        assert "Never four" in await call("why", place="only_here.py")
        await call("why", place=".env")
        assert "outside the repository" in await call("why", place="../../x", fails=True)
        assert "out of date" not in await call("context")
        (repo / "only_here.py").write_text("def retry(job):\n    queue.push(job)\n    return 1\n")
        assert "out of date" in await call("context")
        assert "out of date" in (await call("read", refs=["Three"])).lower()
        await call("edit", ref="Three", confirm=True)
        assert "out of date" not in await call("context")
        refusal = await call("ingest", source=str(world.server.home / "api/retry.py"), fails=True)
        assert "cannot read your machine's files" in refusal
    assert world.vault.read(saved.path, counted=False).reads == 1
    assert KEY not in world.tap.everything and "axolotl" not in world.tap.everything


def test_events_wait_while_the_server_is_away_and_arrive_once(world):
    box, tap = world.box, world.tap
    session = Session(box, world.repo)
    tap.mode = "away"
    session.prompt(f"Rename the retry helper, and use {KEY}")
    session.edit("helper.py")
    assert "keeps 2 events" in box.run("status", status=1).stderr
    assert not [file for file in box_files(box) if KEY.encode() in file.read_bytes()]
    tap.mode = "loses replies"
    session.run("make")
    tap.mode = "open"
    assert box.json("capture")["sent"] == 3
    session.stop("It is renamed.")
    session.send("SessionEnd")
    (entry,) = world.vault.notes(type="session")
    body = world.vault.read(entry.path).body
    assert body.count("Rename the retry helper") == body.count("It is renamed.") == 1


def test_an_end_that_is_sent_again_leaves_no_second_handoff(world):
    session = Session(world.box, world.repo)
    session.prompt("Rename the retry helper")
    session.edit("helper.py")
    world.tap.mode = "loses replies"
    session.send("SessionEnd")
    world.vault.accept_handoff(world.vault.handoffs()[0].path)
    world.tap.mode = "open"
    assert world.box.json("status")["sent"] == 1
    assert not world.vault.handoffs()


def test_an_event_that_the_server_cannot_store_waits_and_holds_up_no_other(world):
    server, box = world.server, world.box
    unmounted = server.home / "work-notes"
    route = f'[[route]]\nmatch = "example.com/acme/app"\nvault = "{unmounted.as_posix()}"\n'
    Path(server.env["MDMEM_HOME"], "config.toml").write_text(route)
    world.vault.add("Style", "Answer in haiku.", type="directive")
    waiting = Session(box, checkout(box, "app", "git@example.com:acme/app.git"), "s0")
    waiting.prompt("Rename the first helper")
    waiting.edit("helper.py")
    assert "haiku" in Session(box, world.repo).send("SessionStart")
    assert "keeps 2 events" in box.run("status", status=1).stderr
    server.run("init", unmounted)
    assert box.json("status")["sent"] == 2


def test_news_of_a_team_costs_a_recalled_note_no_warning(world, remote):
    with world.server.active():
        world.server.vault.join_team(str(remote), name="acme")
    text = "Payment webhooks are retried with a backoff of 47 seconds."
    world.vault.add("Webhooks", text, files="retry.py#retry")
    (world.repo / "retry.py").write_text("def retry(job):\n    queue.push(job)\n    return 1\n")
    assert "out of date" in Session(world.box, world.repo).prompt("Are payment webhooks retried?")


@pytest.mark.anyio
async def test_no_route_gives_the_agents_token_a_file_of_the_servers(world):
    server, site = world.server, world.site._replace(token=world.token)
    repo = server.home / "api"
    world.vault.add("Port", "It listens on 8443.")
    (repo / "plan.md").write_text("# The kingfisher plan\n\nThe kingfisher merger is in May.\n")
    git(repo, "add", ".")
    log = server.home / "log.jsonl"
    log.write_text(json.dumps({"type": "USER_INPUT", "content": "Tell the kingfisher about it"}))
    said = []
    for event in ({"event": "start"}, {"event": "prompt", "text": "When is the merger plan due?"}):
        said.append(site.ask("/hook", json.dumps(event | {"session": "s", "cwd": str(repo)}))[1])
    about = {"conversationId": "a", "workspacePaths": [str(repo)], "transcriptPath": str(log)}
    site.ask("/hook?client=antigravity&event=PreInvocation", json.dumps(about))
    http = httpx2.AsyncClient(headers=bearer(world.token))
    async with http, Client(streamable_http_client(f"{site.url}/mcp", http_client=http)) as client:
        call = partial(caller(client), project=str(repo))
        said.append(await call("search", query="merger listens"))
        await call("ingest", source=str(repo / "plan.md"), fails=True)
    assert "8443" in said[0] and "8443" in said[-1] and "kingfisher" not in "".join(said)
    assert b"Tell the kingfisher" not in server.on_disk()


def test_this_machines_own_protections_hold_or_are_refused(world):
    box, repo, vault = world.box, world.repo, world.vault
    owners = vault.add("Keys", "The old ticket is CLI-1111.\n\nMore.").path
    box.run("config", "set", "privacy.patterns", r"CLI-\d{4}")
    said = box.run("add", "Ticket CLI-2222", f"In {repo}, <private>Contoso</private>", cwd=repo)
    assert "removed from the text" in said.stderr
    box.run("handoff", "begin", "--summary", "Half of CLI-3333", cwd=repo)
    body = box.json("show", owners, cwd=repo)["body"].replace("More.", "And CLI-4444.")
    box.run("edit", owners, "--body", body, cwd=repo)
    assert "CLI-1111" in vault.read(owners).body
    for word in ("CLI-2222", "CLI-3333", "CLI-4444", "Contoso", str(box.home)):
        assert word not in world.tap.everything
    assert "on that server" in box.run("config", "set", "agents.hide", "diary/", status=1).stderr
    vault.rename_project("api", "backend")
    box.run("config", "set", "capture.skip_projects", "backend")
    Session(box, repo).whole("Rename the retry helper", "helper.py")
    assert not vault.notes(type="session")


def test_a_client_keeps_its_server_beside_a_vault_and_after_a_change_of_address(world):
    box, repo = world.box, world.repo
    url, token = box.env.pop("MDMEM_SERVER"), box.env.pop("MDMEM_SERVE_TOKEN")
    box.run("init", box.root)
    world.tap.mode = "away"
    box.run("setup", "claude-code", "--server", url, MDMEM_SERVE_TOKEN=token)
    Session(box, repo, MDMEM_SERVER=url).whole("Rename the retry helper", "helper.py")
    box.run("setup", "claude-code", "--server", world.site.url, MDMEM_SERVE_TOKEN=token)
    assert (
        f"claude-code still uses {world.site.url}"
        in box.run("setup", "claude-code", "codex").stdout
    )
    assert world.site.url in (box.home / ".claude/settings.json").read_text()
    assert box.json("status", cwd=repo, CLAUDECODE="1")["sent"] == 4
    assert world.vault.notes(type="session")
    for title, env in {
        "Theirs": {"CLAUDECODE": "1"},
        "Codex": {"CODEX_CI": "1"},
        "Mine": {},
    }.items():
        box.run("add", title, "A note.", cwd=repo, **env)
    assert [note.title for note in world.vault.notes(type="note")] == ["Theirs"]
    box.run("--vault", box.root, "setup", "claude-code")
    assert "MDMEM_SERVER" not in (box.home / ".claude.json").read_text()
    assert "MDMEM_SERVER" not in (box.home / ".claude/settings.json").read_text()


def test_the_agents_token_never_becomes_the_owners(world):
    said = world.server.run("serve", "--port", "0", MDMEM_SERVE_TOKEN=world.token, status=1)
    assert "agents' token" in said.stderr


def test_every_question_can_be_answered():
    declaring = (
        file for file in CHECKOUT.glob("mdmem/**/*.py") if b"@question(" in file.read_bytes()
    )
    assert {f"{f.parent.name}.{f.stem}" for f in declaring} == {
        f"projects.{m}" for m in WITH_QUESTIONS
    }


def test_a_silent_server_keeps_only_one_hook_waiting(world):
    world.tap.mode = "silent"
    session = Session(world.box, world.repo, MDMEM_HOOKS_PATIENCE="1.5")
    session.prompt("Rename the retry helper")
    session.edit("helper.py")
    session.stop()
    assert world.tap.connections == 1
    world.tap.mode = "open"
    Session(world.box, world.repo).send("SessionEnd")
    assert world.vault.notes(type="session")


def test_what_the_server_turns_off_or_routes_holds_for_a_checkout_elsewhere(world, machine):
    server, box = world.server, world.box
    work = server.home / "work-notes"
    server.run("init", work)
    routes = {"example.com/acme/api": work.as_posix(), "~/secret": "off"}
    Path(server.env["MDMEM_HOME"], "config.toml").write_text(
        'capture.skip_projects = ["quiet"]\n'
        + "".join(f'[[route]]\nmatch = "{m}"\nvault = "{v}"\n' for m, v in routes.items())
    )
    secret = checkout(box, "secret/app", "git@example.com:acme/app.git")
    quiet = checkout(box, "quiet", "git@example.com:acme/other.git")
    for repo in (secret, quiet, world.repo):
        Session(box, repo, repo.name).whole("Rename the retry helper", "helper.py")
    assert "memory is off" in box.run("add", "A", "b", cwd=secret, status=1).stderr
    assert not server.vault.notes(type="session") and len(list(work.rglob("sessions/*/*.md"))) == 1


def test_setup_wires_the_server_and_keeps_its_token_out_of_clients_files(world):
    box = world.box
    url, token = box.env.pop("MDMEM_SERVER"), box.env.pop("MDMEM_SERVE_TOKEN")
    world.vault.add("Port", "Staging listens on 8443.")

    def refusal(address, given):
        words = ("setup", "claude-code", "--server", address)
        return box.run(*words, MDMEM_SERVE_TOKEN=given, status=1).stderr

    assert "owner's token" in refusal(url, world.site.token)
    assert "does not take the token" in refusal(url, "wrong")
    assert "no token" in refusal(url, "")
    assert "in clear" in refusal("http://memory.example.invalid:6336", token)
    assert "not the address" in refusal("localhost:6336", token)
    assert not (box.home / ".claude.json").exists()

    box.run("setup", "claude-code", "--server", url + "/mcp", MDMEM_SERVE_TOKEN=token)
    (kept,) = (file for file in box_files(box) if token.encode() in file.read_bytes())
    assert kept.name == "server.json"
    assert os.name == "nt" or stat.S_IMODE(kept.stat().st_mode) == 0o600
    checks = box.json("doctor", cwd=world.repo)["checks"]
    assert "MCP answers" in {each["name"]: each["detail"] for each in checks}["claude-code"]
    # A command in the agent's shell has none of the variables, and must start no vault here.
    assert "8443" in box.run("search", "staging", cwd=world.repo).stdout
    box.run("add", "Colour", "It is teal.", cwd=world.repo)
    assert world.vault.read("Colour").meta["agent"] == "shell"
    assert "run it on that server" in box.run("ingest", world.repo / "retry.py", status=1).stderr
    assert not (box.home / "mdmem").exists()
    other = {"MDMEM_SERVER": world.site.url}
    assert "no token" in box.run("search", "staging", status=1, **other).stderr
    unmounted = {"MDMEM_VAULT": str(box.home / "unmounted")}
    assert "no folder" in box.run("add", "Private", "A thought.", status=1, **unmounted).stderr
    box.run("uninstall")
    assert not kept.exists()


def test_the_agents_token_calls_nothing_of_the_owners(world):
    server = world.server
    server.write("global/diary.md", "---\nprivate: true\n---\nThe kingfisher.\n")
    site = world.site._replace(token=world.token)

    def ask(name, *args, agent="", project=None, version=__version__):
        who = [agent, None, project, None, ["box", str(server.home / "api")]]
        call = {"caller": who, "call": encode([name, args, {}]), "answers": encode({}), "sent": 0}
        status, text, _ = site.ask(CALLS, json.dumps(call), **{"mdmem-version": version})
        assert status == 200
        return json.loads(text)

    for name in OPERATIONS.keys() - SERVED:
        assert ask(name)["error"]["code"] == "forbidden"
    assert not [name for name in SERVED if OPERATIONS[name].owner_only]
    assert ask("read", "diary")["error"]["code"] == "not_found"
    assert "error" in ask("why", "retry.py", project=str(server.home / "api"))
    assert "same version" in ask("notes", version="0.1")["error"]["hint"]
    assert ask("read", 1, 2, 3)["error"]["code"] == "invalid"
    headers = {"mdmem-version": __version__}
    for body in (b"", b"[]", b'{"caller": 1}', b"\xff"):
        assert json.loads(site.ask(CALLS, body, **headers)[1])["error"]["code"] == "invalid"
        assert json.loads(site.ask(EVENTS, body, **headers)[1]) == {"result": [None]}
    assert site.ask(CALLS, b"{}", bearer=False)[0] == 401
