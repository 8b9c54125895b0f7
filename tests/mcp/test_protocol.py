"""Roots and protocol errors, in both generations of MCP, served directly and through the relay."""

import json
import os
import subprocess

import anyio
import pytest
from machines import MDMEM, caller
from mcp import MCPError, types

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore:.*deprecated")]


@pytest.mark.parametrize(("mode", "daemon"), [("auto", False), ("legacy", False), ("legacy", True)])
async def test_a_client_that_starts_at_home_and_offers_roots_gets_its_project(
    machine, mode, daemon
):
    person = machine("person", daemon=daemon).init()
    api, web = (person.repository(f"my {n}", f"git@example.com:a/{n}.git") for n in ("api", "web"))
    person.at(api).add("Port", "The api listens on 8443.")
    person.at(web).add("Port", "The web listens on 3000.")
    if daemon:
        person.run("daemon", "start")
    opened = [person.home / "gone", person.home, api]

    async def roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=each.as_uri()) for each in opened])

    async with person.mcp(mode=mode, list_roots_callback=roots) as client:
        call = caller(client)
        found = await call("search", query="listens")
        assert "8443" in found and "3000" not in found
        assert "projects/api-" in await call("save", title="Saved", text="Here.")
        opened[:] = [web]
        if mode == "legacy":
            await client.session.send_notification(types.RootsListChangedNotification())
        with anyio.fail_after(60):
            while "3000" not in await call("search", query="listens"):
                await anyio.sleep(0.1)
    async with person.mcp(mode=mode, cwd=api, list_roots_callback=roots) as client:
        assert "8443" in await caller(client)("search", query="listens")


async def test_a_linked_folder_among_the_roots_keeps_its_project(solo):
    library = solo.repository("library", "git@example.com:a/library.git")
    (thesis := solo.home / "thesis").mkdir()
    solo.at(thesis).link_project()

    async def roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=f.as_uri()) for f in (thesis, library)])

    async with solo.mcp(cwd=thesis, list_roots_callback=roots) as client:
        assert "projects/thesis-" in await caller(client)("save", title="Saved", text="Here.")


async def test_a_client_that_refuses_to_give_its_roots_is_still_served(solo):
    solo.vault.add("Port", "It listens on 8443.")

    async def roots(context):
        return types.ErrorData(code=types.INTERNAL_ERROR, message="No folder is open")

    async with solo.mcp(mode="legacy", list_roots_callback=roots) as client:
        found = await caller(client)("search", query="listens")
        assert "8443" in found and "did not say which folder" in found


@pytest.mark.parametrize(("mode", "missing"), [("legacy", -32002), ("auto", -32602)])
async def test_protocol_errors_have_the_codes_of_the_specification(solo, mode, missing):
    async def code(request):
        with pytest.raises(MCPError) as caught:
            await request
        return caught.value.code

    async with solo.mcp(mode=mode) as client:
        assert await code(client.call_tool("memory_nothing", {})) == -32602
        assert await code(client.list_tools(cursor="made-up")) == -32602
        assert await code(client.list_resources(cursor="made-up")) == -32602
        assert await code(client.read_resource("mdmem://note/none")) == missing


def test_a_refused_handshake_is_not_repeated_to_the_next_daemon(machine):
    person = machine("person", daemon=True).init()
    person.run("daemon", "start")
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    client = {"protocolVersion": "2025-11-25", "capabilities": {}}
    client["clientInfo"] = {"name": "late", "version": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([*MDMEM, "mcp"], env=os.environ | person.env, **pipes) as relay:

        def ask(number, method, params):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            print(json.dumps(request), file=relay.stdin, flush=True)
            return json.loads(relay.stdout.readline())

        assert "result" in ask(1, "tools/list", {"_meta": meta})
        assert "error" in ask(2, "initialize", client)
        person.run("daemon", "stop")
        assert "result" in ask(3, "tools/list", {"_meta": meta})
