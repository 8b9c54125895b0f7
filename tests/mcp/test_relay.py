"""`mdmem mcp` beside a daemon, which may stop, die or refuse to start."""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from machines import MDMEM, caller
from mcp.types import Implementation

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_relayed_client_outlives_the_daemon(machine, mode):
    owner = machine("owner", daemon=True).init()
    repo = owner.repository("api")
    owner.write("a.md", "common")
    owner.write("b.md", "common")
    owner.run("daemon", "start")
    owner.env["MDMEM_AGENTS_HIDE"] = "b.md"
    named = Implementation(name="relayed", version="1")
    async with owner.mcp(cwd=repo, mode=mode, client_info=named) as client:
        call = caller(client)
        (relay,) = (p for p in psutil.Process().children() if "mcp" in p.cmdline())
        if sys.platform != "darwin":  # There, psutil cannot list what a process has loaded.
            assert not [each for each in relay.memory_maps() if "pydantic" in each.path]
        assert "b.md" not in await call("search", query="common")
        assert "Nothing is watching" not in await call("status")
        await call("save", title="Before", text="x")
        owner.run("daemon", "stop")
        await call("save", title="After", text="y")
    notes = [owner.vault.read(title) for title in ("Before", "After")]
    assert {(n.path[:12], n.meta["agent"], n.meta["session"]) for n in notes} == {
        ("projects/api", "relayed", notes[0].meta["session"])
    }


async def test_a_route_that_is_removed_stops_applying(machine):
    owner = machine("owner", daemon=True).init()
    client = machine("client")
    work = owner.home / "work"
    work.mkdir()
    owner.run("init", client.root)
    settings = Path(owner.env["MDMEM_HOME"], "config.toml")
    settings.write_text(f"[[route]]\nmatch = ['~/work']\nvault = '{client.root}'", "utf-8")
    owner.run("daemon", "start", cwd=work)
    try:
        async with owner.mcp(cwd=work) as agent:
            await caller(agent)("save", title="Theirs", text="x")
            settings.write_text("")
            await caller(agent)("save", title="Ours", text="y")
    finally:
        owner.run("--vault", client.root, "daemon", "stop")
    assert "global/theirs.md" in client.files() and "global/ours.md" in owner.files()


async def test_it_serves_by_itself_when_no_daemon_can_start(machine):
    owner = machine("owner", daemon=True).init()
    owner.run("daemon", "start")
    async with owner.mcp() as agent:
        owner.run("daemon", "stop")
        (state,) = Path(owner.env["MDMEM_HOME"]).glob("vaults/*/")
        (lock := state / "start.lock").unlink(missing_ok=os.name == "nt")
        lock.mkdir()
        await caller(agent)("save", title="Alone", text="x")
    assert "global/alone.md" in owner.files() and not owner.json("status")["daemon"]["running"]


def test_a_cancelled_call_is_forgotten_and_a_ping_starts_no_daemon(machine, remote):
    owner = machine("owner", daemon=True).init(remote)
    owner.run("daemon", "start")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([*MDMEM, "mcp"], env=os.environ | owner.env, **pipes) as relay:

        def send(method, params, **rest):
            message = {"jsonrpc": "2.0", "method": method, "params": params, **rest}
            print(json.dumps(message), file=relay.stdin, flush=True)

        about = {"capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
        send("initialize", {"protocolVersion": "2025-11-25", **about}, id=1)
        relay.stdout.readline()
        send("notifications/initialized", {})
        send("tools/call", {"name": "memory_status"}, id=2)
        send("notifications/cancelled", {"requestId": 2})
        owner.run("daemon", "stop")
        send("ping", {}, id=3)
        said = relay.communicate()[0]
    assert json.loads(said.splitlines()[-1]) == {"jsonrpc": "2.0", "id": 3, "result": {}}
    assert "restarted" not in said and not owner.json("status")["daemon"]["running"]
